"""Two models on the same rows: their difference, with its 95% interval."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cadcon_plugin.reports.bootstrap import LEVEL, RESAMPLES, tally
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


def micro_f1_of_counts(
    counts: np.ndarray, rows: np.ndarray, size: int, level: float = LEVEL
) -> tuple[Gain, Gain, Gain]:
    """A model's micro F1 on a few dozen texts, the baseline's, and the gain.

    `counts` is (texts, 2 models, 2): twice the tags that are right, and the given and the true tags together. Each
    text stands for some `rows`. A bootstrap would be too sure where few tags are wrong, or few differ. So, as in the
    "plus four" intervals of a share, it also draws from four made-up texts of `size` tags: right in both models, in
    each alone, and in neither.
    """
    right, wrong = (2 * size, 2 * size), (0, 2 * size)
    made_up = np.array([(right, right), (right, wrong), (wrong, right), (wrong, wrong)])
    kinds, kind_of = np.unique(np.vstack([counts, made_up]).reshape(-1, 4), axis=0, return_inverse=True)
    real = np.bincount(kind_of[: len(rows)], rows, len(kinds))
    padded = real + np.bincount(kind_of[len(rows) :], minlength=len(kinds))
    draws = np.random.default_rng(0).multinomial(round(padded.sum()), padded / padded.sum(), RESAMPLES)
    sums = (np.vstack([real, draws]) @ kinds).reshape(-1, 2, 2)
    own, theirs = (sums[..., 0] / np.maximum(sums[..., 1], 1)).T

    def around(scores: np.ndarray, other: np.ndarray) -> Gain:
        value, low, high = gain(scores, other, level)
        return Gain(value, min(value, low), max(value, high))

    return around(own, 0 * own), around(theirs, 0 * own), around(own, theirs)


def gain(scores: np.ndarray, baseline: np.ndarray, level: float = LEVEL) -> Gain:
    """From the scores on the same `row_draws`."""
    differences = scores - baseline
    return Gain(float(differences[0]), *np.nanquantile(differences[1:], [(1 - level) / 2, (1 + level) / 2]).tolist())


def gain_of_counts(fixed: float, broken: float, rows: float, level: float = LEVEL) -> Gain:
    """The gain in accuracy, from the rows that only the new model gets right and those that only the old one does.

    The interval is Agresti and Min's (2005). A bootstrap would be too sure where the models differ on a few rows.
    """
    padded = rows + 2
    spread = stats.norm.ppf((1 + level) / 2) * np.sqrt(fixed + broken + 1 - (fixed - broken) ** 2 / padded) / padded
    centre = (fixed - broken) / padded
    return Gain(float((fixed - broken) / rows), float(max(-1, centre - spread)), float(min(1, centre + spread)))
