"""Choosing a temperature and a threshold from a classifier's probabilities, and measuring what they give."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from cadcon_plugin.evaluation.shares import share_interval

Goal = Literal["precision", "recall", "f1"]

TEMPERATURES = (0.05, 20.0)
_BINS = 10


def best_temperature(probabilities: np.ndarray, gold: np.ndarray, weights: np.ndarray) -> float:
    """The temperature with the least cross-entropy (Guo et al. 2017), for the marks `gold` of one label a row.

    The targets are smoothed as in Platt scaling, so that a few rows that are all right do not ask for certainty.
    A row whose label the model lacks asks for equal probabilities.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    rows, labels = probabilities.shape
    targets = np.where(gold, rows + 1, 1 / (labels - 1))
    targets *= (weights / targets.sum(1))[:, None]
    logits = np.log(np.maximum(probabilities, 1e-300))

    def loss(log_temperature: float) -> float:
        return float(-(targets * log_softmax(logits / np.exp(log_temperature), axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURES), method="bounded").x))


def calibration_scores(probabilities: np.ndarray, gold: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """Cross-entropy, and the mean gap between confidence and accuracy over ten bins of confidence."""
    confidence = probabilities.max(1)
    right = gold[np.arange(len(gold)), probabilities.argmax(1)]
    gaps = np.bincount(np.minimum(confidence * _BINS, _BINS - 1).astype(int), weights * (confidence - right))
    losses = -np.log(np.maximum(probabilities[gold], 1e-12))
    loss = np.average(losses, weights=weights[gold.any(1)]) if len(losses) else 0
    return {"loss": float(loss), "calibration_error": float(np.abs(gaps).sum() / weights.sum())}


def threshold_for(
    goal: Goal, gold: np.ndarray, chances: np.ndarray, wanted: float = 0, weights: np.ndarray | None = None
) -> float | None:
    """The best threshold, halfway between two of the chances, or None if none gives the precision or recall `wanted`.

    Of those that give it, the best in the other measure is taken. Of those with the highest F1, the nearest to 0.5.
    """
    if not gold.any():
        return None
    levels, level_of = np.unique(chances, return_inverse=True)
    weights = np.ones(len(gold)) if weights is None else weights
    flagged, hits = (np.bincount(level_of, each)[::-1].cumsum()[::-1] for each in (weights, weights * gold))
    below = np.concatenate([np.zeros(1, levels.dtype), levels[:-1]])
    # Between neighbouring floats there is no halfway.
    halfway = np.where((below + levels) / 2 > below, (below + levels) / 2, levels)
    precision, recall = hits / flagged, hits / hits[0]
    first, then = {
        "precision": (recall, precision),
        "recall": (precision, recall),
        "f1": (2 * hits / (flagged + hits[0]), -abs(halfway - 0.5)),
    }[goal]
    allowed = np.flatnonzero((then >= wanted) | (goal == "f1"))
    return float(halfway[allowed[np.lexsort((-then[allowed], -first[allowed]))[0]]]) if len(allowed) else None


def detection_scores(gold: np.ndarray, flagged: np.ndarray, weights: np.ndarray) -> Mapping[str, Any]:
    return (
        {"n": len(gold), "flagged": int(flagged.sum())}
        | weighted_share("precision", gold[flagged], weights[flagged])
        | weighted_share("recall", flagged[gold], weights[gold])
    )


def weighted_share(name: str, hits: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """The share under `name`, or None of no rows, and its interval for the rows' effective number."""
    if not len(hits):
        return {name: None, f"{name}_interval": None}
    share = float(np.average(hits, weights=weights))
    size = round(float(weights.sum() ** 2 / (weights**2).sum()))
    return {name: share, f"{name}_interval": share_interval(round(share * size), size)}
