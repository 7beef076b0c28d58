"""How much to train, within the time that the user has."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.planning.backbones import shipped_backbones
from cadcon_plugin.workflows.planning.plan import Schedule, TrainingPlan, duration, is_lopsided, make_plan
from cadcon_plugin.workflows.planning.recipes import PLAIN, Recipe

TOO_SLOW = "it would not have ended within --minutes"
_FEWEST_ROWS = 100
# A random head takes up most of a short run. The gain has been measured only on small files, and with MiniLM.
_MOST_ROWS_TO_FIT_HEAD = 2000
# Starting up, the audit's statistics, saving and the report; and the texts that the audit and the report run.
_FIXED_SECONDS = 12
_AUDITED_TEXTS = 2000
_RELIANCE_TEXTS = 1000
# Work starts only if this many times its expected time is left.
_MARGIN = 1.15


def validation_fraction(rows: int, minutes: float | None = None) -> float:
    """A choice needs a few hundred rows, and gains little from more than 2,000. Scoring them takes from `minutes`."""
    most = min(2000, max(200, 100 * minutes)) if minutes else 2000
    return min(0.2 if rows < 2500 else 0.1, most / rows)


def choose_settings(
    train: Sequence[Example],
    held_out: int,
    scored: int,
    work: Callable[[int], float],
    backbone: str | None,
    epochs: int | None,
    device: str,
    seconds: float | None,
    schedule: Schedule,
) -> tuple[dict[str, Any], float | None]:
    """A config's model, trainer and sample, and the seconds that all the work will take, where that can be told.

    `scored` is the number of further texts that the baseline could read in the time that the tests and the target take.
    `work` gives the candidates' cost in plain epochs, from the baseline's number of them.
    To keep within `seconds`, it gives up rows, since a pass over new ones is worth more than another over the same.
    """
    plan = make_plan(train, PLAIN, backbone, None, epochs or schedule.epochs(len(train)), device, smallest=True)

    def total(plan: TrainingPlan) -> float:
        read = min(plan.originals, _AUDITED_TEXTS) + min(4 * held_out, _RELIANCE_TEXTS) + scored + 8 * held_out
        candidates = replace(PLAIN, epochs_of_work=work(plan.epochs))
        return _FIXED_SECONDS + plan.seconds(PLAIN, held_out) + plan.seconds(candidates, held_out, read)

    wanted = plan
    while seconds and plan.speed and total(plan) > seconds / _MARGIN:
        if plan.epochs > 1 and not epochs and (plan.epochs > 2 or plan.originals > 1000):
            plan = replace(plan, epochs=plan.epochs - 1)
        elif plan.originals > _FEWEST_ROWS:
            plan = replace(plan, originals=max(_FEWEST_ROWS, int(0.9 * plan.originals)))
        else:
            messages.warn(f"Even the least training may take {total(plan) / 60:.1f} minutes, and overrun --minutes.")
            break
    if (plan.epochs, plan.originals) != (wanted.epochs, wanted.originals):
        messages.warn(
            f"To keep within --minutes, each model gets {counted(plan.epochs, 'epoch')} on {plan.originals:,} of the "
            f"{len(train):,} training rows. All of the work would take {duration(total(wanted))}."
        )
    trainer = baseline_trainer(plan, train, schedule, device)
    sample = plan.originals if plan.originals < len(train) else None
    return {"model": plan.classifier(), "trainer": trainer, "train_sample": sample}, total(plan) if plan.speed else None


def baseline_trainer(plan: TrainingPlan, train: Sequence[Example], schedule: Schedule, device: str) -> dict[str, Any]:
    metric = "macro_f1" if is_lopsided(train) and not count_rewrites(train) else None
    rate = schedule.rate_factor * plan.backbone.learning_rate
    trainer = plan.trainer(metric) | {"learning_rate": rate, "device": device, "calibrate": True}
    if plan.backbone == shipped_backbones()["minilm"] and plan.originals <= _MOST_ROWS_TO_FIT_HEAD:
        trainer["fit_head"] = True
    return trainer


class Clock:
    def __init__(self, minutes: float | None) -> None:
        self.started = time.monotonic()
        self.limit = minutes and 60 * minutes
        self.expected: float | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float | None:
        return self.limit and max(1.0, self.limit - self.elapsed)

    @property
    def expected_left(self) -> float | None:
        return self.expected and max(1.0, self.expected - self.elapsed)

    def has_time_for(self, recipe: Recipe, baseline: Run, data: Datasets) -> bool:
        """At the speed that the baseline trained at, with room to score the model afterwards."""
        if self.left is None:
            return True
        model, trainer = baseline.config["model"], baseline.config["trainer"]
        plan = make_plan(
            data.train, PLAIN, model["backbone"], model["max_length"], trainer["epochs"], trainer["device"]
        )
        plan = plan.timed_by(baseline.metrics["train_seconds"])
        needed = plan.seconds(recipe, 0, 8 * len(data.validation)) + plan.probe_seconds(recipe) + _FIXED_SECONDS / 3
        return _MARGIN * needed <= self.left
