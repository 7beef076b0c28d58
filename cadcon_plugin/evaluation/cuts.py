"""Where to stop answering, so that the answers that are given reach a wanted accuracy."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

# A cut falls short of the wanted accuracy by more than the slack in at most one search in ten. The sureness is a
# little above that, since its critical value comes from a simulation.
_SURENESS = 0.92
_SLACK = 0.02
# Validation data has no text about something else, so its accuracy alone might never ask to decline one.
_MOST_ANSWERED = 0.95
_MOST_CUTS = 200
_SIMULATIONS = 4000


class _Cuts(NamedTuple):
    """For each cut that is tried, from the strictest on, what the rows that it answers give."""

    levels: np.ndarray
    accuracies: np.ndarray
    sizes: np.ndarray
    """How many rows of equal weight would say as much (Kish's effective sample size)."""


def cut_for(
    wanted: float, right: np.ndarray, doubts: np.ndarray, weights: np.ndarray | None = None, scale: float = 1
) -> float | None:
    """The highest doubt to answer at that the rows vouch for, or None. `scale` multiplies their number.

    Some cut would pass a fixed test by luck, since many are tried. So its evidence must beat what the luckiest of all
    cuts gets from a model that misses by the slack (the maximum-statistic test of Westfall and Young, 1993).
    """
    cuts = _cuts(right, doubts, weights)
    evidence = _evidence(wanted, cuts.accuracies, scale * cuts.sizes)
    passing = cuts.levels[evidence > _luck(wanted, round(scale * len(right))) + 1e-9]
    return float(passing[-1]) if len(passing) else None


def likeliest_cut(wanted: float, right: np.ndarray, doubts: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The cut with the best claim to the wanted accuracy, for rows that vouch for none."""
    cuts = _cuts(right, doubts, weights)
    standard_scores = (cuts.accuracies - wanted + _SLACK) * np.sqrt(cuts.sizes)
    return float(cuts.levels[standard_scores.argmax()])


def fewest_rows(wanted: float) -> int:
    """Fewer cannot vouch for the accuracy, even with no mistake."""
    return int(np.ceil(np.log(1 - _SURENESS) / np.log(_too_low(wanted))))


def _cuts(right: np.ndarray, doubts: np.ndarray, weights: np.ndarray | None) -> _Cuts:
    """Each lies halfway between the doubts of two rows."""
    weights = np.ones(len(right)) if weights is None else weights
    levels, level_of = np.unique(doubts, return_inverse=True)
    rows, answered, hits, squares = (
        np.bincount(level_of, each).cumsum() for each in (None, weights, weights * right, weights**2)
    )
    tried = np.unique(np.maximum(np.searchsorted(rows, _counts(len(right)), side="right") - 1, 0))
    halfway = (levels + np.append(levels[1:], levels[-1] + 1e-3)) / 2
    return _Cuts(halfway[tried], (hits / answered)[tried], (answered**2 / squares)[tried])


def _counts(rows: int) -> np.ndarray:
    """How many of the rows each cut answers."""
    most = max(1, int(_MOST_ANSWERED * rows))
    return np.unique(np.linspace(1, most, min(most, _MOST_CUTS)).round().astype(int))


def _evidence(wanted: float, accuracies: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The log likelihood ratio against an accuracy that misses by the slack. It is 0 below the wanted one."""
    from scipy.special import rel_entr

    low = _too_low(wanted)
    divergence = rel_entr(accuracies, low) + rel_entr(np.maximum(0, 1 - accuracies), 1 - low)
    return np.where(accuracies >= wanted - 1e-12, sizes * divergence, 0)


@lru_cache(maxsize=64)
def _luck(wanted: float, rows: int) -> float:
    """The evidence that the best cut of a model that misses by the slack rarely exceeds."""
    counts = _counts(rows)
    steps = np.diff(counts, prepend=0)
    hits = np.random.default_rng(0).binomial(steps, _too_low(wanted), (_SIMULATIONS, len(counts))).cumsum(1)
    return float(np.quantile(_evidence(wanted, hits / counts, counts).max(1), _SURENESS, method="higher"))


def _too_low(wanted: float) -> float:
    return max(wanted - _SLACK, 1e-9)
