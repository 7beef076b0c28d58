"""The texts that a model learnt as answers, with what it said of each before it had learnt that one.

The model's own probabilities for those texts flatter it, so every later score and choice uses these instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.checks import text_hash
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.adjusted import Predicting
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.declining import Region
from cadcon_plugin.storage.files import read_versioned, write_json
from cadcon_plugin.storage.run_files import HELD_OUT
from cadcon_plugin.training.readings import Readings

FORMAT_VERSION = 1
ENOUGH_ANSWERS = 30
_FIX = "Restore it, or run harden again."


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A row of `readings` for each of the `hashes`. Its probabilities are NaN where every fit had learnt the text."""

    hashes: Sequence[str]
    readings: Readings
    scores: np.ndarray
    """Whether each is a person's answer to a text that was drawn at random from the current batch."""

    @classmethod
    def of(
        cls,
        labels: Sequence[str],
        answers: Sequence[Example],
        probabilities: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        scores: np.ndarray | None = None,
        vectors: np.ndarray | None = None,
        others: tuple[np.ndarray, np.ndarray] | None = None,
        given: np.ndarray | None = None,
    ) -> Self:
        """Each array has a row for each of the `answers`. One with no target was skipped, and is not learnt.

        `given` marks the held-out decisions, where the probabilities alone do not make them. With the answers'
        `vectors`, and the probabilities and vectors of `others` of their batch, a cut can decline unfamiliar texts.
        """
        labels = Labels.of(labels)
        shape = (len(answers), len(labels))
        probabilities = np.full(shape, np.nan) if probabilities is None else np.reshape(probabilities, shape)
        region = None
        if vectors is not None and others is not None and len(others[1]):
            region = Region.fit(others[1], labels.decide(others[0]))
        readings = Readings(
            labels,
            gold=labels.marks(answer.target for answer in answers),
            probabilities=probabilities.astype(float),
            given=labels.decide(probabilities) if given is None else np.asarray(given, dtype=bool),
            weights=np.ones(len(answers)) if weights is None else np.asarray(weights, dtype=float),
            skipped=np.array([answer.target is None for answer in answers], dtype=bool),
            log_distances=region.log_distances(vectors) if region and vectors is not None else None,
            region=region,
            noun="answer",
        )
        scores = np.zeros(len(answers), dtype=bool) if scores is None else np.asarray(scores, dtype=bool)
        return cls([text_hash(answer) for answer in answers], readings, scores)

    def write(self, run: Path) -> None:
        """No text and no vector is kept."""
        own = self.readings
        probabilities = [
            row.tolist() if known else None for row, known in zip(own.probabilities, self.known, strict=True)
        ]
        record = {
            "format_version": FORMAT_VERSION,
            **own.labels.to_json(),
            "hashes": list(self.hashes),
            "gold": own.labels.answers(own.gold),
            "given": own.labels.answers(own.given),
            "probabilities": probabilities,
            "weights": own.weights.tolist(),
            "skipped": own.skipped.tolist(),
            "scores": self.scores.tolist(),
            "log_distances": None if own.log_distances is None else own.log_distances.tolist(),
            "region": own.region and own.region.to_json(),
        }
        write_json(run / HELD_OUT, record)

    @classmethod
    def read(cls, run: Path) -> Self | None:
        """None for a run that keeps none."""
        if not (run / HELD_OUT).exists():
            return None
        record = read_versioned(run / HELD_OUT, FORMAT_VERSION, _FIX)
        try:
            return cls._from_json(record)
        except (KeyError, TypeError, ValueError) as error:
            raise CadconError(f"{run / HELD_OUT} is damaged. {_FIX}") from error

    @classmethod
    def _from_json(cls, record: Any) -> Self:
        labels = Labels.from_json(record)
        count = len(record["hashes"])
        shape = (count, len(labels))

        def column(name: str, kind: type) -> np.ndarray:
            return np.array(record[name], dtype=kind).reshape(count)

        skipped = column("skipped", bool)
        probabilities = [row or [np.nan] * len(labels) for row in record["probabilities"]]
        readings = Readings(
            labels,
            gold=labels.marks(record["gold"]).reshape(shape) & ~skipped[:, None],
            probabilities=np.array(probabilities, dtype=float).reshape(shape),
            given=labels.marks(record["given"]).reshape(shape),
            weights=column("weights", float),
            skipped=skipped,
            log_distances=column("log_distances", float) if record["region"] else None,
            region=record["region"] and Region.from_json(record["region"]),
            noun="answer",
        )
        return cls(record["hashes"], readings, column("scores", bool))

    @cached_property
    def known(self) -> np.ndarray:
        """Whether each row has probabilities."""
        return np.asarray(np.isfinite(self.readings.probabilities).all(1))

    @cached_property
    def learnt(self) -> dict[str, int]:
        """The row of each learnt text, by its hash."""
        return {each: row for row, each in enumerate(self.hashes) if not self.readings.skipped[row]}

    @cached_property
    def replaced(self) -> set[str]:
        """The hashes of the learnt texts that have held-out probabilities."""
        return {each for each, row in self.learnt.items() if self.known[row]}

    def of_batch(self) -> Readings:
        """The rows that describe the current batch."""
        return self.readings.where(self.known & self.scores & (self.readings.weights > 0))

    def count(self) -> int:
        """How many of the current batch's rows are answers, and not skips."""
        return int((~self.of_batch().skipped).sum())

    def instead_of(self, prediction: Prediction, text: Text) -> Prediction:
        """The held-out prediction for a text that has one, and otherwise the model's own."""
        if (key := text_hash(text)) not in self.replaced:
            return prediction
        own = self.readings.where(np.array([self.learnt[key]]))
        probabilities = dict(zip(own.labels, own.probabilities[0].tolist(), strict=True))
        return Prediction.of(text, own.labels.answers(own.given)[0], probabilities)


@dataclass(frozen=True)
class Unlearnt:
    """Predicts as `model` would if it had not learnt the text in question as an answer."""

    model: Predicting
    held_out: HeldOut

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return list(map(self.held_out.instead_of, self.model.predict(texts), texts))

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        predictions, vectors = self.model.predict_with_vectors(texts)
        return list(map(self.held_out.instead_of, predictions, texts)), vectors
