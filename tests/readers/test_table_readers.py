import json
from pathlib import Path

import pytest

from cadcon_plugin import CadconError, DatasetReader
from cadcon_plugin.readers.base import read_examples


def read(content, kind="table", name="data.csv", **settings):
    Path(name).write_text(content, encoding="utf-8")
    return read_examples(DatasetReader.from_config({"type": kind, **settings}), name)


def families(examples):
    return [[(text.text, text.label) for text in example.texts] for example in examples]


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        (["Positive", "positive ", "POSITIVE"], "Positive"),
        (["1.0", "1"], "1"),
        (["True", "TRUE"], "True"),
        (["n\u00e9g", "ne\u0301g"], "n\u00e9g"),
    ],
)
def test_spellings_of_a_label_are_joined_with_a_note(capsys, typed, label):
    examples = read("text,label\n" + "".join(f"t,{each}\n" for each in typed))
    assert {example.label for example in examples} == {label}
    assert f'are read as one, "{label}"' in capsys.readouterr().err


def test_empty_texts_and_labels_are_skipped_and_named(capsys):
    examples = read("text,label\na,1\n  ,0\nb,\n,1\nc,0\n")
    assert [(example.id, example.text) for example in examples] == [("1", "a"), ("5", "c")]
    warnings = capsys.readouterr().err
    assert "skipped 2 rows with an empty text: row 3, 5" in warnings
    assert "skipped 1 row with an empty label: row 4" in warnings


def test_stars_become_labels():
    stars = {"1": "negative", "2": "negative", "3": None, "4": "positive", "5": "positive"}
    assert families(read("Text,Score\na,5.0\nb,3\nc,1\n", label_map=stars)) == [
        [("a", "positive")],
        [("c", "negative")],
    ]
    with pytest.raises(CadconError, match='data.csv, row 3: label "6" is not one of 1, 2, 3, 4, 5'):
        read("Text,Score\na,5\nb,6\n", label_map=stars)


def test_filters():
    content = "text,label,part\na,neutral,train\nb,good,Train\nc,bad,test\n"
    assert families(read(content, drop_labels=["Neutral"], where={"part": ["train"]})) == [[("b", "good")]]
    with pytest.raises(CadconError, match="gives no examples"):
        read(content, where={"part": ["dev"]})


def test_an_original_may_have_no_rewrite_or_several():
    expected = [[("a", "x"), ("a1", "y"), ("a2", "y")], [("b", "y")]]
    repeated = "id,text,label,rewrite\n7,a,x,a1\n8,b,y,\n7,a,x,a2\n"
    columns = "text,label,r1,r2\na,x,a1,a2\nb,y,,\n"
    grouped = "text,label,pair_id\na,x,1\nb,y,2\na1,y,1\na2,y,1\n"
    lists = '{"text": "a", "label": "x", "counterfactual": ["a1", "a2"]}\n{"text": "b", "label": "y"}\n'
    for kind in ("counterfactual", "auto"):
        assert families(read(repeated, kind)) == expected
        assert families(read(columns, kind, counterfactual=["r1", "r2"])) == expected
        assert families(read(grouped, kind)) == expected
        assert families(read(lists, kind, "data.jsonl")) == expected


def test_a_rewrite_is_not_promoted_when_its_original_is_skipped(capsys):
    examples = read("text,label,group\n,x,1\na1,y,1\nb,y,2\nb1,x,2\n", "counterfactual")
    assert families(examples) == [[("b", "y"), ("b1", "x")]]
    assert "a rewrite whose original was left out: row 3" in capsys.readouterr().err


def test_auto_does_not_take_any_group_column_for_pairs():
    assert [len(each.texts) for each in read("text,label,group\na,x,old\nb,x,old\nc,y,new\nd,y,new\n", "auto")] == [
        1
    ] * 4


def test_three_labels_need_the_label_of_each_rewrite():
    with pytest.raises(CadconError, match="row 2: the rewrite has no label"):
        read("text,label,counterfactual\na,x,a1\nb,y,\nc,z,\n", "counterfactual")


def test_rewrites_that_change_nothing_are_reported(capsys):
    examples = read("text,label,rewrite,rewrite_label\na,x,a1,X\nb,y,b,x\n", "counterfactual")
    assert families(examples) == [[("a", "x")], [("b", "y"), ("b", "x")]]
    warnings = capsys.readouterr().err
    assert "left out 1 rewrite with the original's label: row 2" in warnings
    assert "1 rewrite with the text of the original: row 3" in warnings


def test_rewrite_labels_keeps_one_direction():
    examples = read("text,label,rewrite\na,x,a1\nb,y,b1\n", "counterfactual", rewrite_labels=["y"])
    assert families(examples) == [[("a", "x")], [("b", "y"), ("b1", "x")]]


def test_only_a_held_out_file_may_lack_the_rewrites():
    with pytest.raises(CadconError, match="cadcon generate"):
        read("text,label\na,x\n", "counterfactual")
    for settings in ({}, {"counterfactual": "rewrite"}, {"group": "batch"}):
        reader = DatasetReader.from_config({"type": "counterfactual", **settings})
        assert families(reader.for_evaluation().read("data.csv")) == [[("a", "x")]]


def test_a_held_out_file_needs_no_group():
    Path("test.csv").write_text("text,label\na,x\n")
    reader = DatasetReader.from_config({"type": "table", "group": "author"})
    assert families(reader.for_evaluation().read("test.csv")) == [[("a", "x")]]


def test_a_rewrite_of_the_second_text_alone():
    [example, _] = read("premise,hypothesis,label,counterfactual_pair\np,h,x,h2\nq,i,y,\n", "auto")
    assert [(each.text, each.text_pair, each.label) for each in example.counterfactuals] == [("p", "h2", "y")]


def test_folders():
    for name, text in {"pos/1.txt": "good\n", "neg/2.txt": "bad", "neg/3.txt": " ", "unsup/4.txt": "?"}.items():
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).write_text(text, encoding="utf-16")
    reader = DatasetReader.from_config({"type": "folders", "drop_labels": ["unsup"], "label_map": {"pos": 1, "neg": 0}})
    assert [(ex.id, ex.text, ex.label) for ex in reader.read("data")] == [
        ("neg/2.txt", "bad", "0"),
        ("pos/1.txt", "good\n", "1"),
    ]


def test_hugging_face_sets(monkeypatch, tmp_path):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "hf")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    features = datasets.Features({"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["neg", "pos"])})
    rows = datasets.Dataset.from_dict({"text": ["a", "b", "hidden"], "label": [1, 0, -1]}, features)
    datasets.DatasetDict(train=rows).save_to_disk("saved")
    Path("files").mkdir()
    Path("files/test.jsonl").write_text(json.dumps({"text": "c", "label": "pos"}))
    reader = DatasetReader.from_config("huggingface")

    assert families(reader.read("saved:train")) == [[("a", "pos")], [("b", "neg")]]
    assert families(reader.read("./files:test")) == [[("c", "pos")]]
    with pytest.raises(CadconError, match="names no split"):
        reader.read("saved")
