import csv
import tempfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.tables.reading import open_table
from cadcon_plugin.tables.table import Row, Table, TypedNumber, cell_text
from cadcon_plugin.tables.writing import write_table

FORMATS = ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
PIECES = [*",;\t\n\"' =+-@<&é😀\x85\u2028\ufeff", "_x000D_", "_x005F_", "#N/A", "007", "1.50", "NA", "SUM(A1)"]


def write(path, values):
    rows = (Row(number, {"id": number, "text": value}) for number, value in enumerate(values, 2))
    write_table(Path(path), Table("in", ["id", "text"], rows))


def read(path):
    with open_table(str(path)) as table:
        return [cell_text(row.cells.get("text"), "", "") for row in table.rows]


@pytest.mark.parametrize("extension", FORMATS)
@settings(max_examples=20)
@given(texts=st.lists(st.lists(st.sampled_from([*PIECES, "\r", "\r\n", "\0"])).map("".join), min_size=1, max_size=5))
@example(texts=[*PIECES, " padded ", "a\r\nb\rc\nd"])
def test_texts_read_back_the_same(extension, texts):
    if extension == "xlsx":
        texts = [text.replace("\r", "").replace("\0", "") for text in texts]
    with tempfile.TemporaryDirectory() as folder:
        write(f"{folder}/out.{extension}", texts)
        assert read(f"{folder}/out.{extension}") == texts


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([TypedNumber("1.50"), 1, 0.1 + 0.2, 2.0, None], ["1.50", "1", "0.30000000000000004", "2.0", ""]),
        ([10**20, True, "x", datetime(2020, 1, 2, 3)], ["1" + "0" * 20, "true", "x", "2020-01-02 03:00:00"]),
    ],
)
def test_other_values_keep_their_spelling(extension, values, texts):
    write(f"out.{extension}", values)
    assert read(f"out.{extension}") == texts


FORMULAS = ["=SUM(A1)", "+1+1", "-2+3", "- dull", "@SUM(A1)", "\t=1", " =1", "+cmd|x"]
HARMLESS = ["@user hello", "-1", "+0.5", "-1e-05", "-", "'tis", "'quoted'", "a=b"]


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_a_formula_is_text_in_a_spreadsheet_and_reads_back_the_same(name, delimiter, capsys):
    texts = [*FORMULAS, "'=1", "''=1", *HARMLESS]
    write(name, texts)
    with open(name, newline="") as file:
        cells = [row[1] for row in csv.reader(file, delimiter=delimiter)]
    assert cells == ["text", *(f"'{text}" for text in FORMULAS), "''=1", "'''=1", *HARMLESS]
    assert (read(name), capsys.readouterr().err) == (texts, "")


def test_a_header_is_text_too():
    write_table(Path("out.csv"), Table("in", ["text", "=A1"], iter([Row(2, {"text": "a", "=A1": "b"})])))
    assert Path("out.csv").read_text() == "text,'=A1\na,b\n"
    with open_table("out.csv") as table:
        assert table.columns == ["text", "=A1"]


def test_a_users_own_apostrophes_stay():
    texts = ["'tis", "'@user hi'", "'-1", "''", "=SUM(A1)"]
    Path("own.csv").write_text("id,text\n" + "".join(f"1,{text}\n" for text in texts))
    assert read("own.csv") == texts


def test_a_workbook_has_formulas_as_text_and_floats_as_numbers():
    values = ["=SUM(A1)", "0.5", 0.9999998807907104, 0.1 + 0.2, 1.2345678901234567e-08, 1.0, TypedNumber("0.25")]
    write("out.xlsx", values)
    cells = openpyxl.load_workbook("out.xlsx").active["B"][1:]
    assert [(cell.data_type, cell.value) for cell in cells] == list(zip("ssnnnnn", values, strict=True))


@pytest.mark.parametrize("value", ["a\rb", "\x07", "x" * 40_000, b"bytes"], ids=["return", "bell", "long", "bytes"])
def test_what_a_workbook_cannot_hold_is_refused(value):
    with pytest.raises(CadconError, match='in, row 2: "text"'):
        write("out.xlsx", [value])
    assert not Path("out.xlsx").exists()
