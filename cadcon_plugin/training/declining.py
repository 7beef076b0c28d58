"""Choosing where a finished run declines to answer. Validation data chooses, and other data only shows."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.evaluation.cuts import cut_for, fewest_rows, likeliest_cut
from cadcon_plugin.evaluation.operating_points import weighted_share
from cadcon_plugin.evaluation.shares import show_share
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.declining import Declining
from cadcon_plugin.tables.showing import Section
from cadcon_plugin.training.calibration import Choice, folds, results, warn_of_misses
from cadcon_plugin.training.readings import Readings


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


def check_accuracy(wanted: float) -> None:
    if not 0 < wanted < 1:
        raise CadconError(f"The wanted accuracy is {wanted}. Give a fraction below 1, such as 0.95.")


def choose_declining(
    own: Readings, tests: Mapping[str, Readings], adjustment: Adjustment, wanted: float
) -> tuple[AccuracyChoice, Adjustment]:
    """Choose the cut on `own`, and show it on the `tests`."""
    right = _right(own, adjustment)
    if (rule := vouched_rule(own, adjustment, wanted)) is None:
        more = "label more texts and run harden again" if own.noun == "answer" else "give more rows with --validation"
        raise CadconError(
            f"The {counted(len(own), own.noun)}, of which the model gets {right.sum():,} right, cannot vouch for an "
            f"accuracy of {100 * wanted:g}% on any share of texts. That takes at least {fewest_rows(wanted):,} sure "
            f"texts with no mistake. Ask for less, or {more}."
        )
    adjustment = replace(adjustment, declining=rule)

    def cross_validate() -> dict[str, Any]:
        doubts = _doubts(own, adjustment, rule)
        answered = np.zeros_like(right)
        for fold in folds(right):
            # A part of the rows may be too few to vouch for what the whole does.
            level = cut_for(wanted, right[~fold], doubts[~fold], own.weights[~fold], scale=len(fold) / (~fold).sum())
            answered[fold] = False if level is None else doubts[fold] <= level
        return _scores(right, answered, own.weights)

    chosen = scores_of(own, adjustment)
    shown = {name: scores_of(test, adjustment) for name, test in tests.items()}
    choice = AccuracyChoice(wanted={"accuracy": wanted}, coverage=chosen["coverage"], by_distance=bool(rule.region))
    choice |= results(own, chosen, shown, cross_validate)
    warn_of_misses(choice, "accuracy", wanted)
    messages.say(f"The run will answer about {chosen['coverage']:.0%} of texts like the {counted(len(own), own.noun)}.")
    return choice, adjustment


def vouched_rule(own: Readings, adjustment: Adjustment, wanted: float) -> Declining | None:
    """The rule that answers the most texts at an accuracy that the rows vouch for, if they vouch for any."""
    rule = Declining(wanted)
    rule = replace(rule, odds_weight=1 / _spread(rule.odds(own.labels, own.probabilities, _given(own, adjustment))))
    if own.log_distances is not None:
        rule = replace(rule, region=own.region, distance_weight=1 / _spread(own.log_distances))
    cut = cut_for(wanted, _right(own, adjustment), _doubts(own, adjustment, rule), own.weights)
    return None if cut is None else _measured(replace(rule, cut=cut), own, adjustment)


def cautious_rule(own: Readings | None, adjustment: Adjustment, wanted: float) -> Declining:
    """Where no rows vouch for a cut: answer only if the model is `wanted` sure, and within the rows' best cut."""
    rule = Declining(wanted)
    cut = -math.log(wanted / (1 - wanted)) * adjustment.temperature
    if own is None:
        return replace(rule, cut=cut)
    cut = min(cut, likeliest_cut(wanted, _right(own, adjustment), _doubts(own, adjustment, rule), own.weights))
    return _measured(replace(rule, cut=cut), own, adjustment)


def _measured(rule: Declining, own: Readings, adjustment: Adjustment) -> Declining:
    declined = _doubts(own, adjustment, rule) > 0
    return replace(rule, declined_share=float(np.average(declined, weights=own.weights)), rows=len(own))


def scores_of(readings: Readings, adjustment: Adjustment) -> dict[str, Any]:
    """The coverage and the accuracy under an adjustment that declines."""
    assert adjustment.declining is not None
    answered = _doubts(readings, adjustment, adjustment.declining) <= 0
    return _scores(_right(readings, adjustment), answered, readings.weights)


def _given(readings: Readings, adjustment: Adjustment) -> np.ndarray:
    return adjustment.decide(readings.labels, readings.probabilities, readings.given)


def _right(readings: Readings, adjustment: Adjustment) -> np.ndarray:
    return np.asarray(readings.labels.right(readings.gold, _given(readings, adjustment)) & ~readings.skipped)


def _doubts(readings: Readings, adjustment: Adjustment, rule: Declining) -> np.ndarray:
    odds = rule.odds(readings.labels, readings.probabilities, _given(readings, adjustment))
    return rule.doubts(odds, readings.log_distances)


def _spread(values: np.ndarray) -> float:
    return max(float(values.std()), 1e-6)


def _scores(right: np.ndarray, answered: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    return {
        "n": len(right),
        "answered": int(answered.sum()),
        **weighted_share("coverage", answered, weights),
        **weighted_share("accuracy", right[answered], weights[answered]),
        "accuracy_without_declining": float(np.average(right, weights=weights)),
    }
