"""Classification metrics."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction

CLASSIFICATION_METRICS = (
    "combined_accuracy",
    "accuracy",
    "macro_f1",
    "balanced_accuracy",
    "pair_accuracy",
    "loss",
    "per_label",
    "counterfactual",
)
TAG_METRICS = ("micro_f1", "micro_precision", "micro_recall")
_MOST_LABELS_WITH_ZEROS = 20
DETECTION_METRICS = ("f1", "precision", "recall", *CLASSIFICATION_METRICS)


def classification_metrics(
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    labels: Sequence[str],
    positive_label: str | None = None,
) -> dict[str, Any]:
    """`Labels.scores`, with `n`, the `loss` and, of one label a text, the `confusion`.

    With `positive_label`, that label's `precision`, `recall` and `f1` also stand at the top level. A model that may
    decline is scored on the texts that it answered, whose share is its `coverage`.
    """
    labels = Labels.of(labels)
    gold = labels.marks(example.target for example in examples)
    guessed = labels.marks(prediction.guess for prediction in predictions)
    answered = np.array([not prediction.declined for prediction in predictions], dtype=bool)
    metrics = _of_answers(labels, gold[answered], guessed[answered], labels.chances(predictions)[answered])
    if positive_label is not None:
        metrics |= {name: metrics["per_label"][positive_label][name] for name in ("precision", "recall", "f1")}
    if answered.all() and all(prediction.doubt is None for prediction in predictions):
        return metrics
    return metrics | {
        "n": len(gold),
        "answered": int(answered.sum()),
        "coverage": float(answered.mean()),
        "accuracy_without_declining": float(labels.right(gold, guessed).mean()),
    }


def _of_answers(labels: Labels, gold: np.ndarray, given: np.ndarray, chances: np.ndarray) -> dict[str, Any]:
    """The loss leaves out a gold "(none)" that the model has no probability for."""
    scores = labels.scores(gold, given)
    per_label = scores.pop("per_label")
    losses = labels.losses(gold, chances)[gold.any(1) | labels.multi_label]
    loss = float(losses.mean()) if len(losses) else 0.0
    metrics = {"n": len(gold), **scores, "loss": loss, "per_label": per_label}
    if not labels.multi_label:
        metrics["confusion"] = _confusion(labels.answers(gold), labels.answers(given), list(per_label))
    return metrics


def _confusion(gold: Sequence[Any], guessed: Sequence[Any], labels: Sequence[str]) -> dict[str, dict[str, int]]:
    """Counts by gold and then by predicted label. With many labels, zeros are left out."""
    zeros = dict.fromkeys(labels, 0) if len(labels) <= _MOST_LABELS_WITH_ZEROS else {}
    counts = {label: dict(zeros) for label in labels}
    for (right, guess), count in Counter(zip(gold, guessed, strict=True)).items():
        counts[right][guess] = count
    return counts
