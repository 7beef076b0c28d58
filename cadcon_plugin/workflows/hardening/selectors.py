"""Choosing one of the trained models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cadcon_plugin.config.registry import Component
from cadcon_plugin.config.types import Count, NonNegative
from cadcon_plugin.data.example import Example, gold_of
from cadcon_plugin.reports.bootstrap import sides
from cadcon_plugin.reports.paired import macro_f1
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.validation_scores import ValidationScores
from cadcon_plugin.workflows.planning.recipes import Recipe

# Head starts and the margin are for this many validation rows. Fewer are noisier, so both then count for more.
_USUAL_ROWS = 200
_BEYOND_DOUBT = 2.0


@dataclass(frozen=True)
class Trial:
    """A trained model, with its predictions."""

    recipe: Recipe
    run: Run
    scores: ValidationScores
    guesses: Sequence[str | list[str]]
    """Its label, or its tags, for each of the user's answers, from a fit that did not learn that answer."""

    def records(self, answers: Sequence[Example]) -> list[dict[str, Any]]:
        return [
            {"text": each.text, "text_pair": each.text_pair, "gold": gold_of(each, isinstance(guess, list))}
            | {"labels" if isinstance(guess, list) else "label": guess}
            for each, guess in zip(answers, self.guesses, strict=True)
        ]

    def credit(self, answers: Sequence[Example]) -> np.ndarray:
        """1 for a right answer and 0 for a wrong one. Tags that are partly right get their F1."""
        pairs = map(sides, self.records(answers))
        return np.array([2 * len(own & gold) / (len(own) + len(gold)) if own != gold else 1.0 for own, gold in pairs])

    def is_right(self, answers: Sequence[Example]) -> np.ndarray:
        return np.asarray(self.credit(answers) == 1, dtype=int)

    def macro_f1(self, answers: Sequence[Example]) -> float:
        return float(macro_f1(self.records(answers), np.ones((1, len(answers))))[0])


class Selector(Component):
    """Chooses the model that harden keeps. Register a subclass, and define `choose`."""

    kind = "selector"
    builtins = "cadcon_plugin.workflows.hardening.selectors"

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        """One of `trials`. It is called as each is added, and again without its choice, to rank the rest."""
        raise NotImplementedError


@Selector.register("shortcut_free")
class ByShortcutFreeScore(Selector):
    """The highest macro F1 on validation data in which the shortcuts give no help, plus the recipe's head start.

    The baseline stays unless that leads it by over `margin`. A model that learnt a shortcut backwards would shine
    there, so its ordinary score caps it. The editor's rewrites favour the model that learnt from them, so they decide
    only among the models that are `near` the best.
    """

    def __init__(self, margin: NonNegative = 0.02, near: NonNegative = 0.01) -> None:
        self.margin = margin
        self.near = near

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        noise = max(1.0, (_USUAL_ROWS / trials[0].scores.rows) ** 0.5)

        def credited(trial: Trial, score: float) -> float:
            credit = self.margin if trial.recipe.name == "baseline" else trial.recipe.head_start
            return float(min(score, trial.scores.ordinary[0]) + noise * credit)

        fair = [credited(each, each.scores.unedited) for each in trials]
        near = [trial for trial, own in zip(trials, fair, strict=True) if own >= max(fair) - self.near]
        return max(near, key=lambda each: credited(each, each.scores.shortcut_free[0]))


@Selector.register("answers")
class ByAnswers(Selector):
    """What `otherwise` chooses, unless another model leads it on the answers by over `margin` standard errors.

    A few dozen answers cannot rank models that are close, so they only overturn that choice. From `min_answers` on, it
    is made among the models that learnt from them, with no head starts. A model with a lower macro F1 must lead by two
    standard errors.
    """

    def __init__(
        self, min_answers: Count = 10, margin: NonNegative = 1.0, otherwise: Selector = ByShortcutFreeScore()
    ) -> None:
        self.min_answers = min_answers
        self.margin = margin
        self.otherwise = otherwise

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        learners = [each for each in trials if each.recipe.learns_target and len(answers) >= self.min_answers]
        level = [replace(each, recipe=replace(each.recipe, head_start=0)) for each in learners]
        first = self.otherwise.choose(level or trials, answers)
        first = next((each for each, own in zip(learners, level, strict=True) if own is first), first)

        def is_ahead(trial: Trial) -> bool:
            lead = trial.credit(answers) - first.credit(answers)
            errors = lead.sum() / np.sqrt(max(1, lead @ lead))
            return bool(
                errors > self.margin and (errors > _BEYOND_DOUBT or trial.macro_f1(answers) >= first.macro_f1(answers))
            )

        return max(filter(is_ahead, trials), key=lambda each: each.credit(answers).sum(), default=first)
