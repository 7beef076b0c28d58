import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from cadcon_plugin import CadconError, Example, Variant
from cadcon_plugin.data.example import as_example, fingerprint
from cadcon_plugin.data.labels import align_labels, labels_of
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.sources import read_similar
from cadcon_plugin.readers.spans import SpanReader
from cadcon_plugin.readers.storing import store_table
from cadcon_plugin.readers.unlabelled import as_examples
from cadcon_plugin.storage.files import digest
from tests.support import json_lines, write_csv


@pytest.mark.parametrize("kind", [Example, Variant])
def test_label_and_target_follow_each_other(kind):
    one, soft, both = kind("t", label="a"), kind("t", target={"a": 0.25, "b": 0.75}), kind("t", target=["a", "b"])
    assert (one.target, soft.label, both.label, both.target) == ({"a"}, "b", None, {"a", "b"})
    assert one == kind("t", target={"a": 1, "b": 0}) == replace(soft, label="a") == replace(both, label="a")
    assert replace(one, target=soft.target) == replace(soft, label="b") == pickle.loads(pickle.dumps(soft)) == soft
    assert replace(one, label=None) == replace(soft, target=None) == kind("t")
    assert len({one, soft, both}) == 3


@pytest.mark.parametrize("given", [{"target": {"a": 0.5}}, {"target": {"a": 2, "b": -1}}, {"weight": -1}])
def test_an_impossible_target_or_weight_is_refused(given):
    with pytest.raises(ValueError, match="0 or more"):
        Example("t", **given)


def test_a_fingerprint_changes_only_for_more_than_a_label():
    plain = Example("t", id="1", label="a")
    assert fingerprint([plain]) == digest([digest(None, ["1", "t", None, "a", {}])])
    others = [replace(plain, weight=2), *(replace(plain, target={"a": p, "b": 1 - p}) for p in (0.6, 0.7))]
    assert len({fingerprint([each]) for each in [plain, *others]}) == 4


def test_targets_outlast_reading_and_respelling():
    rewrite = Variant("u", target={"A", "c"}, weight=3)
    [read] = read_examples(AutoReader(), [Example("t", target={"a": 0.25, "A": 0.25, "B": 0.5}, variants=(rewrite,))])
    [aligned] = align_labels([read], ["a", "b", "c"])
    assert (aligned.target, labels_of([aligned])) == ({"a": 0.5, "b": 0.5}, ["a", "b", "c"])
    assert as_example(aligned.variants[0]) == Example("u", id="1/1", target={"a", "c"}, weight=3)


def test_weights_come_only_from_a_named_column(cadcon):
    write_csv("a.csv", [["words", "label", "weight"], ["a", "x", "0,5"], ["b", "y", "0"], ["c", "y", "2"]])
    reader = AutoReader(text="words", weight="weight")
    assert [(each.id, each.weight) for each in reader.read("a.csv")] == [("1", 0.5), ("3", 2)]
    assert [each.weight for each in AutoReader(text="words").read("a.csv")] == [1, 1, 1]
    assert reader.to_config()["weight"] == "weight"
    assert cadcon("inspect", "a.csv", "--text", "words", "--weight", "weight").json["rows"] == 2

    write_csv("b.csv", [["words", "label"], ["d", "x"], ["e", "y"]])
    assert len(reader.for_evaluation().read("b.csv")) == 2
    assert read_similar("b.csv", {"text": "words", "weight": "weight"}, ["x", "y"]).reader["text"] == "words"


@pytest.mark.parametrize("weight", ["", "-1", "heavy", "1,000", float("inf"), None])
def test_a_bad_weight_is_named_with_its_row(weight):
    with pytest.raises(CadconError, match="row 2: the weight"):
        AutoReader(weight="w").read({"text": ["a", "b"], "label": ["x", "y"], "w": [1, weight]})


def test_a_row_with_no_id_never_takes_another_rows():
    given = ["2", "", "3", "1", ""]
    table = {"id": given, "text": list("abcde"), "label": list("xyxyx"), "spans": [{}] * 5}
    examples = [Example("a", id=each, label="x") for each in given]
    for read in (AutoReader().read(table), SpanReader().read(table), read_examples(AutoReader(), examples)):
        assert [each.id for each in read] == ["2", "row-2", "3", "1", "5"]
    assert [each.id for each in as_examples(examples)] == ["2", "row-2", "3", "1", "5"]


@pytest.mark.parametrize(
    ("reader", "record", "stored"),
    [
        (SpanReader(), {"text": "a", "spans": {}, "email": "e"}, {"text": "a", "spans": {}}),
        (AutoReader(text="d.a"), {"d": {"a": "t", "email": "e"}, "label": 1}, {"d.a": "t", "label": 1}),
    ],
)
def test_a_stored_table_has_only_what_its_reader_uses(reader, record, stored):
    store_table([record], reader, Path("a.jsonl"))
    assert json_lines(Path("a.jsonl")) == [stored]
    assert reader.read("a.jsonl") == reader.read([record])
