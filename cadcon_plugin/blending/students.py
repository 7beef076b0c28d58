"""Regressions on the features that join a blend's members. Like a member, each counts every label alike."""

import numpy as np

from cadcon_plugin.blending.regression import Rows, RowSpace, solve
from cadcon_plugin.data.label_space import Labels

# All target texts together count as so few rows that the regression must follow the clusters of the texts, and cannot
# repeat each guess. That is what corrects the guesses.
_SELF_TAUGHT_ROWS = 30
_SELF_TAUGHT_ROUNDS = 3
_SHARPENING = 2.0
# With more rows than this, finding their row space takes longer than it saves.
_MOST_REDUCED = 500


def student(labels: Labels, features: np.ndarray, wanted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The weights of a regression. The last feature is the bias, from which the labels' shares are taken out."""
    if len(features) <= _MOST_REDUCED:
        space = RowSpace(features)
        weights = space.weights(solve(labels, Rows.plain(space.coordinates, wanted, counts)).weights)
    else:
        weights = solve(labels, Rows.plain(features, wanted, counts)).weights
    if not labels.multi_label:
        weights[-1] -= labels.logits((counts * wanted).sum(0) + counts.mean())
    return weights


def self_taught(labels: Labels, features: np.ndarray, logits: np.ndarray, log_shares: np.ndarray) -> np.ndarray:
    """The weights of a student of the target texts, each labelled by the members' mean `logits`.

    Its own logits get the spread of theirs, with no change to its bias, and help to label the texts for the next round.
    """
    teacher = logits
    weights = np.zeros((features.shape[1], len(labels)))
    for _ in range(_SELF_TAUGHT_ROUNDS):
        guessed = labels.probabilities(_SHARPENING * (teacher + log_shares))
        counts = guessed @ (1 / (guessed.mean(0) + 1e-3))
        weights = student(labels, features, guessed, _SELF_TAUGHT_ROWS * counts[:, None] / counts.sum())
        weights[:-1] *= _spread(logits) / max(_spread(features @ weights), 1e-6)
        teacher = (logits + features @ weights) / 2
    return weights


def _spread(logits: np.ndarray) -> float:
    return float(np.sqrt(logits.var(0).mean()))
