import json
import shutil
from pathlib import Path

import pytest

from cadcon_plugin import CadconError, Example
from cadcon_plugin.answers.intake import read_intake
from cadcon_plugin.answers.people import agreement
from cadcon_plugin.answers.sample import rests_on, sample_of
from cadcon_plugin.answers.scheme import Scheme
from tests.answers.support import (
    FOLDER,
    TAGS,
    cells,
    contents,
    fill,
    go,
    history,
    numbered,
    press,
    rows,
    save,
    texts,
    training,
)
from tests.support import write_csv


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return name


def test_reading_writes_nothing_even_with_other_labels():
    read_intake(FOLDER, numbered(4), [], training())
    assert not FOLDER.exists()
    go(numbered(9))
    fill(["positive"])
    before = contents()
    intake = read_intake(FOLDER, numbered(5), [], training(("positive", "spam")), added={"ham": ""})
    assert (intake.history.scheme.labels, intake.history.batch.n) == (["ham", "positive", "spam"], 5)
    assert contents() == before


def test_a_folder_with_no_target_gets_no_log_and_takes_no_answers():
    intake = read_intake(FOLDER, None, [], training())
    intake.commit()
    assert (intake.has_news, FOLDER.exists()) == (False, False)
    with pytest.raises(CadconError, match="labels target texts"):
        go(None, [{"text": "a", "label": "positive"}])


def test_news_are_keys_batches_and_labels_and_a_key_during_the_intake_is_kept():
    def intake(target=None, **keywords):
        return read_intake(FOLDER, target, [], training(), **keywords)

    go(numbered(9))
    assert not intake(numbered(9)[::-1]).has_news
    assert (intake(numbered(8)).has_news, intake(added={"mixed": ""}).has_news) == (True, True)
    press("1")
    read = intake()
    press("2")
    assert (read.has_news, len(read.commit().read().answers()), intake().has_news) == (True, 2, False)


def test_the_batch_outlasts_its_file_and_a_move_and_a_file_that_changed_is_a_new_one():
    go(write_csv("new.csv", [("text",), ("one",), ("two",), ("Two",)]))
    go(write_csv("other.csv", [("text",), ("two",), ("two",), ("one",)]))
    assert [each.counts for each in history().batches] == [{"one": 1, "two": 2}]
    write_csv("other.csv", [("text",), ("three",)])
    go()
    Path("other.csv").unlink()
    shutil.move(FOLDER, "moved")
    press("1", folder=Path("moved"))
    assert go(folder=Path("moved")) == {"three": "negative"}
    assert [each.n for each in history(Path("moved")).batches] == [3, 1]


@pytest.mark.parametrize("chances", [{"probability_positive": 0.9}, {"probabilities": {"positive": 0.9}}])
def test_predictions_are_never_answers(chances):
    go(numbered(4))
    press("11")
    predicted = write_lines("predicted.jsonl", [row | {"label": "positive"} | chances for row in numbered(4)])
    assert list(go(predicted).values()) == ["negative"] * 2
    with pytest.raises(CadconError, match="predictions are no answers"):
        go(None, predicted)
    beside = [row | {"label": "negative", "predicted_label": "positive"} | chances for row in numbered(4)]
    assert list(go(beside).values()) == ["negative"] * 4


@pytest.mark.parametrize("one_by_one", [False, True])
def test_two_files_are_both_read_and_their_differences_listed(capsys, one_by_one):
    go(numbered(20), count=20)
    mine = save(rows(), dict.fromkeys(range(15), "negative"), "mine.csv")
    theirs = {at: "positive" if at < 13 else "negative" for at in range(5, 20)}
    colleagues = save(rows(), theirs, "colleague.csv")
    if one_by_one:
        go(None, mine)
    assert len(go(None, mine, colleagues)) == 12
    said = capsys.readouterr().err
    assert all(f'"{text}" is' in said for text in texts()[5:13])
    assert (len(agreement(history())["conflicts"]), rests_on(history())) == (8, "12 answers of this batch, 8 skipped")
    fill({5: "positive"})
    assert go(None, mine, colleagues)[texts()[5]] == "positive"
    save(rows(Path(colleagues)), dict.fromkeys(range(6, 13), "negative"), colleagues)
    assert (len(go(None, mine, colleagues)), agreement(history())["conflicts"]) == (20, [])


def test_a_correction_in_a_file_is_announced_and_the_log_keeps_both(capsys):
    go(numbered(9), count=2)
    text = texts()[0]
    assert go(None, write_csv("mine.csv", [("text", "label"), (text, "negative")]), count=2) == {text: "negative"}
    assert cells() == ["negative", "", ""]
    assert go(None, write_csv("mine.csv", [("text", "label"), (text, "positive")]), count=2) == {text: "positive"}
    assert f'"{text}" was negative, and is positive' in capsys.readouterr().err
    assert (cells(), len(history().ever_given[text])) == (["positive", "", ""], 2)


def test_exports_are_read_as_the_training_reader_reads_them():
    go(numbered(4))
    tasks = [{"data": row, "annotations": []} for row in rows()]
    for task in tasks[:2]:
        task["annotations"] = [{"result": [{"from_name": "sentiment", "value": {"choices": ["positive"]}}]}]
    Path("studio.json").write_text(json.dumps(tasks))
    assert go(None, "studio.json") == dict.fromkeys(texts()[:2], "positive")
    verdicts = {"fine": "accept", "poor": "reject", "odd": "ignore"}
    prodigy = [{"text": text, "label": "positive", "answer": answer} for text, answer in verdicts.items()]
    read = go(None, write_lines("prodigy.jsonl", prodigy))
    assert [read.get(text) for text in verdicts] == ["positive", "negative", None]
    assert "poor" not in go(numbered(4), "prodigy.jsonl", labels=("mixed", "negative", "positive"), folder=Path("b"))


def test_the_training_readers_columns_and_rules_hold_for_answers():
    reader = {"text": "Body text", "label": "Grade", "label_map": {"..2": "negative", "3": None, "4..": "positive"}}
    given = {"Body text": ["poor", "so so", "fine"], "Grade": [1.5, 3, 5]}
    assert go(numbered(2), given, reader=reader) == {"poor": "negative", "fine": "positive"}
    marks = {"id": ["0", "1"], "cast": [1, 0], "ending": [0, 0], "story": [1, 0]}
    read = go(numbered(2), marks, labels=TAGS, folder=Path("tags"))
    assert read == {"text number 0": "cast|story", "text number 1": "none"}


@pytest.mark.parametrize("as_target", [False, True])
def test_rows_of_one_text_are_votes(capsys, as_target):
    votes = [{"text": "fine", "label": label} for label in ("negative", "positive", "positive")]
    votes += [{"text": "so so", "label": label} for label in ("negative", "positive")]
    assert (go(votes) if as_target else go(numbered(2), votes)) == {"fine": "positive"}
    assert '"fine" is negative, positive, positive' in capsys.readouterr().err


def test_a_label_that_is_taken_out_of_the_target_is_withdrawn_but_not_by_another_batch():
    go([{"text": "one", "label": "positive"}, {"text": "two", "label": "(none)"}])
    assert go([{"text": "one", "label": ""}, {"text": "two", "label": "(none)"}]) == {"two": "(none)"}
    assert go([{"text": "two"}, {"text": "three"}]) == {"two": "(none)"}


def test_a_misspelt_label_names_its_row():
    write_csv("mine.csv", [("id", "label"), ("0", "negative"), ("1", "postive")])
    with pytest.raises(CadconError, match='mine.csv, row 3: label "postive" is not one of .* Did you mean "positive"'):
        go(numbered(2), "mine.csv")


def test_an_id_names_each_repeat_and_gives_no_text_the_label_of_another():
    target = [{"id": "a", "text": "the same"}, {"id": "b", "text": "The same"}]
    assert go(target, [{"id": "a", "label": "negative"}]) == {"The same": "negative"}
    assert go(None, [{"id": "b", "text": "another text", "label": "positive"}])["another text"] == "positive"
    with pytest.raises(CadconError, match="row 1 has a label, but neither its text nor its id"):
        go(None, [{"id": "77", "label": "negative"}])


@pytest.mark.parametrize(
    "pair", [("очень хорошо", "совсем плохо"), ("it has arrived", "it has not arrived"), ("👍", "👎")]
)
def test_an_answer_stays_with_its_text_when_another_target_has_the_same_ids(pair):
    go([{"id": "1", "text": pair[0]}])
    press("2")
    assert go([{"id": "1", "text": pair[1]}]) == {pair[0]: "positive"}
    with pytest.raises(CadconError, match="neither its text nor its id"):
        go(None, [{"id": "1", "label": "negative"}])


def test_a_text_of_the_training_data_is_not_asked_about_and_is_no_answer():
    target = [{"text": "Trained as negative", "label": "negative"}, {"text": "trained as positive"}, {"text": "new"}]
    assert (go(target), texts()) == ({}, ["new"])
    press("1")
    assert [each.text for each in sample_of(history()).answered] == ["new"]


def test_renames_follow_each_other_join_labels_and_may_be_repeated():
    scheme = Scheme(["a", "b", "c"]).with_rename("A", "x").with_rename("x", "y").with_rename("b", "C")
    assert (scheme.labels, scheme.read("a"), scheme.read("b")) == (["c", "y"], {"y"}, {"c"})
    assert scheme.with_rename("a", "x") == scheme == scheme.with_label("Y")
    assert scheme.with_rename("y", "a").labels == ["a", "c"]
    assert [each.label for each in scheme.renamed([Example("t", label="a")])] == ["y"]
    for old, new, cause in [("c", "a", "former name"), ("z", "q", "not one of"), ("c", "(none)", "cannot be")]:
        with pytest.raises(CadconError, match=cause):
            scheme.with_rename(old, new)


def test_a_damaged_log_is_named_and_the_view_restores_its_answers():
    go(numbered(4))
    press("12")
    Path("out/answers.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(CadconError, match="answers.sqlite is damaged"):
        go()
    Path("out/answers.sqlite").unlink()
    assert len(go(numbered(4))) == len(sample_of(history()).answered) == 2
