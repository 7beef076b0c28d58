"""Giving a new model the goals of the one that it replaces: its calibration, thresholds and accuracy."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.models.adjusted import Adjustment, Aim
from cadcon_plugin.storage.files import write_json
from cadcon_plugin.storage.run_files import ADJUSTMENT
from cadcon_plugin.training import calibration, declining
from cadcon_plugin.training.held_out import ENOUGH_ANSWERS, HeldOut
from cadcon_plugin.training.readings import Readings


class _Renewal(NamedTuple):
    adjustment: Adjustment
    met: bool
    said: str
    coverage: float | None = None


def renew_goals(
    previous: Path,
    staging: Path,
    held_out: HeldOut,
    tag_thresholds: Mapping[str, float] | None = None,
    renamed: Mapping[str, str] = {},
) -> dict[str, Any] | None:
    """Write into the run `staging` the decision that meets the goals of the run `previous`. No model is run.

    `held_out` and `tag_thresholds` are the new model's, and `renamed` gives the new name of each renamed label.
    It returns None if there was no goal, and otherwise the `goals`, whether the answers show them to be `met`, how
    many answers that `rests_on`, the `coverage` of a model that declines, and the `message` that it also prints.
    """
    before = Adjustment.kept_in(previous / "model")
    if before is None or not (before.goals or before.threshold is not None):
        return None
    answers = held_out.of_batch()
    enough = held_out.count() >= ENOUGH_ANSWERS
    adjustment = Adjustment.for_labels(answers.labels, tag_thresholds)
    steps = []
    with messages.muted():
        if before.calibrated:
            steps.append(_calibration(answers if enough else None, adjustment))
            adjustment = steps[-1].adjustment
        for label in before.aims or ([] if before.threshold is None else before.thresholds):
            name = renamed.get(label, label)
            steps.append(
                _threshold(answers, enough, adjustment, name, before.aims.get(label), before.thresholds[label])
            )
            adjustment = steps[-1].adjustment
        if before.declining is not None:
            steps.append(_accuracy(answers, enough, adjustment, before.declining.accuracy))
            adjustment = steps[-1].adjustment
    write_json(staging / ADJUSTMENT, adjustment.to_json())
    met = all(step.met for step in steps)
    basis = f"The current batch has {counted(held_out.count(), 'answer')} to choose on"
    basis += "." if enough else f", and a choice takes {ENOUGH_ANSWERS}."
    message = " ".join([basis, *(step.said for step in steps)])
    (messages.note if met else messages.warn)(message)
    return {
        "goals": adjustment.goals,
        "met": met,
        "rests_on": held_out.count(),
        "coverage": steps[-1].coverage,
        "message": message,
    }


def _calibration(answers: Readings | None, adjustment: Adjustment) -> _Renewal:
    if answers is None:
        return _Renewal(replace(adjustment, calibrated=True), False, "The new model is not calibrated yet.")
    return _Renewal(calibration.calibrate(answers, {}, adjustment)[1], True, "The new model is calibrated again.")


def _threshold(
    answers: Readings, enough: bool, adjustment: Adjustment, label: str, aim: Aim | None, earlier: float
) -> _Renewal:
    """A threshold with no `aim` was not chosen for one, or by a release that kept none."""
    if label not in answers.labels:
        return _Renewal(adjustment, False, f'The new model has no label "{label}", so its threshold is gone.')
    kept = adjustment.with_threshold(label, earlier, aim)
    keeps = f'"{label}" keeps the earlier threshold, {earlier:.4g}'
    if aim is None:
        return _Renewal(kept, False, f"{keeps}, whose goal is not known. Choose it again with `cadcon threshold`.")
    goal = f"a {aim.measure} of {100 * aim.wanted:g}%"
    if not enough:
        return _Renewal(kept, False, f"{keeps}, which may no longer give {goal}.")
    try:
        choice, chosen = calibration.choose_threshold(answers, {}, adjustment, label, aim)
    except CadconError:
        return _Renewal(kept, False, f"{keeps}, since no threshold gives {goal} on those answers.")
    return _Renewal(chosen, True, f'"{label}" is given from a probability of {choice["threshold"]:.4g}, for {goal}.')


def _accuracy(answers: Readings, enough: bool, adjustment: Adjustment, wanted: float) -> _Renewal:
    goal = f"an accuracy of {100 * wanted:g}%"
    if enough and (rule := declining.vouched_rule(answers, adjustment, wanted)) is not None:
        chosen = replace(adjustment, declining=rule)
        coverage = declining.scores_of(answers, chosen)["coverage"]
        return _Renewal(chosen, True, f"For {goal}, the new model answers about {coverage:.0%} of texts.", coverage)
    chosen = replace(adjustment, declining=declining.cautious_rule(answers if enough else None, adjustment, wanted))
    said = (
        f"Nothing vouches for {goal} yet, so the new model declines every text that it is less than "
        f"{100 * wanted:g}% sure of"
    )
    if not enough:
        return _Renewal(chosen, False, f"{said}. Label more texts, and run harden again.")
    scores = declining.scores_of(answers, chosen)
    shown = f"It answers {scores['coverage']:.0%} of those texts"
    shown += "" if scores["accuracy"] is None else f", and is right on {scores['accuracy']:.0%} of them"
    advice = "Label more texts, and run harden again."
    return _Renewal(chosen, False, f"{said}, or that the answers speak against. {shown}. {advice}", scores["coverage"])
