"""Choosing where a finished run declines to answer. Validation data chooses, and other data only shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example
from cadcon_plugin.evaluation.evaluate import CHUNK
from cadcon_plugin.evaluation.shares import share_interval, show_share
from cadcon_plugin.models.adjusted import Adjustment, Predicting
from cadcon_plugin.models.declining import Declining, Region, guess_of, log_odds_of
from cadcon_plugin.tables.showing import Section
from cadcon_plugin.training.calibration import CROSS_VALIDATED, Choice, folds

# The cut must make it this sure that fresh texts fall short of the wanted accuracy by no more than the slack.
_SURENESS = 0.9
_SLACK = 0.02
# Validation data has no text about something else, so its accuracy alone might never ask to decline one.
_MOST_ANSWERED = 0.95


class AccuracyChoice(Choice):
    def sections(self) -> Iterator[Section]:
        rows = [
            [each["set"], f"{each['n']:,}"]
            + [show_share(each[name], each[f"{name}_interval"]) for name in ("coverage", "accuracy")]
            + [show_share(each["accuracy_without_declining"])]
            for each in self.records()
        ]
        title = f"Declining for an accuracy of {100 * self['wanted']['accuracy']:g}%: % [95% interval]"
        yield Section(title, [["set", "n", "answered", "accuracy", "without declining"], *rows])


class _Read(NamedTuple):
    right: np.ndarray
    odds: np.ndarray
    vectors: np.ndarray | None


def _read(model: Predicting, adjustment: Adjustment, examples: Sequence[Example], name: str) -> _Read:
    raw, vectors = [], []
    with messages.progress(name, len(examples)) as bar:
        for start in range(0, len(examples), CHUNK):
            predictions, own = model.predict_with_vectors(examples[start : start + CHUNK])
            raw += predictions
            vectors += [] if own is None else [own]
            bar.update(len(predictions))
    answers = list(map(adjustment.apply, raw))
    right = np.array([guess_of(answer) == each.label for answer, each in zip(answers, examples, strict=True)])
    return _Read(right, log_odds_of(raw, answers), np.concatenate(vectors) if vectors else None)


def fit_region(model: Predicting, train: Sequence[Example]) -> Region | None:
    vectors = _read(model, Adjustment(), train, "training texts").vectors
    return None if vectors is None else Region.fit(vectors, [each.label for each in train])


def check_accuracy(wanted: float) -> None:
    if not 0 < wanted < 1:
        raise CadconError(f"The wanted accuracy is {wanted}. Give a fraction below 1, such as 0.95.")


def choose_declining(
    model: Predicting,
    adjustment: Adjustment,
    region: Region | None,
    wanted: float,
    validation: Sequence[Example],
    tests: Mapping[str, Sequence[Example]],
) -> tuple[AccuracyChoice, Adjustment]:
    own = _read(model, adjustment, validation, "validation")
    rule = Declining(wanted, odds_weight=1 / _spread(own.odds))
    if region is not None and own.vectors is not None:
        rule = replace(rule, region=region, distance_weight=1 / _spread(region.log_distances(own.vectors)))
    doubts = rule.doubts(own.odds, own.vectors)
    if (cut := cut_for(wanted, own.right, doubts)) is None:
        raise CadconError(
            f"The {counted(len(doubts), 'validation text')}, of which {own.right.sum():,} are answered rightly, cannot "
            f"vouch for an accuracy of {100 * wanted:g}% on any share of texts. That takes at least "
            f"{_fewest(wanted):,} sure texts with no mistake. Ask for less, or give more rows with --validation."
        )
    rule = replace(rule, cut=cut)
    reads = {name: _read(model, adjustment, examples, name) for name, examples in tests.items()}
    shown = {name: _scores(each.right, rule.doubts(each.odds, each.vectors) <= 0) for name, each in reads.items()}
    if not shown:
        answered = np.zeros_like(own.right)
        for fold in folds(own.right):
            # A part of the rows may be too few to vouch for what the whole does.
            level = cut_for(wanted, own.right[~fold], doubts[~fold], len(fold) / (~fold).sum())
            answered[fold] = False if level is None else doubts[fold] <= level
        shown = {CROSS_VALIDATED: _scores(own.right, answered)}
    for name, scores in shown.items():
        if (interval := scores["accuracy_interval"]) and interval[1] < wanted:
            messages.warn(
                f"On {name}, the accuracy is {scores['accuracy']:.1%}: clearly less than the {wanted:.1%} wanted. It "
                "holds only on texts like the validation data."
            )
    scores = _scores(own.right, doubts <= cut)
    messages.say(f"The run will answer about {scores['coverage']:.0%} of texts like the validation data.")
    choice = AccuracyChoice(
        wanted={"accuracy": wanted},
        coverage=scores["coverage"],
        by_distance=rule.region is not None,
        validation=scores,
        held_out=shown,
    )
    return choice, replace(adjustment, declining=rule)


def cut_for(wanted: float, right: np.ndarray, doubts: np.ndarray, weight: float = 1) -> float | None:
    """The highest doubt to answer at, halfway between two of the rows'. Each row counts `weight` times."""
    levels, level_of = np.unique(doubts, return_inverse=True)
    answered, hits = np.bincount(level_of).cumsum(), np.bincount(level_of, right).cumsum()
    enough = (hits >= wanted * answered) & (_lowest(weight * hits, weight * answered) >= wanted - _SLACK)
    allowed = np.flatnonzero(enough & (answered <= max(_MOST_ANSWERED * len(right), answered[0])))
    if not len(allowed):
        return None
    return float((levels[allowed[-1]] + np.append(levels, levels[-1] + 1e-3)[allowed[-1] + 1]) / 2)


def _lowest(hits: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Clopper and Pearson's lower bound of the share."""
    from scipy.special import betaincinv

    return np.asarray(np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), total - hits + 1, 1 - _SURENESS), 0))


def _fewest(wanted: float) -> int:
    return int(np.ceil(np.log(1 - _SURENESS) / np.log(max(wanted - _SLACK, 1e-9))))


def _spread(values: np.ndarray) -> float:
    return max(float(values.std()), 1e-6)


def _scores(right: np.ndarray, answered: np.ndarray) -> dict[str, Any]:
    count, hits = int(answered.sum()), int(right[answered].sum())
    return {
        "n": len(right),
        "answered": count,
        "coverage": count / len(right),
        "coverage_interval": share_interval(count, len(right)),
        "accuracy": hits / count if count else None,
        "accuracy_interval": share_interval(hits, count),
        "accuracy_without_declining": float(right.mean()),
    }
