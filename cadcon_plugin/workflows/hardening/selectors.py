"""Choosing one of the trained models, where one model is wanted in place of the blend."""

from collections.abc import Sequence
from dataclasses import dataclass

from cadcon_plugin.config.registry import Component
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.targets import Answer
from cadcon_plugin.reports.validation_scores import ValidationScores
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.planning.recipes import Recipe


@dataclass(frozen=True)
class Trial:
    """A trained model, with its predictions. The last two are known only once all models are trained."""

    recipe: Recipe
    run: Run
    scores: ValidationScores
    guesses: Sequence[Answer] = ()
    """Its label, or its tags, for each of the user's answers. It has learnt none of them."""
    distance: float = 0
    """The mean difference between its probabilities and the blend's, on the target texts or else on validation."""


class Selector(Component):
    """Chooses the one model that harden keeps in place of the blend. Register a subclass, and define `choose`."""

    kind = "selector"
    builtins = "cadcon_plugin.workflows.hardening.selectors"

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        """One of `trials`, of which the first is the baseline."""
        raise NotImplementedError


@Selector.register("closest")
class Closest(Selector):
    """The model whose probabilities are closest to the blend's. It is the choice of --single."""

    def choose(self, trials: Sequence[Trial], answers: Sequence[Example]) -> Trial:
        return min(trials, key=lambda each: each.distance)
