import codecs
import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cadcon_plugin import CadconError
from cadcon_plugin.answers.asking import ask
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.tables.editing import DelimitedFile
from cadcon_plugin.tables.reading import open_table
from tests.answers.support import (
    FOLDER,
    SHEET,
    TAGS,
    answers,
    cells,
    contents,
    fill,
    go,
    numbered,
    press,
    rows,
    save,
    texts,
)

ODD = ["=SUM(A1) is my café", "it was fine, really", "Naïve – but good 👍", "1/2", "two\nlines; here", "очень хорошо"]
TARGET = [{"id": f"{number:03}", "text": text} for number, text in enumerate(ODD)]


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_sheet_that_excel_saved_reads_the_same_and_stays_as_it_is(delimiter, encoding):
    go(TARGET, count=6, names={"positive": "happy"}, reader={"label_map": {"1": "negative"}})
    by_excel = {ODD[0]: "#NAME?", "1/2": "02-Jan"}
    if encoding != "cp1252":
        by_excel |= {text: text.encode().decode("cp1252", "replace") for text in (ODD[2], ODD[5])}
    typed = ["POSITIVE", " negative ", "Happy", "1", "", "positive"]
    saved = [("mine", label, by_excel.get(ODD[at], ODD[at]), at) for at, label in enumerate(typed)]
    with SHEET.open("w", newline="", encoding=encoding, errors="replace") as file:
        csv.writer(file, delimiter=delimiter).writerows([("Notes", "Label", "Text", "ID"), *saved[::-1], [""] * 4])
    before = SHEET.read_bytes()
    meant = ["positive", "negative", "positive", "negative", None, "positive"]
    expected = {text: label for text, label in zip(ODD, meant, strict=True) if label}
    assert go(reader={"label_map": {"1": "negative"}}) == expected
    assert SHEET.read_bytes() == before


def test_curled_apostrophes_and_a_mended_typo_make_no_new_texts():
    target = [{"id": number, "text": f"it's film numbr {number} of the year"} for number in range(12)]
    go(target, count=12)
    fill(["positive"] * 12)
    go()
    saved = rows()
    for row in saved[:2]:
        row["text"] = row["text"].replace("'", "’")
    saved[2]["text"] = saved[2]["text"].replace("numbr", "number")
    save(saved)
    assert go() == {each["text"]: "positive" for each in target}


def test_a_row_whose_text_was_overwritten_is_refused_and_a_row_of_ones_own_teaches():
    go(numbered(4))
    saved = rows()
    save([*saved, {"id": "", "text": "one of my own", "label": "negative"}])
    assert go() == {"one of my own": "negative"}
    save([saved[0] | {"text": "positive", "label": "positive"}, *saved[1:]])
    with pytest.raises(CadconError, match="row 2 has a label, but neither its text nor its id"):
        go()


def test_a_sheet_in_another_format_is_not_written_over():
    go(numbered(2))
    SHEET.write_text(json.dumps(rows()))
    with pytest.raises(CadconError, match="is not CSV"):
        press("1")


def test_one_key_changes_one_cell_and_nothing_else():
    go(numbered(3))
    lines = ["Please label these;;;", "id;text;label;length"]
    lines += [f'{row["id"]};"{row["text"]}";;=LEN(B{at})' for at, row in enumerate(rows(), 3)]
    SHEET.write_bytes("\r\n".join(lines).encode())
    press("2")
    lines[2] = lines[2].replace(";;", ";positive;")
    assert SHEET.read_bytes() == "\r\n".join(lines).encode()


def test_emoji_among_english_texts_get_the_mark_that_excel_needs():
    go([{"text": "this is a fine film and I like it a lot 👍"}, {"text": "it was not good at all"}])
    assert SHEET.read_bytes().startswith(codecs.BOM_UTF8)


def test_a_sheet_that_excel_holds_open_loses_no_answer(monkeypatch, capsys):
    go(numbered(4))
    replace = Path.replace

    def held(path, other):
        if other == SHEET:
            raise PermissionError(13, "Access is denied")
        return replace(path, other)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", held)
        press("12")
    assert "close the file" in capsys.readouterr().err
    assert cells() == [""] * 4
    fill({3: "positive"})
    go()
    assert cells() == ["negative", "positive", "", "positive"]


def test_a_slip_in_the_sheet_stops_no_work_that_is_under_way(capsys):
    go(numbered(9))

    def keys():
        fill({3: "postive"})
        yield "1"

    press(keys())
    assert ask(AnswerLog(FOLDER), 4, {}) == 4
    assert ('row 5: label "postive"' in capsys.readouterr().err, len(answers())) == (True, 1)


def test_an_older_copy_gives_only_what_was_changed_in_it(capsys):
    go(numbered(30), count=8)
    old = rows()
    press("11111")
    save(old, {6: "positive"})
    assert len(go(count=8)) == 6
    assert cells()[:8] == ["negative"] * 5 + ["", "positive", ""]
    assert "older copy" in capsys.readouterr().err


@pytest.mark.parametrize("path", [SHEET, "copy.csv"])
def test_an_older_copy_undoes_no_correction_unless_a_cell_insists(path):
    go(numbered(4))
    fill(["negative"] * 2)
    go()
    old = rows()
    fill({0: "positive"})
    go()
    assert go(None, save(old, path=path))[old[0]["text"]] == "positive"
    fill({0: "negative!"})
    go()
    assert cells() == ["negative", "negative", "", ""]


def test_a_copy_from_the_middle_of_the_work_withdraws_nothing():
    go(numbered(30), count=10)
    fill(["negative"] * 8)
    backup = rows()
    fill(["negative"] * 10)
    go(count=10)
    save(backup)
    assert len(go(count=10)) == 10


@pytest.mark.parametrize("size", [4, 30])
@pytest.mark.parametrize("blanked", [0, 2])
def test_a_blank_or_an_undo_withdraws_an_answer_that_harden_has_read(size, blanked):
    go(numbered(size))

    def keys():
        yield from "1212"
        assert len(go()) == 4
        yield "u"

    press(keys())
    assert (len(go()), cells()[3]) == (3, "")
    fill({blanked: ""})
    assert (len(go()), cells()[blanked]) == (2, "")


def test_a_deleted_sheet_comes_back_and_answers_outlast_a_change_of_labels(capsys):
    go(numbered(4))
    press("2")
    SHEET.unlink()
    assert go(labels=("calm", "negative")) == {}
    assert "kept, and not used" in capsys.readouterr().err
    assert go(labels=("calm", "negative"), renames={"positive": "calm"}) == {texts()[0]: "calm"}
    assert cells() == ["calm", "", "", ""]


def test_a_new_batch_takes_the_open_rows_but_keeps_answers_and_notes():
    go(numbered(9, "film"))
    save([row | {"note": "ask Kim" * (at == 2)} for at, row in enumerate(rows())], {0: "negative"})
    films = texts()
    go(numbered(9, "comment"))
    assert texts()[:2] == [films[0], films[2]]
    assert [row["text"].split()[0] for row in rows() if not row["label"]] == ["comment"] * 4


def test_none_a_new_label_and_a_rename_in_the_sheet():
    go(numbered(4))
    fill(["(None)", "Mixed", "new: mixed", "positive"])
    go(renames={"positive": "good"})
    assert cells() == ["(None)", "Mixed", "mixed", "good"]
    assert [go(renames={"positive": "good"})[text] for text in texts()] == ["(none)", "mixed", "mixed", "good"]
    view = json.loads(Path("out/answers.json").read_text())
    assert (view["labels"], len(view["asked"])) == (["good", "mixed", "negative"], 4)
    assert view["answers"][3] == rows()[3] | {"text_pair": None, "file": "to_label.csv"}


def test_pairs_have_a_column_for_the_second_text():
    go([{"text": "a cat sits", "text_pair": f"pair {number}"} for number in range(2)])
    press("12")
    assert [list(row) for row in rows()] == [["id", "text", "text_pair", "label"]] * 2
    assert cells() == ["negative", "positive"]


@pytest.mark.parametrize(
    "typed", ["cast|story", "Story; CAST", "story, the actors", "#cast #story", "['story', 'cast']", "cast|story|"]
)
def test_a_cell_holds_several_tags_or_none(typed):
    go(numbered(4), labels=TAGS, names={"cast": "the actors"})
    fill([typed, "None", " ", "(none)"])
    go(labels=TAGS)
    assert [answers().get(text) for text in texts()] == ["cast|story", "none", None, "none"]
    assert cells()[0] == typed


@pytest.mark.parametrize("typed", ["cast|stroy", "cast|none", "|", "cast story"])
def test_a_slip_in_a_cell_names_its_row_and_changes_nothing(typed):
    go(numbered(4), labels=TAGS)
    fill(["cast", typed])
    before = contents()
    with pytest.raises(CadconError, match=r"to_label.csv, row 3: label .* Join several tags with \|"):
        go(numbered(5), labels=TAGS)
    assert contents() == before


@given(st.lists(st.text("as|,;#[]\"'", min_size=1, max_size=3) | st.just("none"), unique_by=label_key), st.data())
def test_any_tags_come_back_from_their_cell(tags, data):
    scheme = Scheme(tags, takes_tags=True)
    own = {tag for tag in tags if data.draw(st.booleans())}
    assert scheme.read(scheme.write(own)) == own


_TEXTS = st.text(st.sampled_from("a ,;\t\n\"'=é👍"), min_size=1).filter(str.strip)


@settings(max_examples=150)
@given(st.lists(_TEXTS, min_size=2, max_size=4), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]))
def test_any_text_comes_back_from_an_edited_file(tmp_path_factory, own, delimiter, line_end):
    path = tmp_path_factory.getbasetemp() / "edited.csv"
    start = io.StringIO()
    csv.writer(start, delimiter=delimiter, lineterminator=line_end).writerows([("id", "text", "label"), (0, "", "x")])
    file = DelimitedFile(start.getvalue().encode())
    for number, text in enumerate(own[1:], 1):
        file.append({0: str(number), 1: text})
    file.save(path)
    file = DelimitedFile(path.read_bytes())
    file.set(len(own) + 1, 2, "last")
    file.save(path)
    with open_table(str(path)) as table:
        read = [row.cells for row in table.rows]
    assert ([row["text"] for row in read[1:]], read[-1]["label"]) == (own[1:], "last")
