import csv
import io
import json
from pathlib import Path

import pytest

from cadcon_plugin.reports.sweep_folder import best_on_validation
from cadcon_plugin.storage.files import read_json, write_json


def finished():
    """When each run ended, by its name."""
    files = Path("out").rglob("metrics.json")
    return {file.parent.relative_to("out").as_posix(): file.stat().st_mtime_ns for file in files}


def test_only_the_best_setting_gets_the_other_seeds_and_a_second_start_trains_nothing(cadcon, sweep_file):
    method = {"name": "m", "grid": {"trainer.learning_rate": [1e-9, 3e-3]}}
    options = ["-s", "out", "-o", "trainer.validation_metric=loss", "-o", "trainer.epochs=4"]
    file = sweep_file(methods=[method], keep_models=False)
    assert cadcon("sweep", file, *options).status == 0
    before = finished()
    slow, fast = "m/learning_rate=1e-09", "m/learning_rate=0.003"
    assert set(before) == {f"{slow}/seed-1", f"{fast}/seed-1", f"{fast}/seed-2"}
    assert read_json(Path("out/sweep.json"))["methods"][0]["chosen"] == fast
    assert read_json(Path("out", fast, "seed-2/config.json"))["seed"] == 2
    assert not list(Path("out").rglob("*.safetensors"))

    again = cadcon("sweep", file, *options)
    assert (again.status, finished()) == (0, before)
    assert "of which 3 are done" in again.err


@pytest.mark.parametrize(("metric", "best"), [("accuracy", 2), ("loss", 0)])
def test_the_choice_is_made_on_validation_data(metric, best):
    trials = [Path(str(number)) for number in range(4)]
    for trial, (accuracy, loss, test) in zip(trials, [(0.7, 0.1, 0.5), (0.9, 0.4, 1), (0.9, 0.3, 0)], strict=False):
        scores = {"validation": {"accuracy": accuracy, "loss": loss}, "test": {"test": {"accuracy": test}}}
        write_json(trial / "metrics.json", scores | {"validation_metric": metric})
    assert best_on_validation(trials) == best
    assert best_on_validation(trials[3:]) is None


def test_a_failed_run_leaves_the_others_going_and_can_be_mended(cadcon, sweep_file):
    def methods(rate):
        return [{"name": "wild", "overrides": {"trainer.learning_rate": rate}}, {"name": "plain"}]

    result = cadcon("sweep", sweep_file(methods=methods(1e30), seeds=[1]), "-s", "out")
    assert result.status == 2
    assert "1 run failed, and 1 finished" in result.err
    assert "NaN" in read_json(Path("out/wild/seed-1/failure.json"))["error"]
    before = finished()
    assert list(before) == ["plain/seed-1"]

    assert cadcon("sweep", sweep_file(methods=methods(1e-4), seeds=[1]), "-s", "out").status == 0
    assert finished().items() > before.items()
    assert not Path("out/wild/seed-1/failure.json").exists()


def test_a_changed_run_is_refused_and_force_replaces_only_that(cadcon, sweep_file, config):
    def start(batch_size, *flags):
        methods = [{"name": "a", "overrides": {"trainer.batch_size": batch_size}}, {"name": "b"}]
        return cadcon("sweep", sweep_file(methods=methods, seeds=[1]), "-s", "out", *flags)

    start(16)
    before = finished()
    refused = start(32)
    assert (refused.status, finished()) == (2, before)
    assert "trainer.batch_size was 16 and is now 32" in refused.err
    assert start(32, "--force").status == 0
    assert [name for name, time in finished().items() if time != before[name]] == ["a/seed-1"]

    with open(config["train_data_path"], "a") as file:
        file.write("a good one,positive,a bad one\n")
    assert "the train data changed" in start(32).err


def test_a_dry_run_reads_the_data_and_writes_nothing(cadcon, sweep_file):
    assert cadcon("sweep", sweep_file(), "--dry-run").out.endswith("2 runs\n")
    result = cadcon("sweep", sweep_file(methods=[{"name": "t", "wrap": {"type": "triplet"}}]), "--dry-run")
    assert result.status == 2
    assert 'method "t": The training set has no positive' in result.err
    assert not Path("runs").exists()


def test_a_file_of_the_users_is_not_taken_for_the_manifest(cadcon, sweep_file):
    Path("sweep.json").write_text(json.dumps({"methods": []}))
    assert "was not written by" in cadcon("sweep", sweep_file(), "-s", ".").err
    assert read_json(Path("sweep.json")) == {"methods": []}


def test_the_report_names_what_was_left_out_and_shows_the_published_figures(cadcon, sweep_file):
    methods = [
        {"name": "costly", "config": "missing.jsonnet", "left_out": "it needs a key."},
        {"name": "plain", "published": {"test original": 0.934}},
    ]
    result = cadcon("sweep", sweep_file(methods=methods, seeds=[1]), "-s", "out")
    assert (result.status, set(finished())) == (0, {"plain/seed-1"})
    assert "Left out costly: it needs a key." in result.err

    ours = read_json(Path("out/plain/seed-1/metrics.json"))["test"]["test"]["accuracy"]
    report = cadcon("report", "out").out
    assert f"{100 * ours:.1f} (93.4)" in report
    assert "Left out costly: it needs a key." in report
    assert "(93.4)" in cadcon("report", "out", "--format", "html").out
    assert "(93.4)" not in cadcon("report", "out", "--metric", "macro_f1").out
    rows = csv.DictReader(io.StringIO(cadcon("report", "out", "--format", "csv").out))
    assert {row["column"]: row["published"] for row in rows if row["published"]} == {"test original": "0.934"}
