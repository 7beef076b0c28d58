import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import CadconError, Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import has_tags, labels_of
from cadcon_plugin.data.splits import split_by_group
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.sources import read_similar, read_source
from cadcon_plugin.readers.storing import store_table
from cadcon_plugin.readers.target import read_target
from tests.support import write_csv

TAGS = Labels(["billing", "delivery", "login"], multi_label=True)
SETS = [["billing", "delivery"], ["billing"], [], ["login"]]
COLUMNS = [
    ["text", "billing", "Delivery", "login"],
    ["a", 1, 1, 0],
    ["b", "x", "", ""],
    ["c", "", "", ""],
    ["d", 0, 0, 1],
]


def table(cells, column="label"):
    return [{"text": f"text {number}", column: cell} for number, cell in enumerate(cells)]


def sets(examples):
    return [None if each.target is None else sorted(map(str.lower, each.target)) for each in examples]


def read(data, known=(), **settings):
    return sets(read_examples(AutoReader(**settings), data, known))


@pytest.mark.parametrize("column", ["label", "labels", "Tags"])
@pytest.mark.parametrize("write", [list, json.dumps, repr])
def test_lists_need_no_flag_and_a_blank_among_them_is_unlabelled(column, write):
    assert read(table([*map(write, SETS), None], column)) == SETS


@given(st.lists(st.sets(st.sampled_from(TAGS)), max_size=8), st.sampled_from(["|", ",", ", ", ";", " ; ", "#", " | "]))
def test_joined_cells_are_the_sets_that_were_joined(more, separator):
    rows = [*SETS, *map(sorted, more)]
    assert read(table(map(separator.join, rows)), multi_label=True) == rows


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["c#,java", "c#"], [["c#", "java"], ["c#"]]),
        (["c# code,java", "c#"], [["c# code", "java"], ["c#"]]),
        (["yes, often|b", "yes, often"], [["b", "yes, often"], ["yes, often"]]),
        (["#a #b", "#a, #c"], [["a", "b"], ["a", "c"]]),
        (["a;b;", "a, B", "None", "-", "#N/A"], [["a", "b"], ["a", "b"], [], []]),
        (["8,20", 8], [["20", "8"], ["8"]]),
    ],
)
def test_cells_as_people_write_them(cells, expected):
    assert read(table(cells), multi_label=True) == expected


def test_maps_and_drops_apply_to_each_tag():
    cells = table(["a|b|c", "c", "b", ""])
    assert read(cells, multi_label=True, label_map={"a": "x", "b": "y", "c": None}) == [["x", "y"], [], ["y"], []]
    assert read(cells, multi_label=True, one_vs_rest="c") == [["c"], ["c"], ["not c"], ["not c"]]


def test_a_column_for_each_tag_is_read_again_by_the_settings_that_were_found():
    path = write_csv("tags.csv", COLUMNS)
    source = read_source(path, {"multi_label": True})
    assert (sets(source.examples), read(path, **source.reader)) == (SETS, SETS)
    assert read(path, multi_label=True, label="billing, login") == [["billing"], ["billing"], [], ["login"]]
    assert sets(read_similar(table(["login;billing", ""]), source.reader, TAGS).examples) == [["billing", "login"], []]
    frame = [dict(zip(COLUMNS[0], row, strict=True)) for row in COLUMNS[1:]]
    for settings in ({"multi_label": True}, source.reader):
        store_table(frame, AutoReader(**settings), Path("kept.jsonl"))
        assert read("kept.jsonl", **settings) == SETS
    # In a held-out file, only the tags of training count.
    assert read([row | {"vip": 1} for row in frame], TAGS) == SETS


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (
            [{"text": f"t{n}", "a": n % 2, "b": 2 if n == 7 else 1} for n in range(20)],
            {"multi_label": True},
            'row 8: "b"',
        ),
        (table([[0, 1, 1], [1, 0, 0]]), {}, "3 zeros and ones"),
        (table(["a", "b", "a|b"]), {}, "several labels a row.*multi_label"),
        ([{"text": "t", "label": ["a", "b"], "rewrite": "u"}], {}, "rewrite needs one"),
    ],
)
def test_what_cannot_be_read_as_tags_is_refused(data, settings, message):
    with pytest.raises(CadconError, match=message):
        read(data, **settings)


def test_in_answers_a_blank_is_skipped_and_none_is_no_tag():
    path = write_csv("asked.csv", [["text", "label"], ["a", "Login, billing"], ["b", ""], ["c", "none"], ["d", "[]"]])
    assert sets(read_target(path, {}, TAGS, guess_labels=False)) == [["billing", "login"], None, [], []]
    assert sets(read_target(write_csv("marks.csv", COLUMNS), {}, TAGS, False)) == [*SETS[:2], None, SETS[3]]


def test_annotators_vote_on_each_tag():
    def task(text, *answers):
        results = [[{"from_name": "topic", "value": {"choices": each}}] if each else [] for each in answers]
        return {"data": {"text": text}, "annotations": [{"result": each} for each in results]}

    tasks = [
        task("a", ["x", "y"], ["x", "z"], ["x", "y", "w"]),
        task("b", []),
        task("tie", ["x"], ["x", "y"]),
        task("d"),
    ]
    assert read(tasks) == [["x", "y"], []]


@given(st.lists(st.frozensets(st.sampled_from("abcdef"), max_size=3), min_size=12, max_size=60), st.integers(0, 9))
def test_a_split_leaves_training_every_tag(targets, seed):
    examples = [Example(str(n), id=str(n), target=each) for n, each in enumerate([{"a", "b"}, *targets])]
    train, validation = split_by_group(examples, 0.2, seed)
    assert (labels_of(train), has_tags(train)) == (labels_of(examples), True)
    assert 1 <= len(validation) <= round(0.2 * len(examples))
