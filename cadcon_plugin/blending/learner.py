"""Fitting a blend to the target texts and the answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cadcon_plugin.blending.features import Features
from cadcon_plugin.blending.layer import Layer, member_logits
from cadcon_plugin.blending.opinions import Opinion
from cadcon_plugin.blending.regression import Rows, RowSpace, solve
from cadcon_plugin.blending.students import self_taught, student
from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.types import Fraction, NonNegative, Positive
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels

FOLDS = 10
# The share of a label that no member knows may be anything, so its bias has so much wider a prior.
_NEW_LABEL_FREEDOM = 4.0
# The estimate of the target's label shares starts from so many texts with the training shares.
_PRIOR_TEXTS = 10
# A member is idle if fewer than this share of the answers would change without it.
_LEAST_INFLUENCE = 0.005
# Fewer target texts can show neither that nor their own clusters.
_ENOUGH_TEXTS = 200


@dataclass(frozen=True)
class Priors(Configurable):
    """How far the answers may move a blend from its members' mean.

    `members` is the freedom of the members' weights, and `correction` that of the weights on a text's features, of
    which `spelling` is the share of its characters. `self_training` and `model_answers` are the starting weights, in
    members, of a regression on the blend's own guesses and of one on a language model's answers. The answer is chosen
    after dividing each probability by its label's share to the power `balance`: 0 suits accuracy, and 1 macro F1.
    """

    members: NonNegative = 0.5
    correction: Positive = 3.0
    spelling: Fraction = 0.4
    self_training: NonNegative = 2.0
    model_answers: NonNegative = 2.0
    balance: Fraction = 0.5


class Member(NamedTuple):
    opinion: Callable[[Sequence[Text]], Opinion]
    weight: float
    """Its share of the mean, before any answer."""
    learnt_shares: np.ndarray
    """How much each training label counted in its training."""


class Guesses(NamedTuple):
    """Both are (texts, labels)."""

    probabilities: np.ndarray
    marks: np.ndarray


class _Texts(NamedTuple):
    logits: np.ndarray
    """(texts, labels, members), as if every label were equally common."""
    features: np.ndarray


class _Fit(NamedTuple):
    member_weights: np.ndarray
    weights: np.ndarray
    """On the features, whose last is the bias."""

    def logits(self, texts: _Texts) -> np.ndarray:
        return np.asarray(texts.logits @ self.member_weights + texts.features @ self.weights.astype(np.float32))


class Learner:
    """The slow work on one batch of target texts is done once, so that each fit to answers takes milliseconds.

    `shares` are those of the labels in training, which are the first of `labels`. A target text counts by its `weight`.
    """

    def __init__(
        self,
        labels: Labels,
        shares: np.ndarray,
        members: Sequence[Member],
        target: Sequence[Example],
        priors: Priors = Priors(),
    ) -> None:
        self.labels = labels
        self.members = members
        self.target = target
        self.priors = priors
        self.shares = shares
        self._shares = np.pad(shares, (0, len(labels) - len(shares)))
        self._known = len(shares)
        self._counts = np.array([each.weight for each in target])
        self._member_weights = np.array([each.weight for each in members]) / sum(each.weight for each in members)
        self._learnt = np.stack([self._log_shares(each.learnt_shares) for each in members], -1)
        opinions = [each.opinion(target) for each in members]
        has_vectors = self._member_weights * [each.vectors.shape[1] > 0 for each in opinions]
        vector_shares = has_vectors / (has_vectors.sum() or 1)
        self._features = Features(target, opinions, vector_shares, priors.spelling, priors.correction)
        self._target = _Texts(self._logits(opinions), self._features.of_target)
        self._read: dict[tuple[str, str | None], _Texts] = {}
        self._students: list[tuple[float, np.ndarray]] = []
        if priors.self_training and not labels.multi_label:
            trust = min(1, len(target) / _ENOUGH_TEXTS)
            self._students.append((trust * priors.self_training, self._self_taught()))

    def fit(self, answers: Sequence[Example], model_answers: Sequence[Example] = ()) -> Layer:
        problem = self._problem(answers, model_answers)
        fit = problem.fit(np.arange(len(answers)))
        vectors, spelling, bias = self._features.unscaled(fit.weights)
        bias = bias - self._learnt @ fit.member_weights
        preference = self._preference(fit)
        return Layer(self.labels, fit.member_weights, bias, vectors, spelling, self._features.rarity, preference)

    def guess_target(self, answers: Sequence[Example], model_answers: Sequence[Example] = ()) -> Guesses:
        """What the layer of `fit` says of the target texts."""
        fit = self._problem(answers, model_answers).fit(np.arange(len(answers)))
        return self._guesses(fit, self._target, None)

    def guess(
        self,
        texts: Sequence[Example],
        answers: Sequence[Example],
        model_answers: Sequence[Example] = (),
        thresholds: Mapping[str, float] | None = None,
    ) -> Guesses:
        """What the layer of `fit` says of any texts."""
        fit = self._problem(answers, model_answers).fit(np.arange(len(answers)))
        return self._guesses(fit, self._texts(texts), thresholds)

    def idle_member(self, answers: Sequence[Example], model_answers: Sequence[Example] = ()) -> int | None:
        """The number of the member that matters least, if the target texts get nearly the same answers without it."""
        if len(self.members) == 1 or len(self.target) < _ENOUGH_TEXTS:
            return None
        fit = self._problem(answers, model_answers).fit(np.arange(len(answers)))
        marks = self._guesses(fit, self._target, None).marks
        shares = []
        for number, columns in enumerate(self._features.member_columns):
            others = np.where(np.arange(len(self.members)) == number, 0, fit.member_weights)
            weights = fit.weights.copy()
            weights[columns] = 0
            # It may say nothing, or only what the others say, who would then take over its weight.
            fits = (_Fit(others, weights), _Fit(others * fit.member_weights.sum() / others.sum(), weights))
            agreed = (self.labels.right(marks, self._guesses(each, self._target, None).marks).mean() for each in fits)
            shares.append(1 - max(agreed))
        return int(np.argmin(shares)) if min(shares) < _LEAST_INFLUENCE else None

    def held_out(
        self,
        answers: Sequence[Example],
        model_answers: Sequence[Example] = (),
        thresholds: Mapping[str, float] | None = None,
    ) -> Guesses:
        """For each answer, the guess of a fit that lacked it."""
        shape = (len(answers), len(self.labels))
        guesses = Guesses(np.zeros(shape), np.zeros(shape, dtype=bool))
        problem = self._problem(answers, model_answers)
        folds = np.arange(len(answers)) % FOLDS
        for fold in np.unique(folds):
            fit = problem.fit(np.flatnonzero(folds != fold))
            left_out = _Texts(*(part[folds == fold] for part in problem.texts))
            for whole, part in zip(guesses, self._guesses(fit, left_out, thresholds), strict=True):
                whole[folds == fold] = part
        return guesses

    def _guesses(self, fit: _Fit, texts: _Texts, thresholds: Mapping[str, float] | None) -> Guesses:
        probabilities = self.labels.probabilities(fit.logits(texts))
        ranks = probabilities if thresholds else probabilities * self._preference(fit)
        return Guesses(probabilities, self.labels.decide(ranks, thresholds))

    def _preference(self, fit: _Fit) -> np.ndarray:
        if self.labels.multi_label:
            return np.ones(len(self.labels))
        expected = self._counts @ self.labels.probabilities(fit.logits(self._target))
        shares = expected + _PRIOR_TEXTS * np.where(self._shares > 0, self._shares, 1 / len(self.labels))
        return np.asarray((shares / shares.sum()) ** -self.priors.balance)

    def _log_shares(self, shares: np.ndarray) -> np.ndarray:
        """Centred, and with 0 for a new label. Each tag has a probability of its own, which is left as it is."""
        logs = np.zeros(len(shares)) if self.labels.multi_label else self.labels.logits(shares)
        return np.pad(logs, (0, len(self.labels) - len(shares)))

    def _logits(self, opinions: Sequence[Opinion]) -> np.ndarray:
        return np.asarray(np.stack([member_logits(self.labels, each) for each in opinions], -1) - self._learnt)

    def _texts(self, texts: Sequence[Example]) -> _Texts:
        """Each is worked out once."""
        new = [each for each in texts if (each.text, each.text_pair) not in self._read]
        if new:
            opinions = [each.opinion(new) for each in self.members]
            rows = zip(self._logits(opinions), self._features.of(new, opinions), strict=True)
            self._read |= {(each.text, each.text_pair): _Texts(*row) for each, row in zip(new, rows, strict=True)}
        rows_read = [self._read[each.text, each.text_pair] for each in texts]
        if not rows_read:
            return _Texts(*(part[:0] for part in self._target))
        return _Texts(*map(np.stack, zip(*rows_read, strict=True)))

    def _start(self) -> _Fit:
        """The members' mean, with the labels' shares in training. A new label starts as a rare one."""
        weights = np.zeros((self._target.features.shape[1], len(self.labels)))
        weights[-1] = self._log_shares(self._shares[: self._known])
        weights[-1, self._known :] = -2.0 if self.labels.multi_label else 0.0
        return _Fit(self._member_weights, weights)

    def _self_taught(self) -> np.ndarray:
        """It knows only the members' labels."""
        known = slice(self._known)
        logits = (self._target.logits @ self._member_weights)[:, known]
        log_shares = self._log_shares(self.shares)[known]
        weights = self_taught(self.labels.named(self.labels[known]), self._target.features, logits, log_shares)
        return np.pad(weights, [(0, 0), (0, len(self.labels) - self._known)])

    def _problem(self, answers: Sequence[Example], model_answers: Sequence[Example]) -> "_Problem":
        students = list(self._students)
        # A text that people answered may be held out, and then nothing may have learnt its label.
        answered = {(each.text, each.text_pair) for each in answers}
        hearsay = [each for each in model_answers if (each.text, each.text_pair) not in answered]
        if hearsay and self.priors.model_answers:
            wanted = self.labels.encode(each.target for each in hearsay)
            weights = student(self.labels, self._texts(hearsay).features, wanted, np.ones((len(hearsay), 1)))
            students.append((self.priors.model_answers, weights))
        wanted = self.labels.encode(each.target for each in answers)
        return _Problem(self.labels, self._known, self.priors, self._start(), students, self._texts(answers), wanted)


class _Problem:
    """The answers as rows of one regression, any part of which can be fitted.

    `students` are regressions on the features, each with its starting weight. They join the members.
    """

    def __init__(
        self,
        labels: Labels,
        known: int,
        priors: Priors,
        start: _Fit,
        students: Sequence[tuple[float, np.ndarray]],
        texts: _Texts,
        wanted: np.ndarray,
    ) -> None:
        self.labels = labels
        self.texts = texts
        members = len(start.member_weights)
        total = members + sum(weight for weight, _ in students)
        weights = start.weights + sum(weight / total * own for weight, own in students)
        self._start = _Fit(start.member_weights * members / total, weights)
        freedom = priors.members / np.sqrt(members + len(students))
        self._steps = [_Fit(freedom * one, 0 * weights) for one in np.eye(members)]
        self._steps += [_Fit(np.zeros(members), freedom * own) for _, own in students]
        for column in range(known, len(labels)):
            bias = np.zeros_like(weights)
            bias[-1, column] = _NEW_LABEL_FREEDOM
            self._steps.append(_Fit(np.zeros(members), bias))
        self._space = RowSpace(texts.features)
        directions = np.stack([step.logits(texts) for step in self._steps], -1)
        counts = np.ones((len(wanted), 1))
        self._rows = Rows(self._space.coordinates, wanted, counts, self._start.logits(texts), directions)

    def fit(self, rows: np.ndarray) -> _Fit:
        solution = solve(self.labels, self._rows.at(rows))
        member_weights = self._start.member_weights.copy()
        weights = self._start.weights + self._space.weights(solution.weights)
        for factor, step in zip(solution.factors, self._steps, strict=True):
            member_weights += factor * step.member_weights
            weights += factor * step.weights
        return _Fit(member_weights, weights)
