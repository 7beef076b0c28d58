"""Calibrating a finished run and choosing its threshold. Validation data chooses, and other data only shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example
from cadcon_plugin.evaluation import operating_points as points
from cadcon_plugin.evaluation.evaluate import Predict, predict_all
from cadcon_plugin.evaluation.shares import show_share
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.tables.showing import Section, Shown

Answers = tuple[np.ndarray, np.ndarray]
"""The model's probabilities as it was trained, and the number of each gold label."""

FOLDS = 5
_FEW = 30
_CROSS_VALIDATED = "validation, cross-validated"


class Evidence(NamedTuple):
    labels: Sequence[str]
    chosen_on: Answers
    held_out: dict[str, Answers]

    @classmethod
    def of(
        cls, predict: Predict, labels: Sequence[str], validation: list[Example], tests: Mapping[str, list[Example]]
    ) -> "Evidence":
        def answers(name: str, examples: list[Example]) -> Answers:
            chances = [each.probabilities or {} for each in predict_all(predict, examples, name)]
            gold = [labels.index(example.label or "") for example in examples]
            return np.array([[each[label] for label in labels] for each in chances]), np.array(gold)

        return cls(labels, answers("validation", validation), {name: answers(name, own) for name, own in tests.items()})


class _Choice(Shown, dict[str, Any]):
    def records(self) -> list[dict[str, Any]]:
        sets = [("validation", self["validation"]), *self["held_out"].items()]
        return [{"set": name, **scores} for name, scores in sets]


class Calibration(_Choice):
    def sections(self) -> Iterator[Section]:
        rows = [
            [each["set"], f"{each['n']:,}"]
            + [f"{each[f'{name}_before']:.3f} > {each[name]:.3f}" for name in ("loss", "calibration_error")]
            for each in self.records()
        ]
        title = f"Before and after a temperature of {self['temperature']:.3g}"
        yield Section(title, [["set", "n", "loss", "calibration error"], *rows])


class ThresholdChoice(_Choice):
    def sections(self) -> Iterator[Section]:
        rows = [
            [each["set"], f"{each['n']:,}", f"{each['flagged']:,}"]
            + [show_share(each[name], each[f"{name}_interval"]) for name in ("precision", "recall")]
            for each in self.records()
        ]
        title = f'"{self["label"]}" from a probability of {self["threshold"]:.4g}: % [95% interval]'
        yield Section(title, [["set", "n", "flagged", "precision", "recall"], *rows])


def calibrate(evidence: Evidence, before: Adjustment) -> tuple[Calibration, Adjustment]:
    labels, chosen_on, held_out = evidence
    if len(chosen_on[1]) < _FEW:
        messages.warn(f"{counted(len(chosen_on[1]), 'validation text')} are too few to calibrate on. Give more.")
    temperature = points.fit_temperature(*chosen_on)

    def scores(answers: Answers, after: np.ndarray) -> dict[str, Any]:
        before = {f"{name}_before": value for name, value in points.calibration_scores(*answers).items()}
        return {"n": len(after)} | before | points.calibration_scores(after, answers[1])

    shown = {name: scores(answers, points.tempered(answers[0], temperature)) for name, answers in held_out.items()}
    if not shown and len(chosen_on[1]) >= FOLDS:
        chances, gold = chosen_on
        after = chances.copy()
        for fold in _folds(gold):
            after[fold] = points.tempered(chances[fold], points.fit_temperature(chances[~fold], gold[~fold]))
        shown = {_CROSS_VALIDATED: scores(chosen_on, after)}
    adjustment = before.at_temperature(temperature)
    if adjustment.threshold is not None:
        more = " With over two labels a few answers may change, so choose it again." * (len(labels) > 2)
        messages.note(f"The threshold moves with the probabilities, to {adjustment.threshold:.4g}.{more}")
    own = scores(chosen_on, points.tempered(chosen_on[0], temperature))
    return Calibration(temperature=temperature, validation=own, held_out=shown), adjustment


def threshold_goal(precision: float | None, recall: float | None) -> tuple[points.Goal, float]:
    if (precision is None) == (recall is None):
        raise CadconError("A threshold can aim for a precision or for a recall. Give one of the two.")
    goal: points.Goal = "recall" if precision is None else "precision"
    wanted = precision or recall or 0
    if not 0 < wanted <= 1:
        raise CadconError(f"The wanted {goal} is {wanted}. Give a fraction, such as 0.9.")
    return goal, wanted


def choose_threshold(
    evidence: Evidence, adjustment: Adjustment, goal: points.Goal, wanted: float
) -> tuple[ThresholdChoice, Adjustment]:
    """For the adjustment's label, at its temperature."""
    labels, chosen_on, held_out = evidence
    number = labels.index(adjustment.label)

    def of_label(answers: Answers) -> Answers:
        return answers[1] == number, points.tempered(answers[0], adjustment.temperature)[:, number]

    gold, chances = of_label(chosen_on)
    if (threshold := points.threshold_for(goal, gold, chances, wanted)) is None:
        raise CadconError(
            f'No threshold gives "{adjustment.label}" a {goal} of {wanted:.1%} on the validation data, where '
            f"{gold.sum():,} of {counted(len(gold), 'text')} have that label. Ask for less, or give other data."
        )
    own = points.detection_scores(gold, chances >= threshold)
    if (basis := own["flagged"] if goal == "precision" else int(gold.sum())) < _FEW:
        messages.warn(f"That {goal} rests on {counted(basis, 'validation text')}, so it may not hold. Give more.")
    pairs = {name: of_label(answers) for name, answers in held_out.items()}
    shown = {name: points.detection_scores(truth, each >= threshold) for name, (truth, each) in pairs.items()}
    if not shown:
        flagged = np.zeros_like(gold)
        for fold in _folds(gold):
            level = points.threshold_for(goal, gold[~fold], chances[~fold], wanted)
            flagged[fold] = False if level is None else chances[fold] >= level
        shown = {_CROSS_VALIDATED: points.detection_scores(gold, flagged)}
    for name, scores in shown.items():
        if (interval := scores[f"{goal}_interval"]) and interval[1] < wanted:
            messages.warn(f"On {name}, the {goal} is {scores[goal]:.1%}: clearly less than the {wanted:.1%} wanted.")
    choice = ThresholdChoice(
        label=adjustment.label, threshold=threshold, wanted={goal: wanted}, validation=own, held_out=shown
    )
    return choice, replace(adjustment, threshold=threshold)


def _folds(gold: np.ndarray) -> Iterator[np.ndarray]:
    """Each label's rows are dealt out in turn."""
    turns = np.argsort(np.argsort(gold, kind="stable")) % FOLDS
    return (turns == fold for fold in range(FOLDS))
