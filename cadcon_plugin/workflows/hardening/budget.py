"""How much to train, and how long that will take."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.workflows.planning.backbones import shipped_backbones
from cadcon_plugin.workflows.planning.plan import BATCH_SIZE, TrainingPlan, duration, is_lopsided, make_plan
from cadcon_plugin.workflows.planning.recipes import PLAIN, Recipe

# Several models are trained, so each gets fewer steps than `init` would give it, at a higher rate.
_WANTED_STEPS = 240
_ONE_EPOCH_FROM = 8000
_RATE_FACTOR = 2
_FEWEST_ROWS = 100
# A random head takes up most of a short run. The gain has been measured only on small files, and with MiniLM.
_MOST_ROWS_TO_FIT_HEAD = 2000
# Starting up, the audit's statistics, saving and the report; and the texts that the audit and the report run.
_FIXED_SECONDS = 30
_AUDITED_TEXTS = 3500
_RELIANCE_TEXTS = 2000
LAST_LAYER_SHARE = 0.4
# A candidate starts only if this many times its expected time is left.
_MARGIN = 1.15


def validation_fraction(rows: int) -> float:
    """A choice needs a few hundred rows, and gains little from more than 2,000."""
    return 0.2 if rows < 2500 else min(0.1, 2000 / rows)


def choose_settings(
    train: Sequence[Example],
    held_out: int,
    tests: int,
    backbone: str | None,
    epochs: int | None,
    device: str,
    seconds: float | None,
) -> dict[str, Any]:
    """A config's model, trainer and sample, and the `expected_seconds` of all the work, where that can be told.

    To keep within `seconds`, it gives up rows, since a pass over new ones is worth more than another over the same.
    """
    plan = make_plan(train, PLAIN, backbone, None, epochs or _epochs(len(train)), device, seconds and seconds / 4)

    def total(plan: TrainingPlan) -> float:
        read = min(plan.originals, _AUDITED_TEXTS) + min(4 * held_out, _RELIANCE_TEXTS) + 2 * tests + 8 * held_out
        runs = 2 + LAST_LAYER_SHARE / plan.epochs + 3 * (plan.rewrites > 0)
        return _FIXED_SECONDS + runs * plan.seconds(PLAIN, held_out) + replace(plan, epochs=0).seconds(PLAIN, 0, read)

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
    metric = "macro_f1" if is_lopsided(train) and not count_rewrites(train) else None
    trainer = plan.trainer(metric) | {"learning_rate": _RATE_FACTOR * plan.backbone.learning_rate, "device": device}
    if plan.backbone == shipped_backbones()["minilm"] and plan.originals <= _MOST_ROWS_TO_FIT_HEAD:
        trainer["fit_head"] = True
    return {
        "model": plan.classifier(),
        "trainer": trainer,
        "train_sample": plan.originals if plan.originals < len(train) else None,
        "expected_seconds": total(plan) if plan.speed else None,
    }


def _epochs(originals: int) -> int:
    if originals >= _ONE_EPOCH_FROM:
        return 1
    return min(8, max(2, math.ceil(_WANTED_STEPS / math.ceil(originals / BATCH_SIZE))))


class Clock:
    def __init__(self, minutes: float | None) -> None:
        self.started = time.monotonic()
        self.limit = minutes and 60 * minutes

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float | None:
        return self.limit and max(1.0, self.limit - self.elapsed)

    def has_time_for(self, recipe: Recipe, plain: dict[str, Any], rewrites: int, scored_texts: int) -> bool:
        """By what the `plain` run's metrics say that it took, with room to score `scored_texts` afterwards."""
        rows, epochs = plain["trained_on"]["originals"], len(plain["epochs"])
        texts = 1 + recipe.copies + recipe.adds_sentences + recipe.probes + rewrites / rows
        runs = LAST_LAYER_SHARE / epochs if recipe.last_layer else texts
        needed = plain["train_seconds"] * (runs + scored_texts / (3 * rows * epochs)) + _FIXED_SECONDS / 3
        return self.left is None or _MARGIN * needed <= self.left
