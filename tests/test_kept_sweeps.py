import csv
import io
import json
from pathlib import Path

import pytest

from benchmarks.commit import current_commit
from benchmarks.methods import comparisons
from benchmarks.methods.kept import cells, keep, restore
from benchmarks.rewrites import editor
from benchmarks.speed import laptop, laptop_rows
from benchmarks.statements import cross_validation
from cadcon_plugin import Example, Report, sweep
from tests.support import review_rows, write_csv


def test_the_paper_s_figure_stands_beside_ours_where_it_has_one():
    # The paper has the rewrites alone only among its ablations, and no recommended recipe.
    assert comparisons.cell("paper_table1", "cadcon", "OOD (paper)").endswith(" (92.5)")
    assert comparisons.cell("paper_table1", "gpt_cad", "OOD (paper)").endswith(" (89.6)")
    assert "(" not in comparisons.cell("paper_table1", "recommended", "OOD (paper)")


def test_cross_validation_scores_each_row_once_and_never_a_text_that_it_trained_on():
    examples = [Example(f"text {at % 30}", id=str(at), label="other" if at % 5 else "if") for at in range(40)]
    parts = cross_validation.folds(examples)
    assert sorted(int(each.id) for _, scored in parts for each in scored) == list(range(40))
    for train, scored in parts:
        assert {each.text for each in train}.isdisjoint(each.text for each in scored)
        assert {each.label for each in scored} == {"if", "other"}


def test_cross_validation_pools_the_counts_of_its_folds():
    # 3 is a hit, 2 a miss and 1 a false alarm. Pooled, the first has 2·80 / (2·80 + 40 + 20).
    first = ["3" * 20 + "2" * 20 + "1" * 20, "3" * 60 + "2" * 20 + "0" * 20]
    perfect = ["3" * 40 + "0" * 20, "3" * 80 + "0" * 20]
    runs = {"first": {"folds": first}, "same": {"folds": first}, "perfect": {"folds": perfect}}
    rows = cross_validation.table(runs).splitlines()[2:]
    assert rows[:2] == ["| first | 50.0 and 85.7 | 72.7 |  |", "| same | 50.0 and 85.7 | 72.7 | +0.0 [+0.0, +0.0] |"]
    assert rows[2].startswith("| perfect | 100.0 and 100.0 | 100.0 | +27.3 [+2")


def test_a_laptop_ratio_is_of_two_turns_in_one_round_beside_what_harden_announced():
    said = laptop_rows.announcement(
        "To download: nothing.\nThe rest should take about 1.5 minutes. If it is stopped, go on."
    )
    rounds = [{"seconds": own, "against": other, "announced": said} for own, other in ((60, 30), (90, 20), (80, 10))]
    assert laptop.ratio(rounds) == "4.50× (2.00–8.00): 80 s against 20 s; announced about 1.5 minutes"


def test_the_editor_s_table_has_blanks_where_it_kept_nothing():
    assert editor.shares({"texts": 120, "kept": 0, "overlap": None}) == ["0", "", "", "", ""]


def test_a_kept_sweep_quotes_no_data_gives_the_same_report_and_can_go_on(tiny):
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
    kept.write_text(kept.read_text().replace(current_commit(), "earlier"))
    restore(kept, Path("rest"))
    sweep(config, "rest")
    assert not Path("rest/plain/seed-1/predictions").exists()
    keep(Path("rest"), kept)

    commits = {line["folder"]: line["commit"] for line in map(json.loads, kept.read_text().splitlines()[1:])}
    assert (commits["plain/seed-1"], commits["plain/seed-2"]) == ("earlier", current_commit())
    assert list(cells(kept).values()) == report
    assert json.dumps(rows[30][0]) not in kept.read_text()
    with pytest.raises(SystemExit, match="Name the folder"):
        keep(kept, kept)
    with pytest.raises(SystemExit, match="exists already"):
        restore(kept, Path("rest"))
    with pytest.raises(SystemExit, match="No sweep is kept"):
        restore(Path("missing.jsonl"), Path("new"))
