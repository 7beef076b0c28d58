"""The time that harden announces and keeps to, and the order in which it trains."""

import re
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from cadcon_plugin import Candidate, Recipe
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.storage.run_files import read_config
from cadcon_plugin.training import deadline
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.loop import TrainingLoop
from cadcon_plugin.workflows.hardening import members
from cadcon_plugin.workflows.planning.backbones import find_backbone
from cadcon_plugin.workflows.planning.budget import TOO_SLOW, Clock, Forecast
from cadcon_plugin.workflows.planning.hardware import Hardware
from cadcon_plugin.workflows.planning.plan import TrainingPlan
from cadcon_plugin.workflows.planning.recipes import PLAIN
from tests.planted import reviews, tagged
from tests.workflows.hardened import summary, table

PLAN = TrainingPlan(Hardware("cpu", ""), find_backbone("minilm"), 32, 2, 3000, 0, np.array([20]))
# A text takes 10 ms to train on, and so 3 ms to read.
FORECAST = Forecast(PLAN, 0.01, held_out=100, read=1000)
# Twelve layers for six: (11 × 4,608 + 768) / (5 × 4,608 + 768) times the multiplications.
DEEPER = {"backbone": "minilm_multilingual"}
RATIO = 51_456 / 23_808


@pytest.mark.parametrize(
    ("changes", "seconds"),
    [
        ({}, 60 + 0.6 + 3),
        ({"copies": 1}, 120 + 0.6 + 3),
        ({"trainer": {"epochs": 1, "fit_head": True}}, 30 + 6 + 0.3 + 3),
        ({"model": {"tuned_layers": 3}}, 18 + 21 + 0.6 + 3),
        ({"model": {"hypothesis": "one two"}}, 63.6 * 24 / 20),
        ({"model": DEEPER | {"type": "linear_probe"}, "trainer": {"epochs": 0}}, (9 + 0.3 + 3) * RATIO),
    ],
)
def test_a_recipe_s_time_follows_from_its_settings(changes, seconds):
    assert FORECAST.seconds([replace(PLAIN, **changes)]) == pytest.approx(seconds + 3 + 6)


def test_the_baseline_s_own_time_corrects_the_rate():
    assert FORECAST.timed_by(120).seconds_a_text == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("minutes", "keeps_epochs", "expected"), [(None, False, (2, 3000)), (1, False, (1, 3000)), (1, True, (2, 1968))]
)
def test_a_budget_gives_up_epochs_and_then_rows(minutes, keeps_epochs, expected, capsys):
    """A minute allows 52.2 seconds of work, of which 12.6 are not training."""
    plan = FORECAST.within(Clock(minutes), [], keeps_epochs).plan
    assert (plan.epochs, plan.originals) == expected
    assert ("To keep within --minutes" in capsys.readouterr().err) is bool(minutes)


def test_no_time_is_kept_for_a_candidate_that_no_cut_would_make_fit(capsys):
    assert FORECAST.within(Clock(2), [replace(PLAIN, preparing_seconds=200)], False).plan == PLAN
    assert not capsys.readouterr().err


def test_the_rate_is_that_of_the_originals_alone(config, monkeypatch):
    sizes, step = set(), TrainingLoop._step
    monkeypatch.setattr(TrainingLoop, "_step", lambda *args: sizes.add(len(args[1][0].texts)) or step(*args))
    train = load_datasets(Experiment.from_config(config)).train
    assert (count_rewrites(train) > 0, members.seconds_a_text(config, train) > 0) == (True, True)
    assert sizes == {config["trainer"]["batch_size"]}


def test_a_fresh_start_that_is_stopped_before_its_baseline_goes_on_afresh(command, monkeypatch):
    def stop(_):
        raise KeyboardInterrupt

    file, flags = table("a.csv", reviews(60, tagged)), ["-o", "candidates=['linear_probe']"]
    command(file, "--epochs", "1", *flags)
    with monkeypatch.context() as patch:
        patch.setattr(members.Members, "_train_baseline", stop)
        assert command(file, "--force", "--epochs", "2", *flags).status
    result = command(file, "--recover")
    assert (result.status, read_config(Path("out/baseline"))["trainer"]["epochs"]) == (0, 2), result.err


def test_a_cut_reaches_every_member_and_stays_in_the_next_round(command, monkeypatch):
    monkeypatch.setattr(members, "seconds_a_text", lambda *_: 0.5)
    for flags in ([], ["--ask", "1", "--target", table("new.csv", reviews(5, tagged, seed=9), ["text"])]):
        result = command(table("a.csv", reviews(400, tagged)), "--minutes", "10", *flags)
        assert ("To keep within --minutes" in result.err) is (not flags), result.err
        trained = [each for each in summary()["candidates"] if "path" in each and each["name"] != "probe"]
        assert [read_config(Path(each["path"]))["trainer"]["epochs"] for each in trained] == [2, 2]


def test_the_first_model_is_usable_before_any_fine_tuning(command, cadcon):
    result = command(table("a.csv", reviews(100, tagged)), "--epochs", "1")
    ready = re.search(r"A first model is ready.*: cadcon (.*) FILE", result.err)
    assert result.err.index("The rest should take") < ready.start() < result.err.index("The baseline.")
    assert len(cadcon(*shlex.split(ready[1]), "a.csv").out.splitlines()) == 100
    assert cadcon("drift", "out", "a.csv").status == 0, "a blend with no target texts has a record of its texts too"


def test_a_candidate_that_is_slower_than_its_settings_show_is_stopped(command, monkeypatch):
    @Candidate.register("test_slow", override=True)
    class Slow(Candidate):
        def propose(self, context):
            assert context.baseline.metrics["best_epoch"] == 1
            return Recipe("slow", "Each step takes five minutes.")

    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=iter(range(0, 10**6, 300)).__next__))
    command(table("a.csv", reviews(100, tagged)), "--minutes", "10", "--epochs", "1", "-o", "candidates=['test_slow']")
    assert [each.get("why_not") for each in summary()["candidates"]] == [None, TOO_SLOW]
    assert len(Path("out/candidates/slow/log.jsonl").read_text().splitlines()) == 1
