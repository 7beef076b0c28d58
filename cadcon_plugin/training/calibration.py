"""Calibrating a finished run and choosing its threshold. Validation data chooses, and other data only shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import Tags
from cadcon_plugin.evaluation import operating_points as points
from cadcon_plugin.evaluation.evaluate import Predict, predict_all
from cadcon_plugin.evaluation.shares import show_share
from cadcon_plugin.evaluation.tags import chances_of, memberships
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.tables.showing import Section, Shown

Answers = tuple[np.ndarray, np.ndarray]
"""The model's probabilities as it was trained, and the number of each gold label or, of tags, whether each fits."""

FOLDS = 5
_FEW = 30
CROSS_VALIDATED = "validation, cross-validated"


class Evidence(NamedTuple):
    labels: Sequence[str]
    chosen_on: Answers
    held_out: dict[str, Answers]

    @classmethod
    def of(
        cls, predict: Predict, labels: Sequence[str], validation: list[Example], tests: Mapping[str, list[Example]]
    ) -> "Evidence":
        def answers(name: str, examples: list[Example]) -> Answers:
            chances = chances_of(predict_all(predict, examples, name), labels)
            if isinstance(labels, Tags):
                return chances, memberships((example.target for example in examples), labels)
            return chances, np.array([labels.index(example.label or "") for example in examples])

        return cls(labels, answers("validation", validation), {name: answers(name, own) for name, own in tests.items()})


class Choice(Shown, dict[str, Any]):
    def records(self) -> list[dict[str, Any]]:
        sets = [("validation", self["validation"]), *self["held_out"].items()]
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


def calibrate(evidence: Evidence, before: Adjustment) -> tuple[Calibration, Adjustment]:
    labels, chosen_on, held_out = evidence
    if len(chosen_on[1]) < _FEW:
        messages.warn(f"{counted(len(chosen_on[1]), 'validation text')} are too few to calibrate on. Give more.")
    each_text = len(labels) if isinstance(labels, Tags) else 1
    if isinstance(labels, Tags):
        chosen_on, held_out = _yes_or_no(chosen_on), {name: _yes_or_no(own) for name, own in held_out.items()}
    temperature = points.fit_temperature(*chosen_on)

    def scores(answers: Answers, after: np.ndarray) -> dict[str, Any]:
        before = {f"{name}_before": value for name, value in points.calibration_scores(*answers).items()}
        return {"n": len(after) // each_text} | before | points.calibration_scores(after, answers[1])

    shown = {name: scores(answers, points.tempered(answers[0], temperature)) for name, answers in held_out.items()}
    if not shown and len(chosen_on[1]) >= FOLDS:
        chances, gold = chosen_on
        after = chances.copy()
        for fold in folds(gold):
            after[fold] = points.tempered(chances[fold], points.fit_temperature(chances[~fold], gold[~fold]))
        shown = {CROSS_VALIDATED: scores(chosen_on, after)}
    adjustment = before.at_temperature(temperature)
    if adjustment.threshold is not None:
        more = " With over two labels a few answers may change, so choose it again." * (len(labels) > 2)
        messages.note(f"The threshold moves with the probabilities, to {adjustment.threshold:.4g}.{more}")
    own = scores(chosen_on, points.tempered(chosen_on[0], temperature))
    return Calibration(temperature=temperature, validation=own, held_out=shown), adjustment


def _yes_or_no(answers: Answers) -> Answers:
    """Each tag of each text, as a question with two labels."""
    chances = answers[0].ravel()
    return np.c_[np.maximum(1 - chances, 1e-8), chances], answers[1].ravel().astype(int)


def threshold_goal(precision: float | None, recall: float | None) -> tuple[points.Goal, float]:
    if (precision is None) == (recall is None):
        raise CadconError("A threshold can aim for a precision, a recall or an accuracy. Give one of them.")
    goal: points.Goal = "recall" if precision is None else "precision"
    wanted = precision or recall or 0
    if not 0 < wanted <= 1:
        raise CadconError(f"The wanted {goal} is {wanted}. Give a fraction, such as 0.9.")
    return goal, wanted


def choose_threshold(
    evidence: Evidence, adjustment: Adjustment, label: str, goal: points.Goal, wanted: float
) -> tuple[ThresholdChoice, Adjustment]:
    """At the adjustment's temperature."""
    labels, chosen_on, held_out = evidence
    number = labels.index(label)

    def of_label(answers: Answers) -> Answers:
        if isinstance(labels, Tags):
            return answers[1][:, number], points.logistic(
                points.log_odds(answers[0][:, number]) / adjustment.temperature
            )
        return answers[1] == number, points.tempered(answers[0], adjustment.temperature)[:, number]

    gold, chances = of_label(chosen_on)
    if (threshold := points.threshold_for(goal, gold, chances, wanted)) is None:
        raise CadconError(
            f'No threshold gives "{label}" a {goal} of {wanted:.1%} on the validation data, where '
            f"{gold.sum():,} of {counted(len(gold), 'text')} have that label. Ask for less, or give other data."
        )
    own = points.detection_scores(gold, chances >= threshold)
    if (basis := own["flagged"] if goal == "precision" else int(gold.sum())) < _FEW:
        messages.warn(f"That {goal} rests on {counted(basis, 'validation text')}, so it may not hold. Give more.")
    pairs = {name: of_label(answers) for name, answers in held_out.items()}
    shown = {name: points.detection_scores(truth, each >= threshold) for name, (truth, each) in pairs.items()}
    if not shown:
        flagged = np.zeros_like(gold)
        for fold in folds(gold):
            level = points.threshold_for(goal, gold[~fold], chances[~fold], wanted)
            flagged[fold] = False if level is None else chances[fold] >= level
        shown = {CROSS_VALIDATED: points.detection_scores(gold, flagged)}
    for name, scores in shown.items():
        if (interval := scores[f"{goal}_interval"]) and interval[1] < wanted:
            messages.warn(f"On {name}, the {goal} is {scores[goal]:.1%}: clearly less than the {wanted:.1%} wanted.")
    choice = ThresholdChoice(label=label, threshold=threshold, wanted={goal: wanted}, validation=own, held_out=shown)
    if adjustment.declining is not None:
        messages.warn(f"The run no longer declines, since that would change its {goal}.")
    return choice, replace(adjustment, declining=None).with_threshold(label, threshold)


def folds(gold: np.ndarray) -> Iterator[np.ndarray]:
    """Each label's rows are dealt out in turn."""
    turns = np.argsort(np.argsort(gold, kind="stable")) % FOLDS
    return (turns == fold for fold in range(FOLDS))
