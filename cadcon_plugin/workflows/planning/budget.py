"""How much to train, within the time that the user has."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.encoder.pretrained import DEFAULT_MAX_LENGTH
from cadcon_plugin.training.head_fitting import HEAD_ROWS
from cadcon_plugin.workflows.planning.backbones import find_backbone, shipped_backbones
from cadcon_plugin.workflows.planning.plan import Schedule, TrainingPlan, duration, estimate_tokens, is_lopsided
from cadcon_plugin.workflows.planning.recipes import PLAIN, Recipe

TOO_SLOW = "it would not have ended within --minutes"
_FEWEST_ROWS = 100
# A random head takes up most of a short run. The gain has been measured only on small files, and with MiniLM.
_MOST_ROWS_TO_FIT_HEAD = 2000
# Loading and saving a model; and the blend and the report.
_SECONDS_A_RUN, _CLOSING_SECONDS = 3, 6
# A plan is made for this many times its expected time, so that a small delay costs no member.
_MARGIN = 1.15
# Of the time that a step takes for a layer. The rest is the backward pass and the optimiser.
_FORWARD_SHARE = 0.3


def validation_fraction(rows: int, minutes: float | None = None) -> float:
    """A choice needs a few hundred rows, and gains little from more than 2,000. Scoring them takes from `minutes`."""
    most = min(2000, max(200, 100 * minutes)) if minutes else 2000
    return min(0.2 if rows < 2500 else 0.1, most / rows)


def baseline_settings(plan: TrainingPlan, train: Sequence[Example], schedule: Schedule, device: str) -> dict[str, Any]:
    """A config's model, trainer and sample."""
    metric = "macro_f1" if is_lopsided(train) and not count_rewrites(train) else None
    rate = schedule.rate_factor * plan.backbone.learning_rate
    trainer = plan.trainer(metric) | {"learning_rate": rate, "device": device, "calibrate": True}
    if plan.backbone == shipped_backbones()["minilm"] and plan.originals <= _MOST_ROWS_TO_FIT_HEAD:
        trainer["fit_head"] = True
    sample = plan.originals if plan.originals < len(train) else None
    return {"model": plan.classifier(), "trainer": trainer, "train_sample": sample}


class Clock:
    def __init__(self, minutes: float | None) -> None:
        self.started = time.monotonic()
        self.limit = minutes and 60 * minutes
        self.loading = 0.0
        """How long the data took to read."""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float | None:
        return self.limit and max(1.0, self.limit - self.elapsed)

    def has_time_for(self, seconds: float) -> bool:
        return self.left is None or seconds <= self.left


@dataclass(frozen=True)
class Forecast:
    """How long recipes will take: the tokens and layers that their settings imply, at the baseline's measured rate.

    `plan` is the baseline's, of whose texts one takes `seconds_a_text` to train on. Each model reads the `held_out`
    texts after each epoch, and `read` texts at the end.
    """

    plan: TrainingPlan
    seconds_a_text: float
    held_out: int
    read: int
    fits_head: bool = False
    loading: float = 0
    """The seconds that reading the training file takes, which each run and the report spend again."""

    def seconds(self, recipes: Sequence[Recipe], trained: Sequence[Recipe] = ()) -> float:
        """Until the report is written. The models of `trained` are left only to read."""
        training = sum(
            self._training(each) + each.preparing_seconds + _SECONDS_A_RUN + self.loading for each in recipes
        )
        validating = sum(self._reading(each) * self.held_out * max(1, self._epochs(each)) for each in recipes)
        reading = sum(self._reading(each) * self.read for each in (*recipes, *trained))
        return training + validating + reading + _CLOSING_SECONDS + self.loading

    def timed_by(self, baseline_seconds: float) -> Self:
        """At the rate of the baseline's whole training."""
        return replace(self, seconds_a_text=self.seconds_a_text * baseline_seconds / self._training(PLAIN))

    def within(self, clock: Clock, candidates: Sequence[Recipe], keeps_epochs: bool) -> Self:
        """Cut so that the baseline and the candidates fit. No time is kept for those that no cut would make fit."""
        recipes = [PLAIN, *sorted(candidates, key=lambda each: self.seconds([each]))]
        for count in range(len(recipes), 0, -1):
            own = self._cut(clock, recipes[:count], keeps_epochs)
            if clock.has_time_for(_MARGIN * own.seconds(recipes[:count])):
                break
        else:
            minutes = (clock.elapsed + own.seconds([PLAIN])) / 60
            messages.warn(f"Even the least training would take {minutes:.1f} minutes in all, and overrun --minutes.")
        if own.plan is not self.plan:
            messages.warn(
                f"To keep within --minutes, each model gets {counted(own.plan.epochs, 'epoch')} on "
                f"{own.plan.originals:,} of the {self.plan.originals:,} training rows. All of the work would take "
                f"{duration(clock.elapsed + self.seconds(recipes))}."
            )
        return own

    def _cut(self, clock: Clock, recipes: Sequence[Recipe], keeps_epochs: bool) -> Self:
        """It gives up epochs before rows, since a pass over new rows is worth more than another over the same."""
        plan = self.plan
        while not clock.has_time_for(_MARGIN * replace(self, plan=plan).seconds(recipes)):
            if plan.epochs > 1 and not keeps_epochs and (plan.epochs > 2 or plan.originals > 1000):
                plan = replace(plan, epochs=plan.epochs - 1)
            elif plan.originals > _FEWEST_ROWS:
                rows = max(_FEWEST_ROWS, int(0.9 * plan.originals))
                plan = replace(plan, originals=rows, rewrites=plan.rewrites * rows // plan.originals)
            else:
                break
        return replace(self, plan=plan)

    def _epochs(self, recipe: Recipe) -> int:
        return recipe.epochs(self.plan.epochs, self.plan.originals)

    def _training(self, recipe: Recipe) -> float:
        texts, epochs = self.plan.texts(recipe), self._epochs(recipe)
        if not epochs:
            return self._reading(recipe) * texts
        shape = find_backbone(recipe.model.get("backbone", self.plan.backbone.name)).shape
        tuned = min(1, recipe.model["tuned_layers"] / shape.layers) if shape and "tuned_layers" in recipe.model else 1
        passes = 1 + tuned * (1 / _FORWARD_SHARE - 1)
        for_head = min(texts, HEAD_ROWS) if recipe.trainer.get("fit_head", self.fits_head) else 0
        for_probe = self._training(PLAIN) + self._reading(PLAIN) * self.plan.probed_texts if recipe.probes else 0
        return self._reading(recipe) * (passes * epochs * texts + for_head) + for_probe

    def _reading(self, recipe: Recipe) -> float:
        """The seconds for one text. A backbone of unknown size counts as the baseline's."""
        plan, model = self.plan, recipe.model
        most = model.get("max_length") or (DEFAULT_MAX_LENGTH if "type" in model else plan.max_length)
        added = estimate_tokens(Example(model["hypothesis"])) if model.get("hypothesis") else 0
        length = float(np.minimum(plan.lengths + added, most).mean())
        own, plain = find_backbone(model.get("backbone", plan.backbone.name)).shape, plan.backbone.shape
        size = own.multiplications / plain.multiplications if own and plain else 1
        return _FORWARD_SHARE * self.seconds_a_text * size * length / plan.mean_length
