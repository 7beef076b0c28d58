"""Losses, as pure functions of tensors."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

Distance = Literal["euclidean", "cosine"]
Hinge = Literal["triplet", "batch"]


def triplet_loss(
    vectors: Tensor, triplets: Tensor, margin: float = 1.0, distance: Distance = "euclidean", hinge: Hinge = "triplet"
) -> Tensor:
    """max(0, d(anchor, positive) - d(anchor, negative) + margin), averaged for each anchor and then over anchors.

    `vectors` is (rows, size), and `triplets` is (n, 3): the rows of an anchor, a positive and a negative. With
    `hinge="triplet"` the max applies to each triplet, as in C2L (Choi et al. 2022). With `"batch"` it applies once,
    to the mean, as in CADCon's Eq. 4. With no triplet the loss is 0.
    """
    if len(triplets) == 0:
        return vectors.sum() * 0
    anchors, positives, negatives = (vectors.index_select(0, rows) for rows in triplets.unbind(1))
    gaps = _distances(anchors, positives, distance) - _distances(anchors, negatives, distance) + margin
    per_anchor = (triplets[:, :1] == triplets[:, 0]).sum(1).to(gaps.dtype)
    weights = 1 / per_anchor / (1 / per_anchor).sum()
    return (weights * gaps.relu()).sum() if hinge == "triplet" else (weights * gaps).sum().relu()


def _distances(first: Tensor, second: Tensor, distance: Distance) -> Tensor:
    if distance == "cosine":
        return 1 - functional.cosine_similarity(first, second)
    # The norm's gradient at zero is zero, where that of a square root of squares is NaN.
    lengths: Tensor = torch.linalg.vector_norm(first - second, dim=1)
    return lengths
