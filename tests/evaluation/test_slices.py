import json
from pathlib import Path

import pandas
import pytest

import cadcon_plugin
from cadcon_plugin import CadconError
from cadcon_plugin.evaluation.shares import share_interval
from cadcon_plugin.evaluation.slices import find_slices
from cadcon_plugin.storage import ownership
from tests.trained import trained_run

FRAME = pandas.DataFrame(
    [
        ("the film was good", "positive", "plain", "EU"),
        ("the film was awful", "negative", "plain", "NA"),
        ("", "negative", "plain", "EU"),
        ("the cast was good", "negative", "<b>irony</b>", "EU"),
        ("the story was good", "negative", "<b>irony</b>", "NA"),
        ("the story was awful", "negative", "mixed", ""),
        ("the score was awful", "positive", "mixed ", "EU"),
    ],
    columns=["text", "label", "kind", "Region"],
)


def test_wilsons_interval_by_hand():
    assert share_interval(0, 10) == pytest.approx([0, 3.8415 / 13.8415], abs=1e-4)
    assert share_interval(0, 0) is None


def test_slices_agree_with_a_groupby(cadcon, tiny):
    run = trained_run(tiny)
    FRAME.to_csv("rows.csv", index=False)
    scores = cadcon("evaluate", "run", "rows.csv", "--by", "kind", "region").json

    rows = FRAME[FRAME.text != ""].assign(kind=FRAME.kind.str.strip())
    rows["right"] = [each.label for each in run.predict(rows)] == rows.label
    for asked, column in (("kind", "kind"), ("region", "Region")):
        expected = rows.groupby(column).right.agg(["size", "mean"])
        assert {value: (each["n"], each["accuracy"]) for value, each in scores["slices"][asked].items()} == {
            value: (size, pytest.approx(mean)) for value, size, mean in expected.itertuples()
        }
    assert scores["worst_slice"] == {
        "column": "kind", "value": "<b>irony</b>", "n": 2, "accuracy": 0, "interval": share_interval(0, 2),
    }  # fmt: skip
    assert scores["slices"]["kind"]["<b>irony</b>"]["macro_f1"] is None
    assert scores["confusion"] == {
        "negative": {"negative": 2, "positive": 2},
        "positive": {"negative": 1, "positive": 1},
    }
    assert cadcon("evaluate", "--by", "kind", "--by", "region", "run", "rows.csv").json == scores
    assert cadcon("evaluate", "run", "-", "--by", "kind", "region", stdin=Path("rows.csv").read_bytes()).json == scores

    in_memory = run.evaluate(FRAME, by=["kind", "region"])
    assert json.loads(json.dumps(in_memory)) == scores
    assert in_memory.to_pandas().iloc[0].to_dict() == pytest.approx(
        {"column": "kind", "value": "<b>irony</b>", "n": 2, "accuracy": 0, "low": 0, "high": 0.6576}, abs=1e-4
    )
    assert "&lt;b&gt;irony" in in_memory._repr_html_()
    assert "0.0 [0.0, 65.8]" in cadcon("evaluate", "run", "rows.csv", "--by", "kind", "--table").out


def test_mistakes_are_named(cadcon, tiny):
    trained_run(tiny)
    FRAME.to_csv("rows.csv", index=False)
    assert 'Did you mean "kind"?' in cadcon("evaluate", "run", "rows.csv", "--by", "kinds").err
    assert "unexpected extra argument" in cadcon("evaluate", "run", "rows.csv", "kind").err
    with pytest.raises(CadconError, match="1,001 values"):
        find_slices({"id": [[str(number)] for number in range(1001)]})


def test_a_row_is_in_the_slice_of_each_of_its_tags(tiny):
    rows = [{"text": "good", "label": "positive", "tags": tags} for tags in (["a", "b", "a"], ["b"], [])]
    slices = trained_run(tiny).evaluate(rows, by="tags")["slices"]["tags"]
    assert {value: each["n"] for value, each in slices.items()} == {"": 1, "a": 1, "b": 2}


def test_saved_slices_show_in_the_report_and_go_with_the_run(cadcon, tiny):
    run = trained_run(tiny)
    FRAME.to_csv("rows.csv", index=False)
    for column in ("kind", "Region"):
        assert cadcon("evaluate", "run", "rows.csv", "--by", column, "--save").status == 0

    lines = cadcon_plugin.Report("run").render("markdown").partition("Accuracy by slice")[2].splitlines()
    assert lines[4] == r"| rows.csv | kind | \<b\>irony\</b\> | 2 | 0.0 [0.0, 65.8] |"
    assert "| rows.csv | Region | (empty) | 1 | 100.0 [20.7, 100.0] |" in lines
    ownership.keep_json(Path("run"), "metrics.json", run.metrics | {"test": {}})
    assert "Accuracy by slice" in cadcon("report", "run").out
    cadcon_plugin.train(run.config, "run", "trainer.epochs=0", force=True)
    assert not Path("run/slices.json").exists()
