"""A logistic regression for one domain, from many labelled rows of another and a few of its own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, and each command that opens a model imports this module.

_FOLDS = 10
# The bias is a column of this value, which the penalty then hardly holds back.
_BIAS_COLUMN = 3.0
_ROWS_PER_WEIGHT = 100


class Rows(NamedTuple):
    vectors: np.ndarray
    shares: np.ndarray
    """(rows, labels): how much each row counts for each label."""

    def at(self, rows: np.ndarray) -> "Rows":
        return Rows(self.vectors[rows], self.shares[rows])

    def balanced(self, total: float) -> "Rows":
        """Each label that occurs gets the same part of `total`."""
        sums = self.shares.sum(0)
        return Rows(self.vectors, total * self.shares / np.where(sums > 0, sums, 1) / max(1, (sums > 0).sum()))


class Head(NamedTuple):
    weight: np.ndarray
    """(size, labels)"""
    bias: np.ndarray

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(vectors @ self.weight + self.bias)


@dataclass(frozen=True)
class DomainRegression:
    """The settings are those of the model "linear_probe". Vectors are centred, and of about unit length."""

    strength: float
    answer_weight: float
    domain_scale: float
    answers_per_label: int
    self_training: float

    def fit(self, training: Rows, answers: Rows, unlabelled: np.ndarray) -> Head:
        rows, answered = len(training.vectors), len(answers.vectors)
        # The answers count for more in a larger file, and never for more than all of it unless they outnumber it.
        each = max(self.answer_weight, rows / _ROWS_PER_WEIGHT)
        training, target = training.balanced(rows), [answers.balanced(min(each * answered, max(rows, answered)))]
        # With a few answers for each label, those that happen to have none would seem never to occur.
        apart = min(1, answered / (self.answers_per_label * training.shares.shape[1])) ** 2
        head = self._solve(training, target, apart)
        if self.self_training and len(unlabelled):
            guessed = _surer_half(unlabelled, head)
            total = self.self_training * min(rows, len(unlabelled))
            head = self._solve(training, [*target, guessed.balanced(total)], apart)
        return head

    def held_out(self, training: Rows, answers: Rows, unlabelled: np.ndarray) -> np.ndarray:
        """The number of the label for each answer, from a fit that had neither its label nor its text."""
        folds = np.arange(len(answers.vectors)) % _FOLDS
        guesses = np.zeros(len(folds), dtype=int)
        for fold in np.unique(folds):
            head = self.fit(training, answers.at(folds != fold), unlabelled)
            guesses[folds == fold] = head.logits(answers.vectors[folds == fold]).argmax(1)
        return guesses

    def _solve(self, training: Rows, target: list[Rows], apart: float) -> Head:
        """The training rows get weights and a bias of their own on top (Daumé 2007), which prediction leaves out.

        They take up what holds in the training domain alone. scikit-learn's regression takes no soft labels, and
        gives no column to a label that has no row.
        """
        rows = len(training.vectors)
        vectors, shares = (np.concatenate(parts).astype(np.float32) for parts in zip(training, *target, strict=True))
        inputs = np.c_[vectors, np.full(len(vectors), _BIAS_COLUMN, np.float32)]
        own = apart * np.r_[np.full(vectors.shape[1], self.domain_scale), 1 / _BIAS_COLUMN][:, None]
        labels, totals = shares.shape[1], shares.sum(1, keepdims=True)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            shared, extra = flat.reshape(2, -1, labels)
            of_training, of_target = (each.astype(np.float32) for each in (shared + own * extra, shared))
            logs = scipy.special.log_softmax(np.r_[inputs[:rows] @ of_training, inputs[rows:] @ of_target], axis=1)
            errors = totals * np.exp(logs) - shares
            first, second = inputs[:rows].T @ errors[:rows], inputs[rows:].T @ errors[rows:]
            penalty = flat / (self.strength * labels)
            value = flat @ penalty / 2 - (shares * logs).sum(dtype=float)
            return value, np.r_[first + second, own * first].ravel() + penalty

        start = np.zeros(2 * inputs.shape[1] * labels)
        found = scipy.optimize.minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-7}
        )
        shared = found.x.reshape(2, -1, labels)[0]
        return Head(shared[:-1], _BIAS_COLUMN * shared[-1])


def _surer_half(vectors: np.ndarray, head: Head) -> Rows:
    """Of the texts that get each label, with that label."""
    chances = scipy.special.softmax(head.logits(vectors), axis=1)
    guesses, lead = chances.argmax(1), np.diff(np.sort(chances, axis=1)[:, -2:])[:, 0]
    order = np.argsort(-lead, kind="stable")
    groups = (order[guesses[order] == label] for label in np.unique(guesses))
    kept = np.concatenate([group[: max(1, len(group) // 2)] for group in groups])
    return Rows(vectors[kept], np.eye(chances.shape[1])[guesses[kept]])
