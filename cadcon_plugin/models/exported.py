"""An exported run, opened only to predict. It imports neither torch nor transformers, which take seconds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cadcon_plugin.data.example import Text
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.onnx_graph import Graph
from cadcon_plugin.encoder.saved_tokenizer import SavedTokenizer
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.models.answers import WithVectors, predict_labels
from cadcon_plugin.models.settings_file import read_rules
from cadcon_plugin.storage.run_files import require_whole_model
from cadcon_plugin.text.cleaning import add_cleaning


class _Rule(NamedTuple):
    positive_label: str | None
    threshold: float | None


class Exported:
    """Gives the predictions of the run's `onnx_classifier`."""

    @classmethod
    def open(cls, run: Path, settings: Any, graph: Any = None) -> Self | None:
        """None for any other model, and for settings that the model's own checks must explain.

        `graph` stands in for the ONNX one.
        """
        match settings:
            case {"type": "onnx_classifier", "positive_label": str() | None as positive, "threshold": None}:
                return cls(run, positive, None, bool(settings.get("clean")), graph)
            case {"type": "onnx_classifier", "positive_label": str(positive), "threshold": threshold} if (
                threshold == "tuned" or (isinstance(threshold, int | float) and 0 <= threshold <= 1)
            ):
                return cls(run, positive, threshold, True, graph)
        return None

    def __init__(self, run: Path, positive: str | None, threshold: Any, has_rules: bool, graph: Any) -> None:
        require_whole_model(run, is_export=True)
        folder = run / "model"
        self.graph = graph or Graph(folder)
        self.labels, self.tag_thresholds = self.graph.labels, self.graph.tag_thresholds
        tokenizer = SavedTokenizer(folder)
        rules = read_rules(folder, required=has_rules)
        self.encoder = TextEncoder(tokenizer, tokenizer.model_max_length, rules.keeps_end)
        add_cleaning(self.encoder.backend, rules.clean)
        threshold = rules.threshold if threshold == "tuned" else threshold
        if positive is not None:
            positive = label_finder(self.labels)(positive, "The model's positive_label")
        self.decision = _Rule(positive, threshold)

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        return self.encoder.encode(texts)

    def read(self, tokens: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray | None]:
        return self.graph.read(tokens)

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return predict_labels(self, texts)[0]

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        return predict_labels(self, texts, keep_vectors=True)

    def unwrapped(self) -> Self:
        return self
