"""The one solver of last layers: a logistic regression with a standard normal prior on every weight."""

from typing import NamedTuple

import numpy as np

from cadcon_plugin.data.label_space import Labels

_SOLVER = {"maxiter": 300, "ftol": 1e-9, "gtol": 1e-4}


class Rows(NamedTuple):
    """A row's logits are `offsets + factors @ directions + features @ weights`, with factors and weights to be fitted.

    To widen the prior of a weight, scale its feature up. scikit-learn's regression has no offsets and no soft labels.
    """

    features: np.ndarray
    """(rows, features)."""
    wanted: np.ndarray
    """(rows, labels), as `Labels.encode` gives it."""
    counts: np.ndarray
    """(rows, 1): how much each row counts. For tags it may be (rows, tags)."""
    offsets: np.ndarray
    """(rows, labels)."""
    directions: np.ndarray
    """(rows, labels, factors)."""

    @classmethod
    def plain(cls, features: np.ndarray, wanted: np.ndarray, counts: np.ndarray) -> "Rows":
        return cls(features, wanted, counts, np.zeros(wanted.shape), np.zeros((*wanted.shape, 0)))

    def at(self, rows: np.ndarray) -> "Rows":
        return Rows(*(part[rows] for part in self))


class Solution(NamedTuple):
    weights: np.ndarray
    factors: np.ndarray

    def logits(self, rows: Rows) -> np.ndarray:
        from_features = rows.features @ self.weights.astype(rows.features.dtype)
        return np.asarray(rows.offsets + rows.directions @ self.factors + from_features)


def solve(labels: Labels, rows: Rows) -> Solution:
    """The most probable weights and factors. With no rows they are 0."""
    from scipy.optimize import minimize

    shape = (rows.features.shape[1], len(labels))
    size = shape[0] * shape[1]
    start = np.zeros(size + rows.directions.shape[-1])

    def unpacked(flat: np.ndarray) -> Solution:
        return Solution(flat[:size].reshape(shape), flat[size:])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = unpacked(flat).logits(rows)
        errors = rows.counts * (labels.probabilities(logits) - rows.wanted)
        of_weights = rows.features.T @ errors.astype(rows.features.dtype)
        of_factors = np.tensordot(errors, rows.directions, 2)
        value = (rows.counts * _cross_entropy(labels, logits, rows.wanted)).sum() + flat @ flat / 2
        return value, np.concatenate([of_weights.ravel(), of_factors]) + flat

    if not len(rows.wanted):
        return unpacked(start)
    return unpacked(minimize(loss, start, jac=True, method="L-BFGS-B", options=_SOLVER).x)


def _cross_entropy(labels: Labels, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """From the logits, since a probability that is rounded to 0 would give the solver a flat loss."""
    if labels.multi_label:
        return np.asarray(np.logaddexp(0, logits) - wanted * logits)
    shifted = logits - logits.max(1, keepdims=True)
    return np.asarray(wanted * (np.log(np.exp(shifted).sum(1, keepdims=True)) - shifted))


class RowSpace:
    """A few rows of many features, as `coordinates` with the same inner products. Both have the same solution."""

    def __init__(self, features: np.ndarray) -> None:
        self._features = features.astype(float)
        self._is_reduced = 0 < len(features) < features.shape[1]
        self.coordinates = self._features
        if self._is_reduced:
            products = self._features @ self._features.T
            # Two rows may be the same.
            self.coordinates = np.linalg.cholesky(products + 1e-6 * np.eye(len(features)))

    def weights(self, of_coordinates: np.ndarray) -> np.ndarray:
        from scipy.linalg import solve_triangular

        if not self._is_reduced:
            return of_coordinates
        return np.asarray(self._features.T @ solve_triangular(self.coordinates.T, of_coordinates))
