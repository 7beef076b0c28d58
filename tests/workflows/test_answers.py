import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, Example
from cadcon_plugin.workflows.hardening.answers import Answers
from cadcon_plugin.workflows.hardening.asking import Sheet
from cadcon_plugin.workflows.hardening.labelling import ask_for_labels
from tests.support import write_csv
from tests.workflows.hardened import sheet

TEXTS = ["=SUM(A1) is my café", "it was fine, really", "Naïve – but good 👍", "1/2", "two\nlines; here", "so it is"]
TARGET = [Example(text, id=f"{number:03}") for number, text in enumerate(TEXTS)]
SHEET = Path("out/to_label.csv")


def go(*files, ask=4, labels=("negative", "positive"), target=TARGET):
    """What harden does with the answers. Gives each text's label."""
    answers = Answers(Path("out"), labels, {"positive": "happy"}, {"1": "negative"})
    for path in (SHEET, *map(Path, files)):
        answers.read(Sheet(path, answers.known(target)), path.name)
    answers.save_and_ask(target, ask, 0)
    return {each.text: each.label for each in answers.usable()}


def labels():
    return [row["label"] for row in sheet()]


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_sheet_that_excel_saved_reads_the_same_and_keeps_the_users_column(delimiter, encoding):
    go(ask=6)
    by_excel = {
        "=SUM(A1) is my café": "#NAME?",
        "1/2": "02-Jan",
        TEXTS[2]: TEXTS[2].encode().decode("cp1252", "replace"),
    }
    if encoding == "cp1252":
        by_excel.pop(TEXTS[2])
    typed = ["POSITIVE", " negative ", "Happy", "1", "", "positive"]
    with SHEET.open("w", newline="", encoding=encoding, errors="replace") as file:
        rows = [
            ("mine", label, by_excel.get(text, text), number)
            for number, (text, label) in enumerate(zip(TEXTS, typed, strict=True))
        ]
        csv.writer(file, delimiter=delimiter).writerows(
            [("Notes", "Label", "Text", "ID"), *rows[::-1], ("", "", "", "")]
        )
    meant = ["positive", "negative", "positive", "negative", None, "positive"]
    assert go() == {text: label for text, label in zip(TEXTS, meant, strict=True) if label}
    assert [row.cells["Notes"] for row in Sheet(SHEET).rows] == ["mine"] * 6


def test_a_misspelt_label_names_its_row_and_changes_nothing():
    go()
    write_csv("mine.csv", [("id", "label"), ("000", "negative"), ("001", "postive")])
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    with pytest.raises(CadconError, match='mine.csv, row 3: label "postive" is not one of .* Did you mean "positive"'):
        go("mine.csv")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_an_id_does_not_give_one_text_the_label_of_another():
    assert go(write_csv("mine.csv", [("id", "text", "label"), ("001", "another text altogether", "negative")])) == {
        "another text altogether": "negative"
    }
    with pytest.raises(CadconError, match="row 2 has a label, but neither its text nor its id"):
        go(write_csv("lost.csv", [("id", "label"), ("77", "negative")]))


@pytest.mark.parametrize(
    "texts", [("очень хорошо", "совсем плохо"), ("it has arrived", "it has not arrived"), ("👍", "👎")]
)
def test_an_answer_stays_with_its_text_when_another_target_has_the_same_ids(texts):
    old, new = ([Example(text, id="1")] for text in texts)
    go(target=old)
    ask_for_labels(Path("out"), iter("2"), print)
    assert go(target=new) == {texts[0]: "positive"}
    with pytest.raises(CadconError, match="neither its text nor its id"):
        go(write_csv("ids.csv", [("id", "label"), ("1", "negative")]), target=new)


def test_each_id_of_a_repeated_text_names_it():
    target = [Example("the same", id="a"), Example("The same", id="b")]
    assert go(write_csv("ids.csv", [("id", "label"), ("a", "negative")]), target=target) == {"the same": "negative"}


def test_rounds_add_rows_only_after_answers_and_a_correction_holds():
    go(ask=2), go(ask=2)
    text = sheet()[0]["text"].removeprefix("'")
    assert labels() == ["", ""]
    assert go(write_csv("mine.csv", [("text", "label"), (text, "negative")]), ask=2) == {text: "negative"}
    assert labels() == ["negative", "", "", ""]
    assert go(write_csv("mine.csv", [("text", "label"), (text, "positive")]), ask=2) == {text: "positive"}
    assert (go(ask=2), labels()) == ({text: "positive"}, ["positive", "", "", ""])
    SHEET.unlink()
    assert go(labels=("calm", "negative")) == {}, "kept, and not used"
    assert go() == {text: "positive"}


def test_two_files_that_disagree_are_an_error():
    files = [write_csv(f"{label}.csv", [("id", "label"), ("001", label)]) for label in ("negative", "positive")]
    with pytest.raises(CadconError, match='positive.csv, row 2: .* "negative" in negative.csv'):
        go(*files)


def test_the_terminal_takes_one_key_a_text_with_skip_and_undo(cadcon):
    go()
    result = cadcon("label", "out", stdin=b"2x1us1q")
    assert (labels(), result.out.startswith("2 of 4 texts")) == (["positive", "", "negative", ""], True)
    assert ("[2] happy" in result.err, '"x" is none of those keys' in result.err) == (True, True)
    cadcon("label", "out", stdin=b"1\n2u1")
    assert labels() == ["positive", "negative", "negative", "negative"]
    assert "--target" in cadcon("label", "elsewhere").err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_real_terminal_loses_no_key_that_is_typed_ahead_and_ignores_arrows():
    go()
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "cadcon_plugin", "label", "out"], stdin=theirs, stderr=subprocess.PIPE
    ) as program:
        next(line for line in program.stderr if b"undo" in line)
        os.write(ours, b"1")
        next(line for line in program.stderr if b"->" in line)
        os.write(ours, b"\x1b[1;2A2s1q")
        assert program.wait(60) == 0
    os.close(ours), os.close(theirs)
    assert labels() == ["negative", "positive", "", "negative"]


def test_each_key_is_saved_before_the_next_even_while_harden_adds_rows():
    go(ask=2)

    def keys():
        yield "1"
        assert labels() == ["negative", ""]
        go(ask=2)
        yield "2"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ask_for_labels(Path("out"), keys(), print)
    assert labels() == ["negative", "positive", "", ""]


@pytest.mark.parametrize(
    ("names", "keys", "label"), [("01", "1", "1"), (range(100, 177), "12", "111"), (range(10, 40), "a", "20")]
)
def test_keys_suit_the_labels(names, keys, label):
    go(labels=list(map(str, names)))
    ask_for_labels(Path("out"), iter(keys), print)
    assert labels()[0] == label


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(str.strip), min_size=1, max_size=4
    )
)
def test_any_text_comes_back_from_the_sheet_as_itself(tmp_path_factory, texts):
    path, known = (
        tmp_path_factory.mktemp("sheet") / "a.csv",
        [Example(text, id=str(at)) for at, text in enumerate(texts)],
    )
    written = Sheet(path)
    for text in known:
        written.add(text)
    written.write(path)
    assert [row.text.text for row in Sheet(path).rows] == texts
