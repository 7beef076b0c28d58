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
