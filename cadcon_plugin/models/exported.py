"""Saved models, opened only to predict. This imports neither torch nor transformers, which take seconds."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cadcon_plugin.blending.layer import Layer
from cadcon_plugin.blending.opinions import Opinion
from cadcon_plugin.data.example import Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.saved_tokenizer import SavedTokenizer
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.models.answers import WithVectors, predict_labels, trained_thresholds
from cadcon_plugin.models.hypotheses import zero_shot_predictions
from cadcon_plugin.models.saved_blend import blend_predictions
from cadcon_plugin.models.settings_file import read_rules
from cadcon_plugin.text.cleaning import add_cleaning


class _Rule(NamedTuple):
    positive_label: str | None = None
    threshold: float | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any], labels: Sequence[str], tuned: float | None) -> Self:
        if (positive := settings.get("positive_label")) is not None:
            positive = label_finder(labels)(positive, "The model's positive_label")
        threshold = settings.get("threshold")
        return cls(positive, tuned if threshold == "tuned" else threshold)


class Exported:
    """Gives the predictions of the model that saved its folder."""

    labels: Labels
    tag_thresholds: dict[str, float] | None = None
    decision = _Rule()

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return self.predict_with_vectors(texts)[0]

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        raise NotImplementedError

    def unwrapped(self) -> Self:
        return self


class ExportedClassifier(Exported):
    """`graph` is an ONNX `Graph`, or a `SavedNetwork`."""

    def __init__(self, folder: Path, settings: Mapping[str, Any], graph: Any) -> None:
        self.graph = graph
        self.labels = Labels.of(graph.labels)
        self.tag_thresholds = graph.tag_thresholds
        tokenizer = SavedTokenizer(folder)
        rules = read_rules(folder, required=bool(settings.get("clean")) or settings.get("threshold") is not None)
        self.encoder = TextEncoder(tokenizer, tokenizer.model_max_length, rules.keeps_end)
        add_cleaning(self.encoder.backend, rules.clean)
        self.decision = _Rule.of(settings, self.labels, rules.threshold)

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        return self.encoder.encode(texts)

    def read(self, tokens: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray | None]:
        chances, vectors = self.graph.read(tokens)
        return chances, vectors

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return predict_labels(self, texts)[0]

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        return predict_labels(self, texts, keep_vectors=True)


class ExportedZeroShot(Exported):
    def __init__(self, reader: ExportedClassifier, settings: Mapping[str, Any]) -> None:
        self.reader = reader
        self.backbone = settings["backbone"]
        self.hypotheses = dict(sorted(settings["hypotheses"].items()))
        self.labels = Labels(self.hypotheses)

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        return zero_shot_predictions(self.reader, self.backbone, self.hypotheses, texts), None


class ExportedBlend(Exported):
    """`saved` is what `read_blend` gives."""

    def __init__(
        self, folder: Path, settings: Mapping[str, Any], saved: Mapping[str, Any], members: Sequence[Exported]
    ) -> None:
        self.members = members
        self.labels = Labels.from_json(saved)
        self.layer = Layer.load(folder, self.labels)
        self.tag_thresholds = saved["tag_thresholds"]
        self.decision = _Rule.of(settings, self.labels, saved["threshold"])

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        members = [partial(_opinion, member) for member in self.members]
        return blend_predictions(self.layer, members, texts, trained_thresholds(self))


def _opinion(member: Exported, texts: Sequence[Text]) -> Opinion:
    return Opinion.of(member.labels, *member.predict_with_vectors(texts))
