"""Scores and thresholds where a text has any number of labels."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.operating_points import threshold_for

TAG_METRICS = ("micro_f1", "micro_precision", "micro_recall")
# With this many validation texts of a tag, its own best threshold counts as much as the shared one.
_TEXTS_FOR_HALF = 20


def memberships(sets: Iterable[Collection[str] | None], tags: Sequence[str]) -> np.ndarray:
    """(texts, tags): whether each text has each tag."""
    return np.array([[tag in (own or ()) for tag in tags] for own in sets], dtype=bool).reshape(-1, len(tags))


def chances_of(predictions: Sequence[Prediction], labels: Sequence[str]) -> np.ndarray:
    return np.array([[(each.probabilities or {})[label] for label in labels] for each in predictions])


def tag_metrics(examples: Sequence[Example], predictions: Sequence[Prediction], tags: Sequence[str]) -> dict[str, Any]:
    """`accuracy` is the share of texts with just the right tags. Macro F1 covers the tags that are gold or given."""
    gold = memberships((each.target for each in examples), tags)
    given = memberships((each.labels for each in predictions), tags)
    counts = np.array([(gold & given).sum(0), given.sum(0), gold.sum(0)]).T

    def scores(hits: int, flagged: int, true: int) -> dict[str, float]:
        return {
            "precision": hits / max(1, flagged),
            "recall": hits / max(1, true),
            "f1": 2 * hits / max(1, flagged + true),
        }

    per_label = {tag: scores(*own) | {"n": own[2]} for tag, own in zip(tags, counts.tolist(), strict=True)}
    seen = [per_label[tag]["f1"] for tag, own in zip(tags, counts, strict=True) if own.any()]
    chances = chances_of(predictions, tags)
    return {
        "n": len(gold),
        **{f"micro_{name}": value for name, value in scores(*counts.sum(0).tolist()).items()},
        "macro_f1": sum(seen) / max(1, len(seen)),
        "accuracy": float((gold == given).all(1).mean()),
        "loss": float(-np.log(np.maximum(np.where(gold, chances, 1 - chances), 1e-12)).mean()),
        "per_label": per_label,
    }


def tag_thresholds(gold: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each tag, between its own threshold of best F1 and the one that is best for all tags together.

    The fewer texts have a tag, the more its own best is luck, and the nearer it stays to the shared one.
    """
    shared = threshold_for("f1", gold.ravel(), chances.ravel()) or 0.5
    own = [threshold_for("f1", truth, each) or shared for truth, each in zip(gold.T, chances.T, strict=True)]
    trust = gold.sum(0) / (gold.sum(0) + _TEXTS_FOR_HALF)
    # Not in log-odds, where a tag that is hardly learnt, and best flagged everywhere, would pull far too hard.
    return np.asarray(trust * np.array(own) + (1 - trust) * shared)
