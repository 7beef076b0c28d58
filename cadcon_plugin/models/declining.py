"""When a classifier gives no answer: where it is unsure, or a text is unlike its training data. This loads no torch."""

import math
from base64 import b64decode, b64encode
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from cadcon_plugin.data.label_space import Labels

# A mean of fewer vectors would be close to one text's, from which that text can be guessed.
FEWEST_TEXTS = 5
_TEXTS_PER_DIRECTION = 15
_MOST_DIRECTIONS = 32
# The log-odds beyond which single precision gives the other labels a probability of 0.
_SUREST = 100.0


@dataclass(frozen=True, eq=False)
class Region:
    """Where the training texts' vectors lie: each label's mean, and the main directions of the spread about those.

    An export goes to strangers, so it holds nothing of any one text. A whole covariance of few texts would span them.
    """

    means: np.ndarray
    """(labels, size), of vectors of length 1."""
    directions: np.ndarray
    """(directions, size). An offset's squared length, less its squared products with these, is its Mahalanobis."""

    @classmethod
    def fit(cls, vectors: np.ndarray, marks: np.ndarray) -> Self | None:
        """A text with several tags goes with its rarest. Labels with few texts share one mean.

        None if there are too few texts for any mean.
        """
        units = _units(vectors)
        rarest = np.where(marks, marks.sum(0), np.inf).argmin(1)
        groups = np.where(marks.any(1), rarest, marks.shape[1])
        counts = np.bincount(groups)
        groups = np.where(counts[groups] < FEWEST_TEXTS, -1, groups)
        parts = [part for group in np.unique(groups) if len(part := units[groups == group]) >= FEWEST_TEXTS]
        if not parts:
            return None
        offsets = np.concatenate([part - part.mean(0) for part in parts])
        spreads, axes = np.linalg.eigh(offsets.T @ offsets)
        kept = min(_MOST_DIRECTIONS, len(offsets) // _TEXTS_PER_DIRECTION, len(spreads) // 2)
        spreads, axes = np.maximum(spreads[::-1], 1e-12), axes.T[::-1]
        shrinking = np.sqrt(np.maximum(0, 1 - spreads[kept:].mean() / spreads[:kept]))
        means = np.array([part.mean(0) for part in parts])
        return cls(means.astype("<f4"), (shrinking[:, None] * axes[:kept]).astype("<f4"))

    def log_distances(self, vectors: np.ndarray) -> np.ndarray:
        """The log of the squared distance to the nearest mean."""

        def squared(points: np.ndarray, means: np.ndarray) -> Any:
            return (points**2).sum(1)[:, None] - 2 * points @ means.T + (means**2).sum(1)

        units, means, axes = _units(vectors), self.means.astype(float), self.directions.astype(float).T
        nearest = (squared(units, means) - squared(units @ axes, means @ axes)).min(1)
        return np.asarray(np.log(np.maximum(nearest, 1e-12)))

    def to_json(self) -> dict[str, Any]:
        arrays = {name: b64encode(array.tobytes()).decode() for name, array in vars(self).items()}
        return {"size": self.means.shape[1], **arrays}

    @classmethod
    def from_json(cls, record: Any) -> Self:
        means, directions = (np.frombuffer(b64decode(record[name]), "<f4") for name in ("means", "directions"))
        return cls(means.reshape(-1, record["size"]), directions.reshape(-1, record["size"]))


@dataclass(frozen=True)
class Declining:
    """A text's doubt is distance_weight × log distance - odds_weight × its answer's log-odds - cut.

    Above 0, it is declined. The odds are those of the model as it was trained, so calibrating changes no answer.
    `sharpness` undoes a temperature that an export has in its logits.
    """

    accuracy: float
    cut: float = 0.0
    odds_weight: float = 1.0
    distance_weight: float = 0.0
    sharpness: float = 1.0
    region: Region | None = None
    declined_share: float = 0.0
    """Of the rows that chose the cut, by their weights."""
    rows: float = 0
    """How many chose it, or 0 if that is not known."""

    def odds(self, labels: Labels, probabilities: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The log-odds of the answers marked in `given`, by the `probabilities` as the model gives them."""
        odds = labels.sureness(labels.tempered(probabilities, 1 / self.sharpness), given)
        return np.clip(odds, -_SUREST, _SUREST)

    def doubts(self, odds: np.ndarray, log_distances: np.ndarray | None) -> np.ndarray:
        """`log_distances` are those of the rule's region, if it has one."""
        doubts = -self.odds_weight * odds - self.cut
        if self.region is None:
            return doubts
        assert log_distances is not None
        return np.asarray(doubts + self.distance_weight * log_distances)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"region": self.region and self.region.to_json()}

    @classmethod
    def from_json(cls, record: Any) -> Self:
        numbers = {each.name: float(record[each.name]) for each in fields(cls) if each.name != "region"}
        if not all(map(math.isfinite, numbers.values())):
            raise ValueError(numbers)
        return cls(**numbers, region=record["region"] and Region.from_json(record["region"]))


def _units(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(float)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
