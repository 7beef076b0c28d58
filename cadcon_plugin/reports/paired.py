"""Two models on the same rows: their difference, with its 95% interval."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cadcon_plugin.reports.bootstrap import LEVEL, RESAMPLES, sides, tally
from cadcon_plugin.reports.columns import Score


class Gain(NamedTuple):
    value: float
    low: float
    high: float


def row_draws(rows: int, seed: int) -> np.ndarray:
    """How often each row is counted: once each, and then in each of the bootstrap's draws."""
    even = np.ones(rows)
    return np.vstack([even, np.random.default_rng(abs(seed)).multinomial(rows, even / rows, RESAMPLES)])


def macro_f1(records: Sequence[dict[str, Any]], draws: np.ndarray, of_rewrites: bool = False) -> np.ndarray:
    counted = tally(records, Score("", "counterfactual" if of_rewrites else "original", "macro_f1", ""))
    assert counted is not None
    return counted.score(draws @ counted.counts)


def micro_f1(records: Sequence[dict[str, Any]], draws: np.ndarray) -> np.ndarray:
    counted = tally(records, Score("", "original", "micro_f1", ""))
    assert counted is not None
    return counted.score(draws @ counted.counts)


def micro_f1_of_few(records: Sequence[dict[str, Any]], baseline: Sequence[dict[str, Any]]) -> tuple[Gain, Gain, Gain]:
    """A model's micro F1 on a few dozen texts, the baseline's, and the gain.

    A bootstrap would be too sure where few tags are wrong, or few differ. So, as in the "plus four" intervals of a
    share, it also draws from four made-up texts: right in both models, in each alone, and in neither.
    """
    size = max(1, round(np.mean([len(sides(each)[1]) for each in records])))
    gold, wrong = ([str(number) for number in range(start, start + size)] for start in (0, size))
    draws = row_draws(len(records) + 4, 0)
    draws[0, len(records) :] = 0
    own, theirs = (
        micro_f1([*real, *({"gold": gold, "labels": each} for each in made_up)], draws)
        for real, made_up in ((records, (gold, gold, wrong, wrong)), (baseline, (gold, wrong, gold, wrong)))
    )

    def around(scores: np.ndarray, other: np.ndarray) -> Gain:
        value, low, high = gain(scores, other)
        return Gain(value, min(value, low), max(value, high))

    return around(own, 0 * own), around(theirs, 0 * own), around(own, theirs)


def gain(scores: np.ndarray, baseline: np.ndarray) -> Gain:
    """From the scores on the same `row_draws`."""
    differences = scores - baseline
    return Gain(float(differences[0]), *np.nanquantile(differences[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist())


def accuracy_gain(right: np.ndarray, baseline_right: np.ndarray) -> Gain:
    """Agresti and Min's interval (2005). A bootstrap would be too sure where the models differ on a few rows."""
    fixed, broken, rows = (right > baseline_right).sum(), (right < baseline_right).sum(), len(right) + 2
    spread = stats.norm.ppf((1 + LEVEL) / 2) * np.sqrt(fixed + broken + 1 - (fixed - broken) ** 2 / rows) / rows
    centre = (fixed - broken) / rows
    return Gain(float((fixed - broken) / len(right)), float(max(-1, centre - spread)), float(min(1, centre + spread)))
