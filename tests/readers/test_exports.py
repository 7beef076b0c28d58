"""What labelling tools and Hugging Face save, as they save it."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from cadcon_plugin import CadconError
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.sources import read_similar, read_source
from cadcon_plugin.readers.storing import store_table
from cadcon_plugin.readers.unlabelled import table_texts
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.workflows.generation.sheet import Sheet

# For each text, what each annotator chose.
VOTES = {"Late again.": ["bad"], "Fine.": ["ok", "bad", "ok"], "Hm.": ["ok", "bad"], "Unseen.": []}
AGREED = [("Late again.", "bad"), ("Fine.", "ok")]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(content, name="data.jsonl", **settings):
    if content is not None:
        Path(name).write_text(content, encoding="utf-8")
    return [(example.text, example.label) for example in read_examples(AutoReader(**settings), name)]


def choice(*labels, question="tone", **more):
    return {"result": [{"from_name": question, "type": "choices", "value": {"choices": list(labels)}}], **more}


def label_studio():
    skipped = choice("spam", was_cancelled=True)
    return [
        {
            "id": number,
            "data": {"post": text},
            "annotations": [*map(choice, votes), skipped],
            "predictions": [choice("x")],
        }
        for number, (text, votes) in enumerate(VOTES.items())
    ]


def one_a_row(make):
    return [
        make(number, text, person, vote)
        for number, (text, votes) in enumerate(VOTES.items(), 1)
        for person, vote in enumerate(votes or [None])
    ]


LABEL_STUDIO_MIN = one_a_row(
    lambda id, text, person, vote: {"text": text, "id": id, "tone": vote, "annotator": person, "annotation_id": person}
)
ARGILLA_FLAT = [
    {
        "id": text,
        "status": "completed",
        "text": text,
        "tone.responses": [*votes, "spam"],
        "tone.responses.status": ["submitted"] * len(votes) + ["discarded"],
        "tone.suggestion": "x",
    }
    for text, votes in VOTES.items()
]
EXPORTS = {
    "label-studio.json": json.dumps(label_studio()),
    "label-studio-min.json": json.dumps(LABEL_STUDIO_MIN),
    "label-studio.csv": pd.DataFrame(LABEL_STUDIO_MIN).to_csv(index=False),
    "prodigy.jsonl": lines(
        one_a_row(
            lambda id, text, person, vote: {
                "text": text,
                "_input_hash": id,
                "accept": [vote or "spam"],
                "answer": "accept" if vote else "ignore",
            }
        )
    ),
    "argilla.json": json.dumps(
        [
            {
                "fields": {"text": text},
                "suggestions": {"tone": {"value": "x"}},
                "responses": {"tone": [{"value": vote, "user_id": "u"} for vote in votes]} if votes else {},
            }
            for text, votes in VOTES.items()
        ]
    ),
    "argilla-flat.jsonl": lines(ARGILLA_FLAT),
    "argilla-flat.csv": pd.DataFrame(ARGILLA_FLAT).to_csv(index=False),
    "argilla-1.jsonl": lines(
        {
            "text": text,
            "tone": [{"value": vote, "status": "submitted"} for vote in votes],
            "external_id": 0,
            "metadata": "",
        }
        for text, votes in VOTES.items()
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_commonest_answer_wins_and_a_tie_is_counted(name, capsys):
    assert read(EXPORTS[name], name) == AGREED
    said = capsys.readouterr().err
    assert "disagree on 2 texts" in said
    assert "1 with a tie" in said
    assert "skipped 1 row with an empty label" in said
    assert read(None, name, **read_source(name, {}).reader) == AGREED
    assert table_texts(name, None, {})[0].text == "Late again."


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_written_back_with_every_row_reads_the_same(name, output):
    Path(name).write_text(EXPORTS[name])
    sheet = Sheet(name, AutoReader())
    write_table(Path(output), sheet.filled({}))
    assert len(sheet.rows) in (4, 7)
    assert read(None, output) == AGREED


def test_doccano_zips_a_file_for_each_annotator():
    with zipfile.ZipFile("export.zip", "w") as archive:
        for person in range(3):
            rows = enumerate(VOTES.items(), 1)
            records = [{"id": id, "text": text, "label": own[person:][:1], "Comments": []} for id, (text, own) in rows]
            archive.writestr(f"user{person}.jsonl", lines(records))
    assert read(None, "export.zip") == AGREED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.jsonl",
            lines({"text": text, "label": label} for text, label in [("Late again.", ["complaint"]), ("b", [])]),
        ),
        ("a.jsonl", lines([{"id": 1, "data": "Late again.", "label": ["complaint"]}])),
        ("a.jsonl", lines([{"text": "Late again.", "cats": {"complaint": 1.0, "praise": 0.0}}])),
        ("a.jsonl", lines([{"text": "Late again.", "annotation": "complaint", "annotation_agent": "me"}])),
        ("a.csv", "text,label\nLate again.,['complaint']\nb,[]\n"),
        ("a.txt", " b \n__label__complaint Late again. __comment__hm\n"),
        ("a.json", pd.DataFrame({"text": ["Late again."], "label": ["complaint"]}).to_json()),
        (
            "a.json",
            json.dumps([{"data": {"text": "Late again."}, "annotations": [choice("complaint", question=None)]}]),
        ),
        ("a.json", json.dumps({"data": {"text": "Late again.", "label": "old"}, "annotations": [choice("complaint")]})),
    ],
)
def test_one_label_however_it_is_wrapped(name, content):
    assert read(content, name) == [("Late again.", "complaint")]


def test_label_studio_with_two_questions_and_a_ground_truth():
    annotations = [choice("ok"), choice("ok"), choice("bad", ground_truth=True)]
    annotations[2]["result"] += choice("mail", question="topic")["result"]
    content = json.dumps([{"data": {"text": "a"}, "annotations": annotations}])
    with pytest.raises(CadconError, match="answers to tone, topic. Name the one"):
        read(content, "a.json")
    assert read(None, "a.json", label="tone") + read(None, "a.json", label="topic") == [("a", "bad"), ("a", "mail")]


def test_prodigy_rejects_do_not_carry_the_label():
    rows = [("a", "SPAM", "accept"), ("b", "SPAM", "reject"), ("c", "SPAM", "ignore"), ("b", "HAM", "accept")]
    records = [
        {"text": text, "_input_hash": ord(text), "label": label, "answer": answer} for text, label, answer in rows
    ]
    assert read(lines(records[:3])) == [("a", "SPAM"), ("b", "not SPAM")]
    assert read(lines(records)) == [("a", "SPAM"), ("b", "HAM")]
    assert read(None, one_vs_rest="SPAM") == [("a", "SPAM"), ("b", "not SPAM")]


@pytest.mark.parametrize("path", ["meta.votes.0.tag", "meta.votes[0].tag", "meta.votes.tag"])
def test_a_nested_field_is_named_by_its_path(path):
    content = lines([{"doc": {"body": "a"}, "meta": {"votes": [{"tag": "x"}]}}, {"doc": {"body": "b"}}])
    assert read(content, text="doc.body", label=path) == [("a", "x")]
    with pytest.raises(CadconError, match=r"nested fields: doc.body, meta.votes.0.tag"):
        read(None)


def test_labels_on_the_same_lines_of_another_file():
    Path("train_labels.txt").write_text("1\n0\n1\n\n")
    Path("val_labels.txt").write_text("0\n1\n")
    Path("val_text.txt").write_text("c\nd\n")
    expected = [('"a, b', "1"), ('\u2028\tb"', "1")]
    assert read('"a, b\n\n\u2028\tb"\n', "posts.txt", label_file="train_labels.txt") == expected
    assert read(Path("posts.txt").read_text(), "train_text.txt") == expected
    settings = read_source("posts.txt", {"label_file": "train_labels.txt"}).reader
    for examples in (
        read_similar("val_text.txt", settings, ["0", "1"]).examples,
        AutoReader(**settings).for_evaluation(["0", "1"]).read("val_text.txt"),
    ):
        assert [(example.text, example.label) for example in examples] == [("c", "0"), ("d", "1")]
    with pytest.raises(CadconError, match="posts.txt has 3 texts, but val_labels.txt has 2 labels"):
        read(None, "posts.txt", label_file="val_labels.txt")


def test_what_datasets_saves():
    import datasets

    features = datasets.Features({"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["neg", "pos"])})
    rows = datasets.Dataset.from_dict({"text": list("abcd"), "label": [1, 0, -1, 0]}, features)
    rows.to_parquet("a.parquet")
    rows.save_to_disk("one")
    datasets.DatasetDict(train=rows).save_to_disk("all")
    expected = [("a", "pos"), ("b", "neg"), ("d", "neg")]
    for path in ("a.parquet", "one", "all/train", "all:train", "all:train[:1]+train[1:]"):
        assert read(None, path) == expected
    assert read(None, "all:train[:50%]") == read(None, "one:train[:2]") == expected[:2]
    with pytest.raises(CadconError, match='names no split of train. Write "all:train"'):
        read(None, "all")
    # Configs and runs from before the names were read know the numbers.
    assert read(None, "a.parquet", label_map={"0": "no", "1": "yes"})[0] == ("a", "yes")
    assert [ex.label for ex in read_examples(AutoReader(), "a.parquet", ["0", "1"])] == ["1", "0", "0"]


@pytest.mark.parametrize("question", ["sentiment", "tone"])
@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_an_imported_label_is_not_taken_for_label_studios_answers(name, question):
    frame = pd.DataFrame({"id": [1], "post": "a", "label": "old", question: "new", "annotator": 1, "annotation_id": 7})
    content = frame.to_csv(index=False) if name == "a.csv" else frame.to_json(orient="records")
    with pytest.raises(CadconError, match=f"which of label, {question} holds the annotators' answers"):
        read(content, name, text="post")
    assert read(None, name, text="post", label=question) == [("a", "new")]


TAGS = {"a": ["spam"], "b": [], "c": ["ham"]}


@pytest.mark.parametrize(
    "make",
    [
        lambda text, tags: {"text": text, "accept": tags, "answer": "accept"},
        lambda text, tags: {"data": {"text": text}, "annotations": [choice(*tags) if tags else {"result": []}]},
        lambda text, tags: {"fields": {"text": text}, "responses": {"tags": [{"value": tags, "user_id": "u"}]}},
        lambda text, tags: {"text": text, "labels": tags},
        lambda text, tags: {"text": text, "cats": {tag: float(tag in tags) for tag in ("spam", "ham")}},
    ],
)
def test_a_row_with_no_tag_is_one_of_the_rest(make):
    content = lines(make(text, tags) for text, tags in TAGS.items())
    assert read(content, one_vs_rest="spam") == [("a", "spam"), ("b", "not spam"), ("c", "not spam")]
    assert read(None) == [("a", "spam"), ("c", "ham")]


@pytest.mark.parametrize(
    "make",
    [
        lambda text, tags: {"text": text, "accept": tags, "answer": "accept" if tags else "ignore"},
        lambda text, tags: {"id": text, "text": text, "label": tags, "Comments": []},
        lambda text, tags: {"text": text, "labels": tags or None},
    ],
)
def test_a_row_that_nobody_answered_is_not_one_of_the_rest(make):
    content = lines(make(text, tags) for text, tags in TAGS.items())
    assert read(content, one_vs_rest="spam") == [("a", "spam"), ("c", "not spam")]


@pytest.mark.parametrize("name", [name for name in EXPORTS if "json" in name])
def test_of_an_export_in_memory_only_the_agreed_labels_are_stored(name):
    records = json.loads(EXPORTS[name]) if name.endswith("json") else list(map(json.loads, EXPORTS[name].splitlines()))
    for reader in (AutoReader(), AutoReader(**read_source(records, {}).reader)):
        store_table(records, reader, Path("kept.jsonl"))
        assert read_examples(reader, "kept.jsonl") == read_examples(reader, records)
        assert {len(json.loads(line)) for line in Path("kept.jsonl").read_text().splitlines()} == {3}
