"""What a model makes of labelled rows: all that a calibration, a threshold or a cut is chosen from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.evaluate import CHUNK
from cadcon_plugin.models.adjusted import Predicting
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.declining import Region


@dataclass(frozen=True, eq=False)
class Readings:
    """Each array has a row for each text. `probabilities` and `given` are the model's own, before any adjustment."""

    labels: Labels
    gold: np.ndarray
    probabilities: np.ndarray
    given: np.ndarray
    weights: np.ndarray
    skipped: np.ndarray
    """Texts that a person passed over. No answer to one counts as right."""
    log_distances: np.ndarray | None = None
    region: Region | None = None
    """What the distances are from."""
    noun: str = "validation text"
    """What a message calls one row."""

    @classmethod
    def of(cls, labels: Labels, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Self:
        return cls(
            labels,
            gold=labels.marks(example.target for example in examples),
            probabilities=labels.chances(predictions),
            given=labels.marks(prediction.guess for prediction in predictions),
            weights=np.ones(len(examples)),
            skipped=np.zeros(len(examples), dtype=bool),
        )

    def __len__(self) -> int:
        return len(self.gold)

    def where(self, rows: np.ndarray) -> Self:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)})


def read(model: Predicting, labels: Labels, examples: Sequence[Example], name: str, region: Region | None) -> Readings:
    """Run the model on the examples, with `name` on the progress bar."""
    predictions, vectors = _predict(model, examples, name, with_vectors=region is not None)
    readings = Readings.of(labels, examples, predictions)
    if region is None or vectors is None:
        return readings
    return replace(readings, region=region, log_distances=region.log_distances(vectors))


def fit_region(model: Predicting, labels: Labels, train: Sequence[Example]) -> Region | None:
    """None if the model gives no vectors, or the texts are too few."""
    vectors = _predict(model, train, "training texts", with_vectors=True)[1]
    return None if vectors is None else Region.fit(vectors, labels.marks(example.target for example in train))


def _predict(model: Predicting, examples: Sequence[Example], name: str, with_vectors: bool) -> WithVectors:
    predictions = []
    vectors = []
    with messages.progress(name, len(examples)) as bar:
        for start in range(0, len(examples), CHUNK):
            chunk = examples[start : start + CHUNK]
            own, own_vectors = model.predict_with_vectors(chunk) if with_vectors else (model.predict(chunk), None)
            predictions += own
            vectors += [] if own_vectors is None else [own_vectors]
            bar.update(len(chunk))
    return predictions, np.concatenate(vectors) if vectors else None
