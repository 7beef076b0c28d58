"""What a sample says of a model, and of its gain over another. docs/labelling.md gives the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cadcon_plugin.answers.sample import Sample
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.evaluation.shares import share_interval
from cadcon_plugin.reports.bootstrap import LEVEL
from cadcon_plugin.reports.paired import Gain, gain_of_counts, micro_f1_of_counts

Guesses = Mapping[str, frozenset[str]]
"""A model's label, or tags, for each text's key."""
_OF_TAGS = ("micro_f1", "baseline_micro_f1", "micro_f1_gain")


@dataclass(frozen=True)
class Evidence:
    figures: dict[str, Any]
    """The keys of `target` in harden.json. Each figure has a `value`, a `low` and a `high`, or is None."""

    @property
    def is_shown(self) -> bool:
        """Whether the gain's interval is above zero. Of tags it is that of micro F1, which gives partial credit."""
        gain = self.figures.get("micro_f1_gain", self.figures["gain"])
        return bool(gain and gain["low"] > 0)


def weigh(sample: Sample, guesses: Guesses, other: Guesses, labels: Sequence[str], compared: int = 1) -> Evidence:
    """Score `guesses` against those of an `other` model. Neither may have learnt from the answer that it guesses.

    Both have every text of the sample. `compared` is the number of models among which these answers chose the first.
    """
    names = ("accuracy", "baseline_accuracy", "gain", *(_OF_TAGS if Labels.of(labels).multi_label else ()))
    figures: dict[str, Any] = {"answered": len(sample.answered), "skipped": len(sample.skipped)}
    if not sample.answered:
        return Evidence(figures | dict.fromkeys(names))
    level = 1 - (1 - LEVEL) / compared
    scores = [accuracy(sample, guesses, level), accuracy(sample, other), _accuracy_gain(sample, guesses, other, level)]
    if Labels.of(labels).multi_label:
        scores += _micro_f1(sample, guesses, other, level)
    return Evidence(figures | {name: score._asdict() for name, score in zip(names, scores, strict=True)})


def accuracy(sample: Sample, guesses: Guesses, level: float = LEVEL) -> Gain:
    """On a sample that has answers. `low` counts its skips as wrong, and `high` as right."""
    right = round(sum(each.weight for each in sample.answered if guesses[text_key(each)] == each.target))
    answered = round(sum(each.weight for each in sample.answered))
    skipped = round(sum(each.weight for each in sample.skipped))
    at_worst = share_interval(right, answered + skipped, level)
    at_best = share_interval(right + skipped, answered + skipped, level)
    assert at_worst is not None
    assert at_best is not None
    return Gain(right / answered, at_worst[0], at_best[1])


def _accuracy_gain(sample: Sample, guesses: Guesses, other: Guesses, level: float) -> Gain:
    """A skipped text may go either way, unless both models give it the same label."""
    fixed = broken = 0.0
    for each in sample.answered:
        is_right, was_right = guesses[text_key(each)] == each.target, other[text_key(each)] == each.target
        fixed += each.weight * (is_right and not was_right)
        broken += each.weight * (was_right and not is_right)
    unknown = sum(each.weight for each in sample.skipped if guesses[text_key(each)] != other[text_key(each)])
    rows = sum(each.weight for each in sample.texts)
    return _between(
        (fixed - broken) / sum(each.weight for each in sample.answered),
        at_worst=gain_of_counts(fixed, broken + unknown, rows, level),
        at_best=gain_of_counts(fixed + unknown, broken, rows, level),
    )


def _micro_f1(sample: Sample, guesses: Guesses, other: Guesses, level: float) -> list[Gain]:
    """For the ends of the intervals, a skipped text has the tags of one model, or those of the other, or other ones."""
    pairs = [(guesses[text_key(each)], other[text_key(each)]) for each in sample.texts]
    known = [frozenset(each.target or ()) for each in sample.answered]
    unknown = pairs[len(known) :]
    weights = np.array([each.weight for each in sample.texts])
    size = max(1, round(np.mean([len(gold) for gold in known])))

    def scores(supposed: Sequence[frozenset[str]]) -> tuple[Gain, Gain, Gain]:
        rows = list(zip([*known, *supposed], pairs, strict=False))
        counts = [[(2 * len(gold & tags), len(gold) + len(tags)) for tags in pair] for gold, pair in rows]
        return micro_f1_of_counts(np.array(counts), weights[: len(rows)], size, level)

    measured = scores([])
    if not unknown:
        return list(measured)
    own_right = scores([own for own, _ in unknown])
    other_right = scores([theirs for _, theirs in unknown])
    both_wrong = scores([frozenset(f"\0{number}" for number in range(size))] * len(unknown))
    only_own_right = scores([own - theirs or own for own, theirs in unknown])
    only_other_right = scores([theirs - own or theirs for own, theirs in unknown])
    gains = [each[2] for each in (own_right, other_right, both_wrong, only_own_right, only_other_right)]
    return [
        _between(measured[0].value, both_wrong[0], own_right[0]),
        _between(measured[1].value, both_wrong[1], other_right[1]),
        _between(measured[2].value, min(gains, key=lambda gain: gain.low), max(gains, key=lambda gain: gain.high)),
    ]


def _between(value: float, at_worst: Gain, at_best: Gain) -> Gain:
    return Gain(value, min(value, at_worst.low), max(value, at_best.high))
