"""Choosing a temperature and a threshold from a classifier's probabilities, and measuring what they give."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from cadcon_plugin.evaluation.shares import share_interval

Goal = Literal["precision", "recall"]

TEMPERATURES = (0.05, 20.0)
_BINS = 10


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """As if the logits were divided by `temperature`. Labels run along the last axis."""
    from scipy.special import softmax

    return np.asarray(softmax(np.log(np.maximum(probabilities, 1e-300)) / temperature, axis=-1))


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


def threshold_for(goal: Goal, wanted: float, gold: np.ndarray, chances: np.ndarray) -> float | None:
    """Of the thresholds that reach `wanted`, the best in the other measure, halfway to the next chance below it."""
    from sklearn.metrics import precision_recall_curve

    if not gold.any():
        return None
    precision, recall, levels = precision_recall_curve(gold, chances)
    own, other = (precision, recall) if goal == "precision" else (recall, precision)
    reaching = [at for at in range(len(levels)) if own[at] >= wanted]
    if not reaching:
        return None
    best = max(reaching, key=lambda at: (other[at], own[at]))
    below = levels[best - 1] if best else 0.0
    halfway = (below + levels[best]) / 2
    return float(halfway if halfway > below else levels[best])


def detection_scores(gold: np.ndarray, flagged: np.ndarray) -> Mapping[str, Any]:
    hits = int((gold & flagged).sum())
    scores: dict[str, Any] = {"n": len(gold), "flagged": int(flagged.sum())}
    for name, total in (("precision", scores["flagged"]), ("recall", int(gold.sum()))):
        scores |= {name: hits / total if total else None, f"{name}_interval": share_interval(hits, total)}
    return scores
