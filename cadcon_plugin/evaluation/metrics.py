"""Classification metrics."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import Tags
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.tags import tag_metrics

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
_MOST_LABELS_WITH_ZEROS = 20
DETECTION_METRICS = ("f1", "precision", "recall", *CLASSIFICATION_METRICS)


def classification_metrics(
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    labels: Sequence[str],
    positive_label: str | None = None,
) -> dict[str, Any]:
    """Macro F1 covers the labels that are gold or predicted, and balanced accuracy those that are gold.

    With `positive_label`, that label's `precision`, `recall` and `f1` also stand at the top level. A model that may
    decline is scored on the texts that it answered, whose share is its `coverage`.
    """
    if isinstance(labels, Tags):
        return tag_metrics(examples, predictions, labels)
    if all(each.doubt is None and each.withheld is None for each in predictions):
        return _of_answers(examples, predictions, labels, positive_label)
    pairs = list(zip(examples, predictions, strict=True))
    answered = [pair for pair in pairs if pair[1].withheld is None]
    right = sum(example.label == (prediction.label or prediction.withheld) for example, prediction in pairs)
    return _of_answers([each for each, _ in answered], [each for _, each in answered], labels, positive_label) | {
        "n": len(pairs),
        "answered": len(answered),
        "coverage": len(answered) / len(pairs),
        "accuracy_without_declining": right / len(pairs),
    }


def _of_answers(
    examples: Sequence[Example], predictions: Sequence[Prediction], labels: Sequence[str], positive_label: str | None
) -> dict[str, Any]:
    """With no text, every score is 0."""
    from sklearn.metrics import precision_recall_fscore_support

    numbers = {label: number for number, label in enumerate(labels)}
    gold = [numbers[example.label or ""] for example in examples]
    guessed = [numbers[prediction.label or ""] for prediction in predictions]
    precision, recall, f1, support = (
        precision_recall_fscore_support(gold, guessed, labels=range(len(labels)), zero_division=0)
        if gold
        else np.zeros((4, len(labels)))
    )
    gold_probabilities = [
        (prediction.probabilities or {}).get(labels[number], 0.0)
        for number, prediction in zip(gold, predictions, strict=True)
    ]
    metrics: dict[str, Any] = {
        "n": len(gold),
        "accuracy": sum(right == guess for right, guess in zip(gold, guessed, strict=True)) / max(1, len(gold)),
        "macro_f1": float(f1[sorted({*gold, *guessed})].mean()) if gold else 0.0,
        "balanced_accuracy": float(recall[support > 0].mean()) if gold else 0.0,
        "loss": -sum(math.log(max(probability, 1e-12)) for probability in gold_probabilities) / max(1, len(gold)),
        "per_label": {
            label: {
                "precision": float(precision[number]),
                "recall": float(recall[number]),
                "f1": float(f1[number]),
                "n": int(support[number]),
            }
            for label, number in numbers.items()
        },
        "confusion": _confusion(gold, guessed, labels),
    }
    if positive_label is not None:
        metrics |= {name: metrics["per_label"][positive_label][name] for name in ("precision", "recall", "f1")}
    return metrics


def _confusion(gold: Sequence[int], guessed: Sequence[int], labels: Sequence[str]) -> dict[str, dict[str, int]]:
    """Counts by gold and then by predicted label. With many labels, zeros are left out."""
    zeros = dict.fromkeys(labels, 0) if len(labels) <= _MOST_LABELS_WITH_ZEROS else {}
    counts = {label: dict(zeros) for label in labels}
    for (right, guess), count in Counter(zip(gold, guessed, strict=True)).items():
        counts[labels[right]][labels[guess]] = count
    return counts
