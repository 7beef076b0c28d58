"""A cell of tags is read as it was meant, or refused."""

import json
import string
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError
from cadcon_plugin.readers.auto import AutoReader
from tests.readers.test_tags import read, table
from tests.support import write_csv

SETS = [["delay", "price"], ["price"], []]
PRINTERS = {
    "json": json.dumps,
    "list": repr,
    "tuple": lambda tags: repr(tuple(tags)),
    "set": lambda tags: repr(set(tags)),
    "frozenset": lambda tags: repr(frozenset(tags)),
    "array": lambda tags: str(np.array(tags)),
    "array's repr": lambda tags: repr(np.array(tags, dtype=object)),
    "list of an array": lambda tags: repr(list(np.array(tags))),
    "dict": lambda tags: repr({"choices": tags}),
    "padded": lambda tags: f" {tags} ",
}
BARE = {
    "postgres": lambda tags: f"{{{','.join(tags)}}}",
    "java": lambda tags: f"[{', '.join(tags)}]",
    "r": lambda tags: f"c({json.dumps(tags)[1:-1]})" if tags else "character(0)",
}


@pytest.mark.parametrize("write", (PRINTERS | BARE).values(), ids=PRINTERS | BARE)
@pytest.mark.parametrize("multi_label", [False, True])
def test_printed_lists_are_their_tags(write, multi_label):
    assert read(table(map(write, SETS)), multi_label=multi_label) == SETS


@pytest.mark.parametrize("kind", [tuple, set])
def test_what_pandas_holds_and_writes(kind):
    frame = pd.DataFrame(table(map(kind, SETS)))
    frame.to_csv("tags.csv")
    assert read(frame) == read("tags.csv") == SETS


@pytest.mark.parametrize("cells", [["(1, 1, 0)", "(0, 1, 0)"], ["[1. 0. 1.]", "[0. 0. 1.]"], ["[True, False]"] * 2])
def test_printed_vectors_are_refused(cells):
    with pytest.raises(CadconError, match="zeros and ones"):
        read(table(cells), multi_label=True)


def test_labels_in_brackets_stay_labels():
    for labels in (
        ["(0, 5]", "(5, 10]"],
        ["[0.5, 1.5]", "[1.5, 2.5]"],
        ["(1)", "(1,200)"],
        ["[spam]", "[ham]", "c(1)"],
    ):
        assert read(table(labels)) == [[label] for label in labels]


@pytest.mark.parametrize(
    ("cell", "tag"),
    [
        ("('price', 'delay'", "('price'"),
        ("'price', 'delay'", "'price'"),
        ("[‘price’, ‘delay’]", "[‘price’"),
        ("[price, delay]", "[price"),
        ("price,|delay", "price,"),
    ],
)
def test_a_tag_with_strays_is_an_error_that_shows_the_cell(cadcon, cell, tag):
    write_csv("tags.csv", [["text", "label"], ["a", "price"], ["b", cell]])
    result = cadcon("inspect", "tags.csv", "--multi-label")
    assert result.status == 2
    assert f"tags.csv, row 3: the cell {cell} would give the tag {tag}," in result.err
    assert "--tag-separator" in result.err


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["a b", "a;c d"], {"tag_separator": " "}, [["a", "b"], ["a;c", "d"]]),
        (["a\nb", "c"], {}, [["a", "b"], ["c"]]),
        (["价格，延误", "价格、服务"], {}, [["价格", "延误"], ["价格", "服务"]]),
        (["post (late, lost), price", "'90s, kids'"], {}, [["post (late, lost)", "price"], ["'90s", "kids'"]]),
        ([":)|:(", ":)"], {"exact_labels": True}, [[":(", ":)"], [":)"]]),
    ],
)
def test_other_separators(cells, settings, expected):
    assert read(table(cells), multi_label=True, **settings) == expected


TAG = st.text(string.ascii_lowercase + " ,;|'\"()[]{}\\é", max_size=5).map(lambda middle: f"t{middle}g")
ONE_SPACE = TAG.filter(lambda tag: "  " not in tag)


@given(st.lists(st.sets(ONE_SPACE, max_size=3), max_size=3), st.sampled_from(list(PRINTERS)))
def test_any_tags_come_back_from_any_printer(more, printer):
    rows = [*SETS, *map(sorted, more)]
    assert read(table(map(PRINTERS[printer], rows))) == rows


@given(st.lists(st.sampled_from([*"[](){}'\",;| ", "price", "delay"]), max_size=9).map("".join))
def test_a_damaged_cell_gives_balanced_tags_or_an_error(cell):
    with suppress(CadconError):
        tags = read(table(["price|delay", cell]), multi_label=True)[-1]
        is_quoted = cell.strip()[:1] in "[({" and any(quote in cell for quote in "'\"")
        for tag in () if is_quoted else tags:
            assert tag.strip()[0] not in ",;|'\""
            assert [tag.count(mark) for mark in "([{"] == [tag.count(mark) for mark in ")]}"]


def read_file(name, content, **settings):
    Path(name).write_text(content, encoding="utf-8")
    return sorted((each.text, sorted(each.target)) for each in AutoReader(**settings).read(name))


@pytest.mark.parametrize(
    "line",
    [
        "__label__price , __label__delay , soup, cold",
        "__label__price, __label__delay, soup, cold",
        "__label__price,__label__delay soup, cold",
        "__label__price\t__label__delay\tsoup, cold",
        "soup, cold __label__price __label__delay",
    ],
)
@pytest.mark.parametrize("untagged_first", [False, True])
def test_fasttext_as_people_write_it(line, untagged_first):
    lines = ["no tag here", line] if untagged_first else [line, "no tag here"]
    assert read_file("a.txt", "\n".join(lines)) == [("no tag here", []), ("soup, cold", ["delay", "price"])]


def test_a_table_of_fasttext_labels_is_a_table():
    assert read_file("a.tsv", "label\ttext\n__label__a\tb c\n") == [("b c", ["__label__a"])]
    with pytest.raises(CadconError, match="row 1: __label__a,b may be one label"):
        read_file("a.csv", "__label__a,b c\n")


@pytest.mark.parametrize("name", ["a.json", "a.csv"])
def test_an_empty_submission_in_label_studio_has_no_tag(name):
    rows = [
        {"id": 1, "text": "empty", "annotator": 1, "annotation_id": 7},
        {"id": 2, "text": "both", "topic": {"choices": ["delay", "price"]}, "annotator": 1, "annotation_id": 8},
        {"id": 3, "text": "unseen", "annotator": "", "annotation_id": ""},
    ]
    content = json.dumps(rows) if name == "a.json" else pd.DataFrame(rows).to_csv(index=False)
    assert read_file(name, content) == [("both", ["delay", "price"]), ("empty", [])]


def test_a_text_whose_tags_prodigy_all_rejects_has_none():
    answers = {"both": "accept", "neither": "reject", "skipped": "ignore"}
    rows = [
        {"text": text, "_input_hash": len(text) + ord(text[0]), "label": tag, "answer": answer}
        for text, answer in answers.items()
        for tag in ("delay", "price")
    ]
    assert read_file("a.jsonl", "\n".join(map(json.dumps, rows))) == [("both", ["delay", "price"]), ("neither", [])]


def test_no_label_fits_is_a_label_and_among_tags_the_empty_set():
    cells = table(["a", "(None)", "b"])
    assert read(cells) == read(cells, ["a", "b"]) == [["a"], ["(none)"], ["b"]]
    assert read(cells, label_map={"a": "x", "b": "y"}) == [["x"], ["(none)"], ["y"]]
    assert read(cells, one_vs_rest="a") == [["a"], ["not a"], ["not a"]]
    assert read(table(["a|b", "(none)"]), multi_label=True) == [["a", "b"], []]
