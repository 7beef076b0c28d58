"""Calibrating a finished run and choosing its threshold. Validation data chooses, and other data only shows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.evaluation import operating_points as points
from cadcon_plugin.evaluation.shares import show_share
from cadcon_plugin.models.adjusted import Adjustment, Aim
from cadcon_plugin.tables.showing import Section, Shown
from cadcon_plugin.training.readings import Readings

FOLDS = 5
_FEW = 30
_YES_OR_NO = Labels(["no", "yes"])


class Choice(Shown, dict[str, Any]):
    def records(self) -> list[dict[str, Any]]:
        sets = [(self["chosen_on"], self["validation"]), *self["held_out"].items()]
        return [{"set": name, **scores} for name, scores in sets]


class Calibration(Choice):
    def sections(self) -> Iterator[Section]:
        rows = [
            [each["set"], f"{each['n']:,}"]
            + [f"{each[f'{name}_before']:.3f} > {each[name]:.3f}" for name in ("loss", "calibration_error")]
            for each in self.records()
        ]
        title = f"Before and after a temperature of {self['temperature']:.3g}"
        yield Section(title, [["set", "n", "loss", "calibration error"], *rows])


class ThresholdChoice(Choice):
    def sections(self) -> Iterator[Section]:
        rows = [
            [each["set"], f"{each['n']:,}", f"{each['flagged']:,}"]
            + [show_share(each[name], each[f"{name}_interval"]) for name in ("precision", "recall")]
            for each in self.records()
        ]
        title = f'"{self["label"]}" from a probability of {self["threshold"]:.4g}: % [95% interval]'
        yield Section(title, [["set", "n", "flagged", "precision", "recall"], *rows])


def results(own: Readings, chosen: Any, shown: Mapping[str, Any], cross_validate: Callable[[], Any]) -> dict[str, Any]:
    """What every choice reports: the scores on the rows that made it, and on rows that did not.

    Tests may be unlike the answers, so a choice on those is always cross-validated too.
    """
    name = "answers" if own.noun == "answer" else "validation"
    wanted = (name == "answers" or not shown) and len(own) > 1
    crossed = {f"{name}, cross-validated": cross_validate()} if wanted else {}
    return {"chosen_on": name, "validation": chosen, "held_out": crossed | dict(shown)}


def fit_temperature(readings: Readings) -> float:
    own = _one_label(readings)
    return points.best_temperature(own.probabilities, own.gold, own.weights)


def calibrate(own: Readings, tests: Mapping[str, Readings], before: Adjustment) -> tuple[Calibration, Adjustment]:
    """Fit a temperature on `own`, and show it on the `tests`."""
    own = own.where(~own.skipped)
    if len(own) < _FEW:
        messages.warn(f"{counted(len(own), own.noun)} are too few to calibrate on. Give more.")
    temperature = fit_temperature(own)

    def scores(readings: Readings, after: np.ndarray | None = None) -> dict[str, Any]:
        after = readings.labels.tempered(readings.probabilities, temperature) if after is None else after
        old, new = (_calibration_scores(each) for each in (readings, replace(readings, probabilities=after)))
        return {"n": len(readings)} | {f"{name}_before": value for name, value in old.items()} | new

    def cross_validate() -> dict[str, Any]:
        after = own.probabilities.copy()
        for fold in folds(own.gold.argmax(1)):
            after[fold] = own.labels.tempered(own.probabilities[fold], fit_temperature(own.where(~fold)))
        return scores(own, after)

    adjustment = replace(before.at_temperature(temperature), calibrated=True)
    if adjustment.threshold is not None:
        more = " With over two labels a few answers may change, so choose it again." * (len(own.labels) > 2)
        messages.note(f"The threshold moves with the probabilities, to {adjustment.threshold:.4g}.{more}")
    shown = {name: scores(test) for name, test in tests.items()}
    return Calibration(temperature=temperature, **results(own, scores(own), shown, cross_validate)), adjustment


def _calibration_scores(readings: Readings) -> dict[str, float]:
    own = _one_label(readings)
    return points.calibration_scores(own.probabilities, own.gold, own.weights)


def _one_label(readings: Readings) -> Readings:
    """Each tag of each text becomes a question of its own, with two labels."""
    if not readings.labels.multi_label:
        return readings
    chances, gold, given = (each.ravel() for each in (readings.probabilities, readings.gold, readings.given))
    return Readings(
        _YES_OR_NO,
        gold=np.c_[~gold, gold],
        probabilities=np.c_[np.maximum(1 - chances, 1e-8), chances],
        given=np.c_[~given, given],
        weights=np.repeat(readings.weights, len(readings.labels)),
        skipped=np.repeat(readings.skipped, len(readings.labels)),
    )


def threshold_aim(precision: float | None, recall: float | None) -> Aim:
    if (precision is None) == (recall is None):
        raise CadconError("A threshold can aim for a precision, a recall or an accuracy. Give one of them.")
    aim = Aim("recall" if precision is None else "precision", precision or recall or 0)
    if not 0 < aim.wanted <= 1:
        raise CadconError(f"The wanted {aim.measure} is {aim.wanted}. Give a fraction, such as 0.9.")
    return aim


def choose_threshold(
    own: Readings, tests: Mapping[str, Readings], adjustment: Adjustment, label: str, aim: Aim
) -> tuple[ThresholdChoice, Adjustment]:
    """Choose on `own`, at the adjustment's temperature, and show it on the `tests`."""
    column = own.labels.index(label)
    measure, wanted = aim

    def chances(readings: Readings) -> np.ndarray:
        return readings.labels.tempered(readings.probabilities, adjustment.temperature)[:, column]

    def best(readings: Readings) -> float | None:
        return points.threshold_for(measure, readings.gold[:, column], chances(readings), wanted, readings.weights)

    def scores(readings: Readings, flagged: np.ndarray) -> Mapping[str, Any]:
        return points.detection_scores(readings.gold[:, column], flagged, readings.weights)

    def cross_validate() -> Mapping[str, Any]:
        flagged = np.zeros(len(own), dtype=bool)
        for fold in folds(own.gold[:, column]):
            level = best(own.where(~fold))
            flagged[fold] = False if level is None else chances(own)[fold] >= level
        return scores(own, flagged)

    with_label = int(own.gold[:, column].sum())
    if (threshold := best(own)) is None:
        raise CadconError(
            f'No threshold gives "{label}" a {measure} of {wanted:.1%} on the {counted(len(own), own.noun)}, of which '
            f"{with_label:,} have that label. Ask for less, or give other data."
        )
    chosen = scores(own, chances(own) >= threshold)
    if (basis := chosen["flagged"] if measure == "precision" else with_label) < _FEW:
        messages.warn(f"That {measure} rests on {counted(basis, own.noun)}, so it may not hold. Give more.")
    shown = {name: scores(test, chances(test) >= threshold) for name, test in tests.items()}
    choice = ThresholdChoice(label=label, threshold=threshold, wanted={measure: wanted})
    choice |= results(own, chosen, shown, cross_validate)
    warn_of_misses(choice, measure, wanted)
    if adjustment.declining is not None:
        messages.warn(f"The run no longer declines, since that would change its {measure}.")
    return choice, replace(adjustment, declining=None).with_threshold(label, threshold, aim)


def warn_of_misses(choice: Choice, measure: str, wanted: float) -> None:
    for name, scores in choice["held_out"].items():
        if (interval := scores[f"{measure}_interval"]) and interval[1] < wanted:
            messages.warn(
                f"On {name}, the {measure} is {scores[measure]:.1%}: clearly less than the {wanted:.1%} wanted. A "
                "choice holds only on texts like those that made it."
            )


def folds(gold: np.ndarray) -> Iterator[np.ndarray]:
    """Each label's rows are dealt out in turn."""
    turns = np.argsort(np.argsort(gold, kind="stable")) % FOLDS
    return (turns == fold for fold in range(FOLDS))
