"""From texts to labelled predictions, whatever computes the probabilities. Importing this loads no torch."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from cadcon_plugin.data.coverage import Coverage, coverage_of
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.tokens import Tokens

CHUNK = 1024
WithVectors = tuple[list[Prediction], np.ndarray | None]


class Answering(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    def encode(self, texts: Sequence[Text]) -> list[Tokens]: ...

    def read(self, tokens: Sequence[Tokens]) -> tuple[Any, Any]:
        """Probabilities, (texts, labels), and vectors, (texts, size) or None. Each is a tensor or an array."""


def predict_labels(model: Answering, texts: Sequence[Text], keep_vectors: bool = False) -> WithVectors:
    labels = Labels.of(model.labels)
    thresholds = trained_thresholds(model)
    predictions, kept = [], []
    for start in range(0, len(texts), CHUNK):
        chunk = texts[start : start + CHUNK]
        tokens = model.encode(chunk)
        if (coverage := coverage_of(model)) is not None:
            count_coverage(model, tokens, coverage)
        rows, vectors = model.read(tokens)
        kept += [np.asarray(vectors)] if keep_vectors and vectors is not None else []
        predictions += labels.predictions(chunk, np.asarray(rows).astype(float), thresholds)
    return predictions, np.concatenate(kept) if kept else None


def trained_thresholds(model: Any) -> Mapping[str, float]:
    """For `Labels.decide`: a model's `tag_thresholds`, or the one of its `decision`, or none."""
    decision = getattr(model, "decision", None)
    if decision is not None and decision.threshold is not None:
        return {decision.positive_label: decision.threshold}
    return getattr(model, "tag_thresholds", None) or {}


def count_coverage(model: Answering, tokens: Sequence[Tokens], coverage: Coverage) -> None:
    """Add these texts to the counts. Special tokens and those of a prompt are no part of a text."""
    unknown = model.encoder.tokenizer.unk_token_id if hasattr(model, "encoder") else None
    frame = model.encode([Example("", text_pair="")])[0].ids
    for text in tokens:
        coverage.texts += 1
        coverage.tokens += len(text.ids) - len(frame)
        coverage.unknown += 0 if unknown is None else text.ids.count(unknown) - frame.count(unknown)
        coverage.cut += text.truncated
        coverage.max_length = max(coverage.max_length, len(text.ids))
