"""From probabilities to a label, where one label may be the one to detect."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from cadcon_plugin.config.types import Fraction, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import count_labels, label_finder
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.metrics import CLASSIFICATION_METRICS, DETECTION_METRICS, classification_metrics
from cadcon_plugin.evaluation.operating_points import threshold_for
from cadcon_plugin.models.base import Model

Threshold = Fraction | Literal["tuned"]
ClassWeights = Literal["balanced"] | Mapping[str, Positive]


class Decision(nn.Module):
    """The likeliest label or, with a threshold, the positive one when its probability reaches that."""

    tuned: Tensor

    def __init__(self, positive_label: str | None, threshold: Threshold | None) -> None:
        super().__init__()
        if threshold is not None and positive_label is None:
            raise ValueError("threshold needs positive_label, the label whose probability it applies to.")
        self.positive_label = positive_label
        self.setting = threshold
        if threshold == "tuned":
            self.register_buffer("tuned", torch.tensor(0.5))

    @property
    def threshold(self) -> float | None:
        return float(self.tuned) if isinstance(self.setting, str) else self.setting

    def start(self, labels: Sequence[str], saved_threshold: float | None = None) -> None:
        if self.positive_label is not None:
            self.positive_label = label_finder(labels)(self.positive_label, "The model's positive_label")
        if self.setting == "tuned" and saved_threshold is not None:
            self.tuned.fill_(saved_threshold)

    def calibrate(
        self, validation: Sequence[Example], predict: Callable[[Sequence[Example]], list[Prediction]]
    ) -> None:
        if self.setting != "tuned":
            return
        gold = [example.label == self.positive_label for example in validation]
        if not any(gold):
            messages.warn(f'No validation text has the label "{self.positive_label}", so the threshold is not tuned.')
            return
        chances = [(each.probabilities or {})[self.positive_label or ""] for each in predict(validation)]
        # In the buffer's precision, so that the threshold is not rounded onto one of the chances.
        self.tuned.fill_(threshold_for("f1", np.array(gold), np.array(chances, dtype=np.float32)) or 0.0)

    def decide(self, probabilities: Mapping[str, float]) -> str:
        thresholds = {} if self.threshold is None else {self.positive_label or "": self.threshold}
        labels = Labels(probabilities)
        return labels[labels.decide(np.array([list(probabilities.values())]), thresholds).argmax()]


class LabelModel(Model):
    """A model that gives a text a label, by its `decision`, or tags."""

    decision: Decision

    def calibrate(self, validation: Sequence[Example]) -> None:
        self.decision.calibrate(validation, self.predict)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        metrics = classification_metrics(examples, predictions, self.labels, self.decision.positive_label)
        return metrics if self.decision.setting is None else metrics | {"threshold": self.decision.threshold}

    def metric_names(self) -> Sequence[str]:
        return CLASSIFICATION_METRICS if self.decision.positive_label is None else DETECTION_METRICS


def label_weights(
    class_weights: ClassWeights | None, examples: Sequence[Example], labels: Sequence[str]
) -> list[float] | None:
    """The weight of each label in the cross-entropy."""
    if class_weights is None:
        return None
    if isinstance(class_weights, str):
        counts = count_labels(examples)
        if Labels.of(labels).multi_label:
            texts = sum(len(example.texts) for example in examples)
            return [max(1, texts - counts[tag]) / counts[tag] for tag in labels]
        return [counts.total() / (len(labels) * counts[label]) for label in labels]
    find = label_finder(labels)
    named = {find(label, "The model's class_weights"): weight for label, weight in class_weights.items()}
    return [named.get(label, 1.0) for label in labels]
