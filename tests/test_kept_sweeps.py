import csv
import io
import json
from importlib import import_module
from pathlib import Path

import pytest

from cadcon_plugin import Report, sweep
from tests.support import ROOT, review_rows, write_csv


@pytest.fixture(autouse=True)
def _benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")


def test_the_tables_of_results_are_those_of_the_kept_runs():
    from comparisons import PAGE, with_current_tables

    page = PAGE.read_text(encoding="utf-8")
    assert with_current_tables(page) == page


@pytest.mark.parametrize("benchmark", ["harden", "editor"])
def test_a_benchmark_s_table_is_that_of_the_kept_runs(benchmark):
    from comparisons import PAGE

    assert f"\n\n{import_module(benchmark).table()}\n\n" in PAGE.read_text(encoding="utf-8")


def test_the_tables_of_statements_are_those_of_the_kept_runs():
    from comparisons import PAGE
    from semeval import kept_tables

    page = PAGE.read_text(encoding="utf-8")
    assert [page.count(f"\n\n{table}\n\n") for table in kept_tables()] == [1, 1]


def test_the_tables_of_speed_are_those_of_the_kept_timings():
    from speed import KEPT, read
    from speed_tables import tables

    page = (ROOT / "docs" / "speed.md").read_text(encoding="utf-8")
    assert [page.count(f"\n\n{table}\n\n") for table in tables(read(KEPT)).values()] == [1] * 4


def test_a_kept_sweep_quotes_no_data_gives_the_same_report_and_can_go_on(tiny):
    from kept_sweeps import cells, keep, restore

    rows = review_rows(64)
    base = {
        "train_data_path": write_csv("train.csv", rows[:25]),
        "test_sets": {"test": {"path": write_csv("test.csv", [rows[0], *rows[25:]])}},
        "model": {"type": "classifier", "backbone": tiny("bert")},
        "trainer": {"epochs": 6, "batch_size": 4, "learning_rate": 3e-3},
    }
    methods = [{"name": "rewrites"}, {"name": "plain", "overrides": {"use_counterfactuals": False}}]
    config = {"base": base, "methods": methods, "seeds": [1, 2], "workers": 0, "keep_models": False, "shortcuts": 0}
    sweep(config, "whole")
    report = list(csv.DictReader(io.StringIO(Report("whole").render("csv"))))
    assert any(row["low"] != row["high"] for row in report)

    sweep(config | {"seeds": [1]}, "half")
    kept = Path("kept.jsonl")
    keep(Path("half"), kept)
    restore(kept, Path("rest"))
    sweep(config, "rest")
    assert not Path("rest/plain/seed-1/predictions").exists()
    keep(Path("rest"), kept)

    assert list(cells(kept).values()) == report
    assert json.dumps(rows[30][0]) not in kept.read_text()
    with pytest.raises(SystemExit, match="Name the folder"):
        keep(kept, kept)
    with pytest.raises(SystemExit, match="exists already"):
        restore(kept, Path("rest"))
    with pytest.raises(SystemExit, match="No sweep is kept"):
        restore(Path("missing.jsonl"), Path("new"))
