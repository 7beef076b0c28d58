import csv
import gzip
import io
import json
import time
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, DatasetReader
from cadcon_plugin.readers.unlabelled import open_texts, table_texts
from cadcon_plugin.tables.limits import MAX_CELL_CHARACTERS
from tests.support import write_csv

ROWS = [
    ["A café, “nice”; really", "positive"],
    ['She said "no"\nand left', "negative"],
    ["NA", "positive"],
    ["007", "negative"],
    ["=SUM(A1)", "positive"],
    ["  null\t", "negative"],
]
EXPECTED = [(str(number), *row) for number, row in enumerate(ROWS, 1)]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def read(content, name="data.csv", **settings):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    examples = DatasetReader.from_config({"type": "table", **settings}).read(name)
    return [(example.id, example.text, example.label) for example in examples]


def table(rows=(("text", "label"), *ROWS), **options):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **options).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Отличный фильм", "cp1251"),
        ("この映画は素晴らしかった。最悪の映画だった", "shift_jis"),
        ("A naïve film, and not worth the £5", "cp1252"),
        ("Świetny film, gorąco polecam", "cp1250"),
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Çok güzel bir film, beğendim", "cp1254"),
    ],
)
def test_a_legacy_encoding_gives_the_characters_typed(text, encoding):
    Path("a.csv").write_bytes(f'text,label\n"{text}",a\n'.encode(encoding))
    assert [example.text for example in DatasetReader.from_config("table").read("a.csv")] == [text]


@pytest.mark.parametrize("text", ["déjà vu, à la mode", "naïve, £5"])
def test_an_unclear_encoding_is_asked_for(cadcon, text):
    Path("a.csv").write_bytes(f'text,label\n"{text}",a\n'.encode("cp1252"))
    result = cadcon("inspect", "a.csv")
    assert (result.status, "name its encoding with --encoding" in result.err) == (2, True)
    assert read(None, "a.csv", encoding="cp1252") == [("1", text, "a")]


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("folder/data.csv", content)
        archive.writestr("__MACOSX/._data.csv", "x")
    return out.getvalue()


FORMS = {
    "clean.csv": table(),
    "bom.csv": table().encode("utf-8-sig"),
    "crlf.csv": table().replace("\n", "\r\n"),
    "cr.csv": table().replace("\n", "\r"),
    "utf16.txt": table(delimiter="\t").encode("utf-16"),
    "utf16-no-bom.csv": table().encode("utf-16-be"),
    "windows.csv": table().encode("cp1252"),
    "semicolons.csv": table(delimiter=";"),
    "tabs.csv": table(delimiter="\t"),
    "commas.tsv": table(),
    "title.csv": "Review\nExported on Monday, by the shop\n\n" + table(),
    "padded-title.csv": "Reviews;\n;\n" + table(delimiter=";"),
    "empty-rows.csv": table([["text", "label"], [], ROWS[0], ["", ""], *ROWS[1:], []]),
    "trailing-column.csv": table([[*row, ""] for row in [["text", "label"], *ROWS]]),
    "headers.csv": table([[" Text ", "LABEL"], *ROWS]),
    "synonyms.csv": table([["Review Text", "Sentiment"], *ROWS]),
    "data.csv.gz": gzip.compress(table().encode()),
    "data.zip": zipped(table()),
    "data.jsonl": "\n".join(map(json.dumps, RECORDS)) + "\n\n",
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "data.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "data.jsonl.gz": gzip.compress("\r\n".join(map(json.dumps, RECORDS)).encode("utf-16")),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_gives_the_same_examples(name):
    assert read(FORMS[name], name) == EXPECTED


def test_parquet_and_xlsx():
    import openpyxl
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), "data.parquet")
    workbook = openpyxl.Workbook()
    for row in [["Our reviews"], [], ["text", "label"], *ROWS]:
        workbook.active.append(row)
    workbook.save("data.xlsx")
    assert read(None, "data.parquet") == read(None, "data.xlsx") == EXPECTED
    with pytest.raises(CadconError, match='the sheet "Shet" is not one of Sheet'):
        read(None, "data.xlsx", sheet="Shet")


texts = st.text(st.characters(codec="utf-8") | st.sampled_from('",;\t\n|')).filter(str.strip)


@given(st.lists(texts, min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_a_text_cell_is_exactly_the_characters_typed(cells, separator):
    rows = [["text", "label"], *([cell, "a"] for cell in cells)]
    write_csv("any.csv", rows, delimiter=separator, quoting=csv.QUOTE_ALL)
    assert [text for _, text, _ in read(None, "any.csv")] == cells


def test_json_numbers_keep_their_digits():
    assert read('{"text": 1.50, "label": 1.0}\n{"text": true, "label": 0}', "a.jsonl") == [
        ("1", "1.50", "1"),
        ("2", "true", "0"),
    ]


def test_files_with_no_header():
    assert read(table(ROWS), columns=["text", "label"]) == EXPECTED
    settings = {"columns": ["label", "text"], "delimiter": " ", "quoting": False}
    assert read('1 "so" good\n0 dull , dull\n', **settings) == [("1", '"so" good', "1"), ("2", "dull , dull", "0")]


def test_a_text_that_reads_like_a_header_is_not_taken_for_one():
    with pytest.raises(CadconError, match='Its columns: "what", "verdict"'):
        read("what,verdict\ngood,1\nreview,0\n")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,label\ngood,1\n"open,0\nbad,0\n', r"a.csv, row 3: a quote is never closed"),
        ("a.csv", 'text,label\n"a\nb",1\n"open,0\n"shut",0\n', r"a.csv, row 3 \(line 4\): a quote"),
        ("a.csv", "text,label\ngood,1\nso, so,0\n", "a.csv, row 3: it has 3 cells, but the table has 2"),
        ("a.csv", "text,label\ngood,1\nshort\n", "a.csv, row 3: it has 1 cell"),
        ("a.csv", "text,verdict\ngood,1\n", 'for the label. Its columns: "text", "verdict"'),
        ("a.csv", "text,Text,label\na,b,1\n", '2 columns are called "text"'),
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "text,label\né,1\n".encode() + b"\xe9,0\n", "a.csv, line 3: the bytes are not utf-8"),
        ("a.csv", b"\xd0\xcf\x11\xe0\xa1", "old or password-protected Excel"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "b",\n', "a.jsonl, row 2: broken JSON"),
        ("a.jsonl", '{"text": "a", "label": 1}\n[1]\n', "a.jsonl, row 2: .* is not an object"),
        ("a.jsonl", '{"text": ["a"], "label": 1}\n', 'row 1: "text" holds a list'),
        ("a.jsonl", '{"text": "\\ud83d", "label": 1}\n', "row 1: .* half of a surrogate pair"),
        ("a.json", '[\n{"text": "a"},\n{text}]', "a.json, row 3: broken JSON"),
        ("a.json", "[" * 100_000, "cannot be read"),
        ("a.csv.gz", gzip.compress(table().encode())[:-12], "damaged or cut short"),
        ("a.xlsx", b"PK\x03\x04 broken", "damaged or cut short"),
        ("a.parquet", b"PAR1 broken", "not a whole Parquet file"),
        ("~nobody-here/a.csv", None, "does not exist"),
        ("missing.csv", None, "missing.csv does not exist"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_gets_an_error_with_its_place(name, content, message):
    with pytest.raises(CadconError, match=message):
        read(content, name)


@pytest.mark.parametrize(("name", "header"), [("a.txt", []), ("a.csv", ["text"])])
def test_prose_with_column_names_between_its_commas_is_text(name, header):
    lines = ["Loved the cast, message, and music.", "Good story, message, score", "Dull, slow, and long."]
    Path(name).write_text("\n".join(header + lines))
    assert [example.text for example in table_texts(name, None, {})] == lines


def test_rewrites_that_begin_after_the_columns_were_chosen_are_not_lost():
    content = '{"text": "a", "label": 1}\n' * 1000 + '{"text": "b", "label": 0, "note": 1, "rewrite": "c"}'
    with pytest.raises(CadconError, match='row 1001: "rewrite" first appears here'):
        read(content, "a.jsonl")


def test_a_named_column_that_is_missing_gets_a_suggestion():
    with pytest.raises(CadconError, match='no column "lable".*Did you mean "label"'):
        read(table(), label="lable")


def test_a_long_text_is_read_and_a_cell_past_the_limit_is_refused_quickly():
    assert len(read(table([["text", "label"], ["word " * 50_000, "a"]]))[0][1]) == 250_000
    started = time.process_time()
    with pytest.raises(CadconError, match="row 2: a cell is over the limit of 2,000,000"):
        read(f"text,label\n{'x' * (MAX_CELL_CHARACTERS + 1)},a\n")
    assert time.process_time() - started < 5


def test_streaming_takes_the_same_memory_for_ten_times_the_rows():
    peaks = []
    for rows in (2_000, 20_000):
        Path("many.csv").write_text("text\n" + f"{'a, word ' * 150}\n" * rows)
        tracemalloc.start()
        with open_texts("many.csv", None, {}) as (_, texts):
            assert sum(1 for _ in texts) == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
