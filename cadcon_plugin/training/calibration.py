"""Calibrating a finished run and choosing its threshold. Validation data chooses, and other data only shows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.checks import count_shared_texts
from cadcon_plugin.data.example import Example, fingerprint
from cadcon_plugin.evaluation import operating_points as points
from cadcon_plugin.evaluation.evaluate import predict_all
from cadcon_plugin.evaluation.shares import show_share
from cadcon_plugin.models.adjusted import ADJUSTMENT, Adjustment
from cadcon_plugin.models.adjusted_model import Adjusted
from cadcon_plugin.storage.files import write_json
from cadcon_plugin.storage.run_files import RECORD, read_record
from cadcon_plugin.tables.memory import Data, Named, name_of, path_of
from cadcon_plugin.tables.showing import Section, Shown
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.trained_texts import warn_if_trained_on

if TYPE_CHECKING:
    from cadcon_plugin.training.run import Run

Settings = Mapping[str, Any] | None
Answers = tuple[np.ndarray, np.ndarray]
"""The model's probabilities as it was trained, and the number of each gold label."""

FOLDS = 5
_FEW = 30
_CROSS_VALIDATED = "validation, cross-validated"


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


def calibrate(run: "Run", validation: Data, tests: Sequence[Data], settings: Settings) -> Calibration:
    run.require_classifier("Probabilities")
    chosen_on, held_out = _answers(run, validation, tests, settings)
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
    adjustment = Adjustment.of(run.path, run.model).at_temperature(temperature)
    if adjustment.threshold is not None:
        more = " With over two labels a few answers may change, so choose it again." * (len(run.model.labels) > 2)
        messages.note(f"The threshold moves with the probabilities, to {adjustment.threshold:.4g}.{more}")
    _keep(run, adjustment)
    own = scores(chosen_on, points.tempered(chosen_on[0], temperature))
    return Calibration(temperature=temperature, validation=own, held_out=shown)


def choose_threshold(
    run: "Run",
    validation: Data,
    tests: Sequence[Data],
    settings: Settings,
    precision: float | None,
    recall: float | None,
    label: str | None,
) -> ThresholdChoice:
    if (precision is None) == (recall is None):
        raise CadconError("A threshold can aim for a precision or for a recall. Give one of the two.")
    goal: points.Goal = "recall" if precision is None else "precision"
    wanted = precision or recall or 0
    if not 0 < wanted <= 1:
        raise CadconError(f"The wanted {goal} is {wanted}. Give a fraction, such as 0.9.")
    adjustment = run.with_threshold(0.5, label)
    number = run.model.labels.index(adjustment.label)

    def of_label(answers: Answers) -> Answers:
        return answers[1] == number, points.tempered(answers[0], adjustment.temperature)[:, number]

    chosen_on, held_out = _answers(run, validation, tests, settings)
    gold, chances = of_label(chosen_on)
    if (threshold := points.threshold_for(goal, wanted, gold, chances)) is None:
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
            level = points.threshold_for(goal, wanted, gold[~fold], chances[~fold])
            flagged[fold] = False if level is None else chances[fold] >= level
        shown = {_CROSS_VALIDATED: points.detection_scores(gold, flagged)}
    for name, scores in shown.items():
        if (interval := scores[f"{goal}_interval"]) and interval[1] < wanted:
            messages.warn(f"On {name}, the {goal} is {scores[goal]:.1%}: clearly less than the {wanted:.1%} wanted.")
    _keep(run, replace(adjustment, threshold=threshold))
    return ThresholdChoice(
        label=adjustment.label, threshold=threshold, wanted={goal: wanted}, validation=own, held_out=shown
    )


def reset(run: "Run") -> None:
    """Back to the run as it was trained."""
    if run.metrics.get("measured_before_export"):
        raise CadconError(f"{run.path} is an export, whose graph holds its temperature. Reset its source, and export.")
    record = read_record(run.path)
    write_json(run.path / RECORD, record | {"files": [name for name in record["files"] if name != ADJUSTMENT]})
    (run.path / ADJUSTMENT).unlink(missing_ok=True)


def _keep(run: "Run", adjustment: Adjustment) -> None:
    run.keep(ADJUSTMENT, adjustment.to_json())
    run.model = Adjusted(run.model, adjustment)


def _folds(gold: np.ndarray) -> Iterator[np.ndarray]:
    """Each label's rows are dealt out in turn."""
    turns = np.argsort(np.argsort(gold, kind="stable")) % FOLDS
    return (turns == fold for fold in range(FOLDS))


def _answers(
    run: "Run", validation: Data, tests: Sequence[Data], settings: Settings
) -> tuple[Answers, dict[str, Answers]]:
    model = run.model.model if isinstance(run.model, Adjusted) else run.model
    labels = list(model.labels)

    def answers(name: str, examples: list[Example]) -> Answers:
        chances = [each.probabilities or {} for each in predict_all(model.predict, examples, name)]
        gold = [labels.index(example.label or "") for example in examples]
        return np.array([[each[label] for label in labels] for each in chances]), np.array(gold)

    chosen_on, held_out = _own_data(run) if validation is None else (run.read(validation, settings), {})
    if tests:
        named = [test if path_of(test) else Named(test, "test") for test in tests]
        held_out = {name_of(test): run.read(test, settings) for test in named}
    if validation is not None:
        warn_if_trained_on(run.path, chosen_on, name_of(validation))
    for name, examples in held_out.items():
        if shared := count_shared_texts(chosen_on, examples):
            messages.warn(f"{name} shares {counted(shared, 'text')} with the validation data, which flatters it.")
    return answers("validation", chosen_on), {name: answers(name, examples) for name, examples in held_out.items()}


def _own_data(run: "Run") -> tuple[list[Example], dict[str, list[Example]]]:
    record, fix = read_record(run.path), "Give labelled rows that it did not train on, with --validation."
    started_in = Path(record.get("working_dir", ""))
    try:
        with messages.muted(), chdir(started_in if started_in.is_dir() else "."):
            data = load_datasets(Experiment.from_config(run.config, str(run.path)))
    except CadconError as error:
        raise CadconError(f"The data of {run.path} cannot be read again: {error}\n{fix}") from None
    if fingerprint(data.validation) != record["data"]["validation"]["sha256"]:
        raise CadconError(f"The validation data of {run.path} has changed since training. {fix}")
    return data.validation, data.tests
