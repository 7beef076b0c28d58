"""The label space: one label, tags and "no label". It encodes, decides and scores, and loads no torch."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from cadcon_plugin.data.example import Text
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.targets import NONE, Answer, label_of

Given = str | Collection[str] | Mapping[str, float] | None
"""A label, several of them, or their probabilities. None is no answer at all."""

DEFAULT_TAG_THRESHOLD = 0.5
_TINY = 1e-300
# A sigmoid in single precision is 1 from here on, so the digits of 1 - p are gone.
_NEAR_CERTAIN = 1e-8


class Labels(list[str]):
    """The names of a model's outputs, in order. With `multi_label` they are tags, of which a text has any number.

    Every matrix has a row for each text and a column for each name. *Marks* are a matrix of booleans, which says what
    each text has or is given. That no label fits is the name "(none)" among labels, and the empty set among tags.
    """

    def __init__(self, names: Iterable[str] = (), multi_label: bool = False) -> None:
        super().__init__(names)
        self.multi_label = multi_label

    @staticmethod
    def of(labels: Sequence[str]) -> "Labels":
        """A plain list, such as a plugin's model may give, has one label a text."""
        return labels if isinstance(labels, Labels) else Labels(labels)

    def named(self, names: Iterable[str]) -> "Labels":
        """Other names, of the same kind."""
        return Labels(names, self.multi_label)

    def with_none(self) -> "Labels":
        """With an output for "no label fits" at the end, unless there is one or the kind needs none."""
        return self if self.multi_label or NONE in self else self.named([*self, NONE])

    @property
    def answer_key(self) -> str:
        """What a prediction's answer is called, in JSON and in a table."""
        return "labels" if self.multi_label else "label"

    def to_json(self) -> dict[str, Any]:
        return {"labels": list(self), "multi_label": self.multi_label}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        return cls(record["labels"], bool(record.get("multi_label")))

    def encode(self, targets: Iterable[Given]) -> np.ndarray:
        """1 for each label of a target, or its probability. None, and a "(none)" that has no output, give zeros."""
        columns = {name: column for column, name in enumerate(self)}
        targets = list(targets)
        matrix = np.zeros((len(targets), len(self)))
        for row, target in enumerate(targets):
            for name, share in _shares(target).items():
                if name != NONE or NONE in columns:
                    matrix[row, columns[name]] = share
        return matrix

    def marks(self, targets: Iterable[Given]) -> np.ndarray:
        """As `encode`, but a distribution over labels counts as its likeliest."""
        if not self.multi_label:
            targets = (label_of(target) if isinstance(target, Mapping) else target for target in targets)
        return self.encode(targets) > 0

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """A softmax over labels, and a sigmoid for each tag."""
        if self.multi_label:
            return np.asarray(np.exp(-np.logaddexp(0, -logits)))
        powers = np.exp(logits - logits.max(-1, keepdims=True))
        return np.asarray(powers / powers.sum(-1, keepdims=True))

    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Finite logits that give these probabilities. Those of labels have a mean of 0."""
        probabilities = np.asarray(probabilities, dtype=float)
        if self.multi_label:
            against = np.maximum(1 - probabilities, _NEAR_CERTAIN)
            return np.asarray(np.log(np.maximum(probabilities, 1e-30)) - np.log(against))
        logs = np.log(np.maximum(probabilities, _TINY))
        return np.asarray(logs - logs.mean(-1, keepdims=True))

    def tempered(self, probabilities: np.ndarray, temperature: float) -> np.ndarray:
        """As if the logits were divided by `temperature`."""
        return probabilities if temperature == 1 else self.probabilities(self.logits(probabilities) / temperature)

    def decide(self, probabilities: np.ndarray, thresholds: Mapping[str, float] | None = None) -> np.ndarray:
        """The marks of the answers.

        A tag is given from its threshold, by default 0.5. Of labels, one with a threshold is given where it reaches
        that, and otherwise the likeliest of the rest.
        """
        thresholds = thresholds or {}
        if self.multi_label or not self:
            return np.asarray(probabilities >= np.array([thresholds.get(tag, DEFAULT_TAG_THRESHOLD) for tag in self]))
        ranks = np.array(probabilities, dtype=float)
        for name, threshold in thresholds.items():
            column = self.index(name)
            ranks[:, column] = np.where(ranks[:, column] >= threshold, np.inf, -np.inf)
        return np.asarray(np.arange(len(self)) == ranks.argmax(1)[:, None])

    def answers(self, marks: np.ndarray) -> list[Answer]:
        """For each row its label, or the list of its tags."""
        if self.multi_label:
            return [[self[column] for column in np.flatnonzero(row)] for row in marks]
        return [self[row.argmax()] if row.any() else NONE for row in marks]

    def predictions(
        self, texts: Sequence[Text], probabilities: np.ndarray, thresholds: Mapping[str, float] | None = None
    ) -> list[Prediction]:
        """One for each text, from its row of probabilities."""
        answers = self.answers(self.decide(probabilities, thresholds))
        return [
            Prediction.of(text, answer, dict(zip(self, row, strict=True)))
            for text, answer, row in zip(texts, answers, probabilities.tolist(), strict=True)
        ]

    def chances(self, predictions: Sequence[Prediction]) -> np.ndarray:
        """The matrix of the predictions' probabilities."""
        rows = [[(each.probabilities or {}).get(name, 0.0) for name in self] for each in predictions]
        return np.array(rows, dtype=float).reshape(len(rows), len(self))

    def sureness(self, probabilities: np.ndarray, given: np.ndarray) -> np.ndarray:
        """For each text, the log-odds that the answer marked in `given` is wholly right."""
        logits = self.logits(probabilities)
        if self.multi_label:
            log_right = -np.logaddexp(0, np.where(given, -logits, logits)).sum(1)
            return np.asarray(log_right - np.log(np.maximum(-np.expm1(log_right), _TINY)))
        # The other labels are added up, since 1 - p has no digits left where a model is sure.
        others = np.logaddexp.reduce(np.where(given, -np.inf, logits), axis=1)
        return np.asarray((logits * given).sum(1) - others)

    def right(self, gold: np.ndarray, given: np.ndarray) -> np.ndarray:
        """For each text, whether the marks are the same."""
        return np.asarray((gold == given).all(1))

    def credit(self, gold: np.ndarray, given: np.ndarray) -> np.ndarray:
        """For each text, 1 if it is right and 0 if it is wrong. Tags that are partly right get their F1."""
        marked = gold.sum(1) + given.sum(1)
        return np.where(marked == 0, 1.0, 2 * (gold & given).sum(1) / np.maximum(marked, 1))

    def losses(self, wanted: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Each text's cross-entropy against `encode`'s rows or marks. Of tags, it is the mean over them."""
        costs = -(wanted * np.log(np.maximum(probabilities, 1e-12)))
        if not self.multi_label:
            return np.asarray(costs.sum(1))
        costs -= (1.0 - wanted) * np.log(np.maximum(1 - probabilities, 1e-12))
        return np.asarray(costs.mean(1))

    def scores(self, gold: np.ndarray, given: np.ndarray, weights: np.ndarray | None = None) -> dict[str, Any]:
        """`accuracy`, `macro_f1` and `per_label`, with `balanced_accuracy` of labels or the micro scores of tags.

        Macro F1 covers the labels that are gold or given, and balanced accuracy those that are gold. A row counts
        `weights` times. With no row, every score is 0.
        """
        unmarked = ~gold.any(1)
        if self.with_none() != self and unmarked.any():
            return self.with_none().scores(np.c_[gold, unmarked], np.c_[given, np.zeros_like(unmarked)], weights)
        weights = np.ones(len(gold), dtype=int) if weights is None else weights
        counts = np.array([weights @ marks for marks in (gold & given, given, gold)]).T
        per_label = {name: _detection(*own) | {"n": own[2]} for name, own in zip(self, counts.tolist(), strict=True)}
        seen = [per_label[name] for name, own in zip(self, counts, strict=True) if own.any()]
        scores: dict[str, Any] = {
            "accuracy": _share(weights @ self.right(gold, given), weights.sum()),
            "macro_f1": _share(sum(each["f1"] for each in seen), len(seen)),
        }
        if self.multi_label:
            scores |= {f"micro_{name}": value for name, value in _detection(*counts.sum(0)).items()}
        else:
            recalls = [each["recall"] for each in seen if each["n"]]
            scores["balanced_accuracy"] = _share(sum(recalls), len(recalls))
        return scores | {"per_label": per_label}


def _shares(target: Given) -> Mapping[str, float]:
    if isinstance(target, Mapping):
        return target
    return {target: 1.0} if isinstance(target, str) else dict.fromkeys(target or (), 1.0)


def _detection(hits: float, given: float, gold: float) -> dict[str, float]:
    return {"precision": _share(hits, given), "recall": _share(hits, gold), "f1": _share(2 * hits, given + gold)}


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0
