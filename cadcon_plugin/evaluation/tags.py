"""Thresholds where a text has any number of labels."""

import numpy as np

from cadcon_plugin.evaluation.operating_points import threshold_for

# With this many validation texts of a tag, its own best threshold counts as much as the shared one.
_TEXTS_FOR_HALF = 20


def tag_thresholds(gold: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each tag, between its own threshold of best F1 and the one that is best for all tags together.

    The fewer texts have a tag, the more its own best is luck, and the nearer it stays to the shared one.
    """
    shared = threshold_for("f1", gold.ravel(), chances.ravel()) or 0.5
    own = [threshold_for("f1", truth, each) or shared for truth, each in zip(gold.T, chances.T, strict=True)]
    trust = gold.sum(0) / (gold.sum(0) + _TEXTS_FOR_HALF)
    # Not in log-odds, where a tag that is hardly learnt, and best flagged everywhere, would pull far too hard.
    return np.asarray(trust * np.array(own) + (1 - trust) * shared)
