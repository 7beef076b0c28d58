"""Choosing one of the trained models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cadcon_plugin.config.registry import Component
from cadcon_plugin.config.types import Count, NonNegative
from cadcon_plugin.data.example import Example
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.validation_scores import ValidationScores
from cadcon_plugin.workflows.planning.recipes import Recipe


@dataclass(frozen=True)
class Trial:
    """A trained model, with its predictions."""

    recipe: Recipe
    run: Run
    scores: ValidationScores
    guesses: Sequence[str]
    """Its label for each of the user's answers, from a fit that did not learn that answer."""

    def is_right(self, answers: Sequence[Example]) -> np.ndarray:
        return np.array([guess == each.label for guess, each in zip(self.guesses, answers, strict=True)], dtype=int)


class Selector(Component):
    """Chooses the model that harden keeps. Register a subclass, and define `choose`."""

    kind = "selector"
    builtins = "cadcon_plugin.workflows.hardening.selectors"

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        """One of `trials`, the first of which is the baseline. It is called again as each is added."""
        raise NotImplementedError


@Selector.register("shortcut_free")
class ByShortcutFreeScore(Selector):
    """The highest macro F1 on validation data in which the shortcuts give no help, and the first of equals.

    A model that learnt a shortcut backwards would shine there, so its ordinary score caps it. The editor's rewrites
    favour the model that learnt from them, so they decide only among the models that are `near` the best.
    """

    def __init__(self, near: NonNegative = 0.01) -> None:
        self.near = near

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        fair = [min(each.scores.unedited, each.scores.ordinary[0]) for each in trials]
        near = [trial for trial, own in zip(trials, fair, strict=True) if own >= max(fair) - self.near]
        return max(near, key=lambda each: min(each.scores.shortcut_free[0], each.scores.ordinary[0]))


@Selector.register("answers")
class ByAnswers(Selector):
    """The first model that learnt from the answers, unless another leads it on them by over `margin` standard errors.

    A few dozen answers cannot rank models that are close, so they only overturn that choice. With fewer than
    `min_answers`, the selector `otherwise` makes it.
    """

    def __init__(
        self, min_answers: Count = 10, margin: NonNegative = 1.0, otherwise: Selector = ByShortcutFreeScore()
    ) -> None:
        self.min_answers = min_answers
        self.margin = margin
        self.otherwise = otherwise

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        learners = [each for each in trials if each.recipe.learns_target and len(answers) >= self.min_answers]
        first = learners[0] if learners else self.otherwise.choose(trials, answers)

        def is_ahead(trial: Trial) -> bool:
            lead = trial.is_right(answers) - first.is_right(answers)
            return bool(lead.sum() > self.margin * np.sqrt(np.count_nonzero(lead)))

        return max(filter(is_ahead, trials), key=lambda each: each.is_right(answers).sum(), default=first)
