"""Tables in memory, and second files whose columns have other names."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.folders import FolderReader
from cadcon_plugin.readers.sources import read_similar, read_source, with_star_map
from cadcon_plugin.readers.unlabelled import table_texts
from cadcon_plugin.tables.memory import Named
from cadcon_plugin.workflows.generation.sheet import Sheet

COLUMNS = {"Review": ["Late again.", "NA", None, "Fine."], "Label": [1, 0, 1, None]}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
TABLES = {
    "columns": COLUMNS,
    "arrays": {"Review": pd.Series(COLUMNS["Review"]), "Label": np.array([1, 0, 1, np.nan])},
    "records": RECORDS,
    "pandas": pd.DataFrame(COLUMNS, index=[7, 5, 3, 1]),
    "nullable": pd.DataFrame(COLUMNS).convert_dtypes(),
    "polars": pl.DataFrame(COLUMNS),
    "lazy": pl.LazyFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
}


def pairs(examples):
    return [(example.text, example.label) for example in examples]


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_in_memory_reads_as_a_file_does(kind):
    with messages.collect() as said:
        assert pairs(read_examples(AutoReader(), TABLES[kind])) == [("Late again.", "1"), ("NA", "0")]
    assert "the data: skipped 1 row with an empty text: row 3." in said
    assert read_source(Named(TABLES[kind], "train"), {})[:2] == ("train", {"text": "Review", "label": "Label"})
    assert [example.text for example in AutoReader().read_texts(TABLES[kind])] == ["Late again.", "NA", "Fine."]
    assert list(Sheet(TABLES[kind], AutoReader()).examples) == [1, 2]


def test_a_dataset_gives_its_class_names():
    from datasets import ClassLabel, Dataset, DatasetDict

    dataset = Dataset.from_dict({"text": ["a", "b", "c"], "label": [1, -1, 0]})
    dataset = dataset.cast_column("label", ClassLabel(names=["calm", "angry"])).with_format("numpy")
    assert pairs(read_examples(AutoReader(), dataset)) == [("a", "angry"), ("c", "calm")]
    with pytest.raises(CadconError, match=r'data\["train"\]'):
        read_examples(AutoReader(), DatasetDict(train=dataset))


def test_stars_bare_texts_and_examples_in_memory():
    assert with_star_map({"text": list("abc"), "stars": [1, 3, 5]}, {})["label_map"]["5"] == "positive"
    assert [(ex.id, ex.text) for ex in table_texts(pd.Series(["a", "b"]), None, {})] == [("1", "a"), ("2", "b")]
    assert read_examples(AutoReader(), [Example("a", label="x")]) == [Example("a", id="1", label="x")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"text": ["a"], "label": []}, "differ in length"),
        ({"text": "a", "label": "x"}, "not a list"),
        (["a", "b"], "does not name its columns"),
        (iter(RECORDS), "is no table"),
        (None, "is no table"),
    ],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(CadconError, match=cause):
        read_examples(AutoReader(), data)


def test_a_reader_of_paths_refuses_a_frame():
    with pytest.raises(CadconError, match="reads only paths"):
        read_examples(FolderReader(), RECORDS)


FIRST = {"text": "tweet", "label": "class"}
CASES = [(f"I {verb} {who}.", label, who, f"I {verb} [X].") for verb, label in [("hate", "bad"), ("like", "ok")]
         for who in ("old men", "tall men", "cats")]  # fmt: skip


def second_file(tmp_path: Path, header: str, rows=CASES) -> Path:
    path = tmp_path / "second.csv"
    path.write_text(header + "".join(",".join(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("header", ["case,verdict,who,template\n", "case,verdict,target,template\n", ""])
def test_a_second_file_is_read_by_its_content(tmp_path, header):
    with messages.collect() as said:
        source = read_similar(second_file(tmp_path, header), FIRST, ["bad", "ok"])
    assert pairs(source.examples) == [case[:2] for case in CASES]
    assert any("is read as the text" in message for message in said)
    assert read_source(source.path, source.reader).examples == source.examples


def test_a_second_file_takes_the_label_map(tmp_path):
    settings = FIRST | {"label_map": {"bad": "1", "ok": "0"}}
    source = read_similar(second_file(tmp_path, "a,b,c,d\n"), settings, ["0", "1"])
    assert [example.label for example in source.examples] == list("111000")


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("a,b,c\n", [(text, label, label) for text, label, *_ in CASES], '"b", "c" all hold .* to "label"'),
        ("a,b,c\n", [(text, label, text * 2) for text, label, *_ in CASES], '"a", "c" holds the texts .* to "text"'),
        ("a,b\n", [(text, label[0]) for text, label, *_ in CASES], 'no column holds .* "b" has b, o'),
        ("a,label,guess\n", [("x y", "bad", "bad"), ("y z", "okk", "ok")], 'row 3: label "okk"'),
    ],
)
def test_an_unclear_second_file_is_an_error(tmp_path, header, rows, cause):
    with pytest.raises(CadconError, match=cause):
        read_similar(second_file(tmp_path, header, rows), FIRST, ["bad", "ok"])


def test_an_index_is_no_text_or_label_unless_it_is_named():
    frame = pd.DataFrame({"label": ["old", "old"], "review": ["a", "b"], "class": ["x", "y"]}).set_index("label")
    assert pairs(AutoReader().read(frame)) == [("a", "x"), ("b", "y")]
    assert pairs(AutoReader(label="label").read(frame)) == [("a", "old"), ("b", "old")]
    assert [example.text_pair for example in AutoReader().read(frame.rename_axis("hypothesis"))] == [None, None]


@pytest.mark.parametrize(
    "column", ["toxicity_score", "starting_level", "Score", "overall", "operating_mode", "mustard"]
)
def test_grades_are_not_taken_for_stars(column):
    data = {"text": list("abcde"), column: [1, 2, 3, 4, 5]}
    assert [each.label for each in read_source(data, with_star_map(data, {"label": column})).examples] == list("12345")


@pytest.mark.parametrize("column", ["star_rating", "userRating", "STARS", "Rating (1-5)"])
def test_a_column_that_says_stars_or_rating_is_merged(column):
    assert with_star_map({"text": list("abc"), column: [1, 3, 5]}, {"label": column})["label_map"]["3"] is None
