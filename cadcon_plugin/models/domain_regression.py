"""A logistic regression for one domain, from many labelled rows of another and a few of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

_FOLDS = 10
# The bias is a column of this value, which the penalty then hardly holds back.
_BIAS_COLUMN = 3.0
_ROWS_PER_WEIGHT = 100
# Penalised regressions are too unsure, and their mean more so.
_SHARPENING = 2.0
_TAUGHT_WEIGHT = 4.0


class Rows(NamedTuple):
    vectors: np.ndarray
    shares: np.ndarray
    """(rows, labels): how much each row counts for each label. For tags, (rows, tags, 2): for lacking and having."""

    def at(self, rows: np.ndarray) -> "Rows":
        return Rows(self.vectors[rows], self.shares[rows])

    def balanced(self, total: float) -> "Rows":
        """Each label that occurs gets the same part of `total`."""
        sums = self.shares.sum(0)
        present = np.maximum(1, (sums > 0).sum(-1, keepdims=True))
        return Rows(self.vectors, total * self.shares / np.where(sums > 0, sums, 1) / present)


class View(NamedTuple):
    """The texts, as one encoder sees them."""

    training: Rows
    answers: Rows
    unlabelled: np.ndarray

    def with_answers(self, rows: np.ndarray) -> "View":
        return self._replace(answers=self.answers.at(rows))


class Head(NamedTuple):
    weight: np.ndarray
    """(size, labels), or (size, tags, 2)."""
    bias: np.ndarray

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(np.tensordot(vectors, self.weight, 1) + self.bias)


@dataclass(frozen=True)
class DomainRegression:
    """The settings are those of the model "linear_probe". Vectors are centred, and of about unit length."""

    strength: float
    answer_weight: float
    domain_scale: float
    answers_per_label: int
    self_training: float

    def fit(self, view: View, guides: Sequence[View] = ()) -> Head:
        """`guides` are other encoders' views, which help to label the unlabelled texts. Tags learn from none."""
        head, rows, unlabelled = self._solve(view), len(view.training.vectors), len(view.unlabelled)
        if not (self.self_training and unlabelled) or view.training.shares.ndim > 2:
            return head
        if not guides:
            return self._solve(view, _surer_half(view, head).balanced(self.self_training * min(rows, unlabelled)))
        logits = [head.logits(view.unlabelled), *(self._solve(each).logits(each.unlabelled) for each in guides)]
        taught = Rows(view.unlabelled, special.softmax(_SHARPENING * np.mean(logits, 0), axis=1))
        return self._solve(view, taught.balanced(2 * self.self_training * min(rows, _TAUGHT_WEIGHT * unlabelled)))

    def held_out(self, view: View, guides: Sequence[View] = ()) -> np.ndarray:
        """The logits of each answer, from a fit that had neither its label nor its text."""
        folds = np.arange(len(view.answers.vectors)) % _FOLDS
        logits = np.zeros(view.answers.shares.shape)
        for fold in np.unique(folds):
            head = self.fit(view.with_answers(folds != fold), [each.with_answers(folds != fold) for each in guides])
            logits[folds == fold] = head.logits(view.answers.vectors[folds == fold])
        return logits

    def _solve(self, view: View, *guessed: Rows) -> Head:
        """The training rows get weights and a bias of their own on top (Daumé 2007), which prediction leaves out.

        They take up what holds in the training domain alone. scikit-learn's regression takes no soft labels, and
        gives no column to a label that has no row.
        """
        rows, answered, shape = len(view.training.vectors), len(view.answers.vectors), view.training.shares.shape[1:]
        # The answers count for more in a larger file, and never for more than all of it unless they outnumber it.
        each = max(self.answer_weight, rows / _ROWS_PER_WEIGHT)
        total = min(each * answered, max(rows, answered))
        # A tag that no answer has would otherwise be learnt as absent from the target texts.
        answers = view.answers.balanced(total) if len(shape) == 1 else _weighed_as(view.training, view.answers, total)
        # With a few answers for each label, those that happen to have none would seem never to occur.
        apart = min(1, answered / (self.answers_per_label * shape[0])) ** 2
        parts = zip(view.training.balanced(rows), answers, *guessed, strict=True)
        vectors, shares = (np.concatenate(part).astype(np.float32) for part in parts)
        inputs = np.c_[vectors, np.full(len(vectors), _BIAS_COLUMN, np.float32)]
        own = apart * np.r_[np.full(vectors.shape[1], self.domain_scale), 1 / _BIAS_COLUMN][:, None]
        totals = shares.sum(-1, keepdims=True)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            shared, extra = flat.reshape(2, inputs.shape[1], -1)
            of_training, of_target = (each.astype(np.float32) for each in (shared + own * extra, shared))
            logits = np.r_[inputs[:rows] @ of_training, inputs[rows:] @ of_target].reshape(shares.shape)
            logs = special.log_softmax(logits, axis=-1)
            errors = (totals * np.exp(logs) - shares).reshape(len(inputs), -1)
            first, second = inputs[:rows].T @ errors[:rows], inputs[rows:].T @ errors[rows:]
            penalty = flat / (self.strength * shape[-1])
            value = flat @ penalty / 2 - (shares * logs).sum(dtype=float)
            return value, np.r_[first + second, own * first].ravel() + penalty

        start = np.zeros((2, inputs.shape[1], *shape))
        options = {"maxiter": 200, "ftol": 1e-7}
        shared = optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options).x
        shared = shared.reshape(start.shape)[0]
        return Head(shared[:-1], _BIAS_COLUMN * shared[-1])


def _weighed_as(training: Rows, answers: Rows, total: float) -> Rows:
    """Having and lacking each tag count as they do in the balanced training rows."""
    factors = len(training.vectors) / 2 / np.maximum(training.shares.sum(0), 1)
    return Rows(answers.vectors, answers.shares * factors * total / max(1, len(answers.vectors)))


def _surer_half(view: View, head: Head) -> Rows:
    """Of the unlabelled texts that get each label, with that label."""
    chances = special.softmax(head.logits(view.unlabelled), axis=1)
    guesses, lead = chances.argmax(1), np.diff(np.sort(chances, axis=1)[:, -2:])[:, 0]
    order = np.argsort(-lead, kind="stable")
    groups = (order[guesses[order] == label] for label in np.unique(guesses))
    kept = np.concatenate([group[: max(1, len(group) // 2)] for group in groups])
    return Rows(view.unlabelled[kept], np.eye(chances.shape[1])[guesses[kept]])
