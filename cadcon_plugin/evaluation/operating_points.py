"""Choosing a temperature and a threshold from a classifier's probabilities, and measuring what they give."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from cadcon_plugin.evaluation.shares import share_interval

Goal = Literal["precision", "recall", "f1"]

TEMPERATURES = (0.05, 20.0)
_BINS = 10


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """As if the logits were divided by `temperature`. Labels run along the last axis."""
    from scipy.special import softmax

    return np.asarray(softmax(np.log(np.maximum(probabilities, 1e-300)) / temperature, axis=-1))


def log_odds(chances: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(np.maximum(chances, 1e-30)) - np.log(np.maximum(1 - chances, 1e-8)))


def logistic(logits: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def fit_temperature(probabilities: np.ndarray, gold: np.ndarray) -> float:
    """The temperature with the least cross-entropy (Guo et al. 2017).

    The targets are smoothed as in Platt scaling, so that a few rows that are all right do not ask for certainty.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    rows, labels = probabilities.shape
    targets = np.full((rows, labels), 1 / (rows + 2) / (labels - 1))
    targets[np.arange(rows), gold] = (rows + 1) / (rows + 2)
    logits = np.log(np.maximum(probabilities, 1e-300))

    def loss(log_temperature: float) -> float:
        return float(-(targets * log_softmax(logits / np.exp(log_temperature), axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURES), method="bounded").x))


def calibration_scores(probabilities: np.ndarray, gold: np.ndarray) -> dict[str, float]:
    """Cross-entropy, and the mean gap between confidence and accuracy over ten bins of confidence."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == gold
    gaps = np.bincount(np.minimum(confidence * _BINS, _BINS - 1).astype(int), weights=confidence - right)
    loss = -np.log(np.maximum(probabilities[np.arange(len(gold)), gold], 1e-12)).mean()
    return {"loss": float(loss), "calibration_error": float(np.abs(gaps).sum() / len(gold))}


def threshold_for(goal: Goal, gold: np.ndarray, chances: np.ndarray, wanted: float = 0) -> float | None:
    """The best threshold, halfway between two of the chances, or None if none gives the precision or recall `wanted`.

    Of those that give it, the best in the other measure is taken. Of those with the highest F1, the nearest to 0.5.
    """
    if not gold.any():
        return None
    levels, level_of = np.unique(chances, return_inverse=True)
    flagged, hits = (np.bincount(level_of, weights)[::-1].cumsum()[::-1] for weights in (None, gold))
    below = np.concatenate([np.zeros(1, levels.dtype), levels[:-1]])
    # Between neighbouring floats there is no halfway.
    halfway = np.where((below + levels) / 2 > below, (below + levels) / 2, levels)
    precision, recall = hits / flagged, hits / gold.sum()
    first, then = {
        "precision": (recall, precision),
        "recall": (precision, recall),
        "f1": (2 * hits / (flagged + gold.sum()), -abs(halfway - 0.5)),
    }[goal]
    allowed = np.flatnonzero((then >= wanted) | (goal == "f1"))
    return float(halfway[allowed[np.lexsort((-then[allowed], -first[allowed]))[0]]]) if len(allowed) else None


def detection_scores(gold: np.ndarray, flagged: np.ndarray) -> Mapping[str, Any]:
    hits = int((gold & flagged).sum())
    scores: dict[str, Any] = {"n": len(gold), "flagged": int(flagged.sum())}
    for name, total in (("precision", scores["flagged"]), ("recall", int(gold.sum()))):
        scores |= {name: hits / total if total else None, f"{name}_interval": share_interval(hits, total)}
    return scores
