"""Files that could be misread with no word, and files past the limits."""

import gzip
import json
import time
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.readers.unlabelled import table_texts
from cadcon_plugin.tables.reading import open_table
from cadcon_plugin.tables.table import Row, Table
from cadcon_plugin.tables.writing import write_table


def read(content, name="a.csv", **settings):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(example.text, example.label) for example in TableReader(**settings).read(name)]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("order", [1, -1])
def test_stray_quotes_never_join_rows(separator, order):
    rows = [('"Great', "pos"), ("dull", "neg"), ('a 12"', "pos"), ("bad", "neg")]
    content = "".join(separator.join(row[::order]) + "\n" for row in [("text", "label"), *rows])
    with pytest.raises(CadconError, match="line 2: a quote opens here and closes in line 4.*quoting"):
        read(content)
    assert read(None, quoting=False) == rows


def test_a_text_of_two_lines_with_a_comma_is_one_text():
    assert read('text,label\n"Hi, you\nbye",pos\n') == [("Hi, you\nbye", "pos")]


def test_a_space_after_each_separator_is_no_part_of_a_cell():
    assert read('id, text, label\n1, "a,b", x\n2, c, y\n') == [("a,b", "x"), ("c", "y")]
    assert read('id, text, label\n1,"a\nb", x\n2, c, y\n') == [("a\nb", "x"), ("c", "y")]
    assert read("label, text\nx, a\ny,b\n") == [(" a", "x"), ("b", "y")]


def test_a_cover_sheet_is_passed_over():
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    book.create_sheet("Rows").append(["text", "label"])
    book["Rows"].append(["a", "x"])
    book.save("a.xlsx")
    assert read(None, "a.xlsx") == [("a", "x")]


def test_quotes_that_join_lines_of_one_column_are_told(capsys):
    Path("a.csv").write_text('text\n"a\nb"\nc\n')
    assert len(table_texts("a.csv", None, {})) == 2
    assert "quotes join several lines into 1 text, from line 2" in capsys.readouterr().err


@given(st.lists(st.text(st.sampled_from('a\t,\n"'), min_size=1).filter(str.strip), min_size=1, max_size=4))
def test_what_we_write_never_looks_like_stray_quotes(texts):
    for name in ("a.tsv", "a.csv"):
        write_table(Path(name), Table("", ["text", "label"], (Row(1, {"text": text, "label": "a"}) for text in texts)))
        assert [text for text, _ in read(None, name)] == texts


def workbook(*rows, strings=()):
    """Cells as Excel writes them, which openpyxl cannot."""
    openpyxl.Workbook().save("empty.xlsx")
    header = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in ("text", "label"))
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    cells = "".join(f"<row>{row}</row>" for row in [header, *rows])
    own = {
        "xl/worksheets/sheet1.xml": f"<worksheet {namespace}><sheetData>{cells}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst {namespace}>{''.join(f'<si><t>{each}</t></si>' for each in strings)}</sst>",
    }
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    with zipfile.ZipFile("empty.xlsx") as empty, zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as out:
        own["[Content_Types].xml"] = empty.read("[Content_Types].xml").decode().replace("</Types>", listed)
        for name, content in ({name: empty.read(name) for name in empty.namelist()} | own).items():
            out.writestr(name, content)


FIRST, SECOND = '<c t="s"><v>0</v></c>', '<c t="s"><v>1</v></c>'
IF = '<f>IF(C2&gt;3,"pos","neg")</f>'


def test_a_workbook_gives_what_excel_shows():
    workbook(
        f'{FIRST}<c t="str">{IF}<v>pos</v></c>',
        f"{SECOND}<c><f>1+0</f><v>1</v></c>",
        f'<c t="str"><f>C4&amp;D4</f><v>joined</v></c><c t="str">{IF}<v>neg</v></c>',
        f'<c><f>SUM(A1)</f><v>0</v></c><c t="str">{IF}<v>neg</v></c>',
        f'{FIRST}<c t="str"><f>""</f><v></v></c>',
        strings=["a_x000D_\nb_xD83D__xDE00_", "typed _x005F_x000D_"],
    )
    expected = [("a\r\nb😀", "pos"), ("typed _x000D_", "1"), ("joined", "neg"), ("=SUM(A1)", "neg")]
    assert read(None, "a.xlsx") == expected


@pytest.mark.parametrize("cell", [f"<c>{IF}<v/></c>", f'<c t="e">{IF}<v>#REF!</v></c>'])
def test_a_label_formula_with_no_saved_value_is_an_error(cell):
    workbook(FIRST + cell, strings=["a"])
    with pytest.raises(CadconError, match=r'row 2: "label" holds the formula =IF\(C2>3.* no value saved'):
        read(None, "a.xlsx")


@pytest.mark.parametrize(
    ("text", "encoding"), [("Отличный фильм", "cp1251"), ("最悪の映画だった", "shift_jis"), ("it’s £5", "cp1252")]
)
def test_one_row_in_a_legacy_encoding_among_many_in_ascii(text, encoding):
    assert read(("text,label\n" + "A good film,a\n" * 3000 + f"{text},b\n").encode(encoding))[-1] == (text, "b")


def test_broken_utf8_is_refused_with_its_line_and_a_way_on(capsys):
    content = b"text,label\n\xe2\x80?cut,a\n" + "“whole” café,b\n".encode()
    with pytest.raises(CadconError, match='line 2: the bytes are not utf-8.*encoding_errors: "replace"'):
        read(content)
    assert read(None, encoding_errors="replace") == [("\ufffd?cut", "a"), ("“whole” café", "b")]
    assert "U+FFFD in 1 line: line 2" in capsys.readouterr().err


def wide():
    Path("a.csv").write_text(("text,label," + ",".join(map(str, range(100_000))) + "\n") * 4)
    return "a.csv", "100,002 columns, over the limit of 10,000"


def packed():
    Path("a.json.gz").write_bytes(gzip.compress(b"[") + gzip.compress(b"{}," * 1_000_000) * 1000)
    return "a.json.gz", "over the limit of 100 times its size"


def huge_cell():
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", b"a" * 65_000_000)
    return "a.xlsx", "over the limit of 100 times its size"


def deep():
    Path("a.jsonl").write_text('{"text": "a", "label": 1, "more": ' + "[" * 600 + "]" * 600 + "}")
    return "a.jsonl", "row 1 .* over the limit of 100 levels"


@pytest.mark.parametrize("make", [wide, packed, huge_cell, deep])
def test_a_file_past_a_limit_is_refused_quickly(make):
    name, message = make()
    started = time.process_time()
    with pytest.raises(CadconError, match=message):
        read(None, name)
    assert time.process_time() - started < 5


def test_a_json_document_has_a_limit(monkeypatch):
    monkeypatch.setattr("cadcon_plugin.tables.limits.MAX_WHOLE_BYTES", 100)
    with pytest.raises(CadconError, match="read whole. Save it as JSON Lines"):
        read(json.dumps([{"text": "a", "label": 1}] * 9, indent=1), "a.json")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.parquet"])
def test_writing_takes_the_same_memory_for_more_rows(name, monkeypatch):
    monkeypatch.setattr("cadcon_plugin.tables.writing._PARQUET_BATCH", 50)
    peaks = []
    for count in (1, 200, 600):
        tracemalloc.start()
        write_table(Path(name), Table("", ["text"], (Row(row, {"text": f"{row:5000}"}) for row in range(count))))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_a_parquet_column_takes_its_type_from_all_its_rows():
    records = [{"late": None, "mixed": 1, "same": 1}] * 5000 + [{"late": [1], "mixed": "b", "same": 2}]
    write_table(Path("a.parquet"), Table("", list(records[0]), (Row(1, record) for record in records)))
    with open_table("a.parquet") as table:
        first, *_, last = (row.cells for row in table.rows)
    assert (first, last) == ({"late": None, "mixed": "1", "same": 1}, records[-1])
