"""Scoring models on validation data in which the shortcuts give no help."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.evaluation.evaluate import Evaluation, Scorable, evaluate
from cadcon_plugin.models.expert import ShortcutExpert
from cadcon_plugin.reports.paired import macro_f1, row_draws
from cadcon_plugin.training.datasets import Datasets

VALIDATION, MOVED = "validation", "validation, shortcuts moved"


class View(NamedTuple):
    """The originals or the rewrites of a form of the validation data, with a weight for each row."""

    name: str
    weights: np.ndarray
    with_rewrites: bool = False


@dataclass(frozen=True)
class ValidationScores:
    """Macro F1, and the same on each of the bootstrap's draws of the rows."""

    evaluations: dict[str, Evaluation]
    ordinary: np.ndarray
    shortcut_free: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.evaluations[VALIDATION].examples)


class ValidationScorer:
    """A shortcut's help is taken away in each way that applies, and the scores are averaged.

    Its terms are dealt out; the rows are weighted until it says nothing of the label; and rewrites are scored too.
    `dealing` has the config of the augmenter that moves the `dealt` terms.
    """

    def __init__(
        self,
        data: Datasets,
        dealt: Sequence[str],
        balanced: Sequence[str],
        dealing: Sequence[Mapping[str, Any]],
        seed: int,
    ) -> None:
        validation = data.validation
        labels = labels_of(data.train)
        self.sets = {VALIDATION: validation}
        even = np.ones(len(validation))

        def weights(terms: Sequence[str]) -> np.ndarray:
            return ShortcutExpert(terms, data.train, labels).weights(validation) if terms else even

        self.views = []
        if dealt:
            [deal] = map(Augmenter.from_config, dealing)
            deal.fit(data.train, FitContext(labels=labels))
            self.sets[MOVED] = Augmentation.fitted([deal], validation, labels, seed).for_epoch(0)
            self.views.append(View(MOVED, weights([term for term in balanced if term not in dealt])))
        if balanced:
            self.views.append(View(VALIDATION, weights(list(dict.fromkeys([*dealt, *balanced])))))
        if count_rewrites(validation):
            self.views.append(View(VALIDATION, even, with_rewrites=True))
        self._ordinary = View(VALIDATION, even)
        self._draws = row_draws(len(validation), seed)

    def score(self, model: Scorable) -> ValidationScores:
        evaluations = {name: evaluate(model, examples, name) for name, examples in self.sets.items()}
        views = [self._macro_f1(evaluations[view.name], view) for view in self.views or [self._ordinary]]
        ordinary = self._macro_f1(evaluations[VALIDATION], self._ordinary)
        return ValidationScores(evaluations, ordinary, np.mean(views, axis=0))

    def _macro_f1(self, evaluation: Evaluation, view: View) -> np.ndarray:
        records = list(evaluation.records())
        if view.with_rewrites:
            records = [each | {"counterfactuals": [each, *each.get("counterfactuals", ())]} for each in records]
        return macro_f1(records, self._draws * view.weights, view.with_rewrites)
