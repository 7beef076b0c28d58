import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from cadcon_plugin.reports.report import Report
from cadcon_plugin.storage.files import read_json, write_json
from tests.reports.made_up_runs import write_manifest, write_method, write_run

HOSTILE = "=1+1 <b>x</b> | *a* _b_ [c](d) `e` &amp; \\input{f} 5% $g$ #h ~i^ \x1b[31m\nj"


def cells(*folders, **options):
    rows = csv.DictReader(io.StringIO(Report(folders or "runs", **options).render("csv")))
    return {(row["method"], row["column"]): row for row in rows}


def numbers(row, *names):
    return pytest.approx([float(row[name]) for name in names])


def test_means_spreads_and_differences_match_those_worked_out_by_hand():
    write_method("a", *({"t": t, "ood1": "1100", "ood2": "10"} for t in ("1111/1000", "1110/1001")))
    write_method("b", *({"t": "1111/1110", "ood1": ood, "ood2": "11"} for ood in ("1110", "1111")))
    table = cells()
    assert [column for method, column in table if method == "a"] == [
        *("t original", "t counterfactual", "t pair", "ood1", "ood2", "out-of-domain mean", "overall mean")
    ]
    assert numbers(table["a", "t original"], "mean", "std", "seed_1", "seed_2") == [0.875, 0.25 / 2**0.5, 1, 0.75]
    assert numbers(table["a", "t counterfactual"], "mean") == [0.375]
    assert numbers(table["a", "t pair"], "mean", "std") == [0.25, 0]
    assert numbers(table["b", "out-of-domain mean"], "mean", "difference") == [0.9375, 0.4375]
    assert numbers(table["a", "overall mean"], "mean") == [(0.875 + 0.375 + 0.5 + 0.5) / 4]
    assert numbers(cells(baseline="b")["a", "ood2"], "difference") == [-0.5]
    assert "87.5 ± 17.7" in Report("runs").render()


def test_a_set_that_was_trained_on_is_marked_and_left_out_of_the_means():
    write_method("a", {"t": "1100/1000", "train": "1111/0000"}, seen={"train": 4, "t": 1})
    write_method("b", {"t": "1100/1110", "train": "1111/1111"}, seen={"train": 8})
    table = cells()
    marked = {key for key, row in table.items() if row["trained_on"] == "True"}
    both = {(method, f"train {part}") for method in "ab" for part in ("original", "pair")}
    assert marked == both | {("b", "train counterfactual")}
    assert numbers(table["a", "counterfactual mean"], "mean") == [0.125]
    # The difference is over the one column that neither trained on, and so is not 0.75 - 0.125.
    assert numbers(table["b", "counterfactual mean"], "mean", "difference") == [0.75, 0.5]
    assert table["b", "train counterfactual"]["difference"] == ""
    text = Report("runs").render(width=300)
    assert all(part in text for part in ("100.0†", "75.0‡", "1 of 4 in t original"))


def test_configs_and_metrics_are_enough_for_the_table_and_no_torch_is_loaded():
    write_method("a", {"t": "1100"})
    write_method("b", {"t": "1110"})
    for folder in Path("runs").glob("*/*"):
        shutil.rmtree(folder / "predictions")
        (folder / "log.jsonl").unlink()
    code = "from cadcon_plugin import cli; import sys; sys.exit(cli.run(cli.cadcon) or 'torch' in sys.modules)"
    command = [sys.executable, "-c", code, "report", "runs", "--output", "page.md"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "+25.0\n" in out
    assert "Intervals need predictions" in out
    assert "Intervals need predictions" in Path("page.md").read_text()


def test_an_unfinished_sweep_shows_its_best_setting_so_far_and_what_is_missing():
    write_manifest({"plain": ["plain"], "m": ["m/x", "m/y", "m/z"], "late": ["late"]}, seeds=(1, 2))
    write_method("plain", {"t": "1100"}, {"t": "1100"})
    write_method("m/x", {"t": "1111"})
    write_method("m/y", {"t": "1000"})
    path = Path("runs/m/y/seed-1/metrics.json")
    write_json(path, read_json(path) | {"validation": {"accuracy": 0.6}})
    write_json(Path("runs/m/z/seed-1/failure.json"), {"error": "the loss is NaN"})
    assert (cells()["m", "t"]["setting"], cells()["m", "t"]["mean"]) == ("at=m/y", "0.25")
    text = Report("runs").render()
    assert all(part in text for part in ("m/z/seed-1 failed: the loss is NaN", "m/y/seed-2", "late/seed-1", "0.6000"))


def test_loose_runs_are_grouped_by_config_and_a_repeated_seed_is_kept_apart():
    for name, seed in [("plain-1", 1), ("plain-2", 2), ("plain-again", 2)]:
        write_run(f"runs/{name}", {"t": "10"}, seed)
    assert {key[0]: row["runs"] for key, row in cells().items()} == {"plain": "2", "plain-again": "1"}
    assert list(cells("runs/plain-1", "runs/plain-1")) == [("plain-1", "t")]


def test_methods_of_one_name_in_two_sweeps_are_told_apart():
    for folder in ("one", "two"):
        write_manifest({"m": ["m"]}, folder=folder)
        write_run(f"{folder}/m/seed-1", {"t": "10"})
    assert [(key[0], row["baseline"]) for key, row in cells("one", "two").items()] == [
        ("one/m", "one/m"),
        ("two/m", "one/m"),
    ]


def test_runs_tested_on_other_rows_get_a_note_and_no_interval():
    write_method("a", {"t": "1100"})
    write_method("b", {"t": "1110"}, text="another")
    assert cells()["b", "t"]["low"] == ""
    assert "not all tested on the same rows of t" in Report("runs").render()


def test_a_wide_table_is_continued_and_not_cut():
    for name in "ab":
        write_method(name, *[{f"ood{number}": "1110" for number in range(12)}] * 2)
    text = Report("runs").render(width=60)
    assert max(map(len, text.splitlines())) <= 60
    assert text.count("75.0 ± 0.0") == 2 * 13


def test_a_users_text_stays_text_in_every_format():
    write_manifest({"a": ["a"], HOSTILE: ["b"]})
    write_method("a", {"t": "1100"})
    write_method("b", {"t": "1110"})
    report, visible = Report("runs"), HOSTILE.replace("\x1b", r"\x1b").replace("\n", " ")
    assert visible in report.render("text")
    assert list(cells())[1][0] == "'" + visible
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(report.render("markdown"))
    inline = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert inline.count([("text", visible)]) == 2
    assert r"{[}c{]}(d) `e` \&amp; \textbackslash{}input\{f\} 5\% \$g\$ \#h \textasciitilde{}i" in report.render(
        "latex"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere is not a folder"),
        (["runs/plain/seed-1/predictions"], "has no finished run"),
        (["runs", "--baseline", "plane"], 'Did you mean "plain"'),
        (["runs", "--metric", "macro-f1"], 'Did you mean "macro_f1"'),
        (["runs", "--output", "runs/sweep.json"], "the ending gives the format"),
    ],
)
def test_a_mistake_is_named(cadcon, arguments, message):
    write_method("plain", {"t": "10"})
    result = cadcon("report", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(("rows", "verdict"), [(29, False), (30, True)])
def test_a_few_texts_earn_no_verdict(rows, verdict):
    write_method("a", {"t": "0" * rows})
    write_method("b", {"t": "1" * rows})
    markdown = Report("runs").render("markdown")
    assert f"Texts: {rows} in t." in markdown
    assert ("**+100.0**" in markdown, "too few to judge by" in markdown) == (verdict, not verdict)
