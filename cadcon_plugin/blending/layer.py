"""A fitted blend: one linear layer from its members' opinions and a text's spelling to an answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from cadcon_plugin.blending.characters import count_runs, spelling_vectors
from cadcon_plugin.blending.opinions import Opinion
from cadcon_plugin.data.example import Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction

LAYER = "blend.safetensors"


@dataclass(frozen=True)
class Layer:
    """The members know the first of the `labels`. Any others were added since, and only this layer predicts them."""

    labels: Labels
    member_weights: np.ndarray
    bias: np.ndarray
    vector_weights: np.ndarray
    """(size, labels), for the members' vectors side by side."""
    spelling_weights: np.ndarray
    """(size, labels). It has no rows if spelling is not used."""
    rarity: np.ndarray
    preference: np.ndarray
    """What multiplies each label's probability when the answer is chosen."""

    def probabilities(self, texts: Sequence[Text], opinions: Sequence[Opinion]) -> np.ndarray:
        """(texts, labels), from each member's opinion of the texts."""
        logits = np.hstack([each.vectors for each in opinions]) @ self.vector_weights + self.bias
        for weight, opinion in zip(self.member_weights, opinions, strict=True):
            logits += weight * member_logits(self.labels, opinion)
        if len(self.spelling_weights):
            logits += spelling_vectors(count_runs(texts), self.rarity) @ self.spelling_weights
        return self.labels.probabilities(logits)

    def decide(self, probabilities: np.ndarray, thresholds: Mapping[str, float] | None = None) -> np.ndarray:
        """The marks of the answers. A threshold is on a probability itself."""
        return self.labels.decide(probabilities if thresholds else probabilities * self.preference, thresholds)

    def predictions(
        self, texts: Sequence[Text], opinions: Sequence[Opinion], thresholds: Mapping[str, float] | None = None
    ) -> list[Prediction]:
        probabilities = self.probabilities(texts, opinions)
        answers = self.labels.answers(self.decide(probabilities, thresholds))
        return [
            Prediction.of(text, answer, dict(zip(self.labels, row, strict=True)))
            for text, answer, row in zip(texts, answers, probabilities.tolist(), strict=True)
        ]

    def save(self, folder: Path) -> None:
        arrays = {name: np.ascontiguousarray(value) for name, value in vars(self).items() if name != "labels"}
        save_file(arrays, folder / LAYER)

    @classmethod
    def load(cls, folder: Path, labels: Labels) -> Self:
        return cls(labels, **load_file(folder / LAYER))


def member_logits(labels: Labels, opinion: Opinion) -> np.ndarray:
    """(texts, labels), with 0 for a label that the member does not know."""
    logits = labels.logits(np.maximum(opinion.probabilities, 1e-9))
    return np.pad(logits, [(0, 0), (0, len(labels) - logits.shape[1])])
