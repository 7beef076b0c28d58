"""Losses, as pure functions of tensors."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from cadcon_plugin.models.batch import NO_LABEL

Distance = Literal["euclidean", "cosine"]
Hinge = Literal["triplet", "batch"]


def cross_entropy(logits: Tensor, shares: Tensor, weights: Tensor, label_weights: Tensor | None = None) -> Tensor:
    """The mean over the rows of weight × -sum(share × log softmax). `shares` is (rows, labels), and 0 with no target.

    `label_weights` count as in torch: they scale the shares, whose sum divides the loss. The rows' `weights` stay out
    of that sum, or else a batch of heavy rows would count no more than one of light rows.
    """
    shares = shares if label_weights is None else shares * label_weights
    return -(weights[:, None] * shares * logits.log_softmax(1)).sum() / shares.sum()


def tag_loss(logits: Tensor, memberships: Tensor, weights: Tensor, tag_weights: Tensor | None = None) -> Tensor:
    """The mean over the rows of weight × the sum of each tag's binary cross-entropy.

    `tag_weights` scale the terms of the rows that have the tag.
    """
    losses = functional.binary_cross_entropy_with_logits(logits, memberships, reduction="none", pos_weight=tag_weights)
    return (weights * losses.sum(1)).mean()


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


def supcon_loss(vectors: Tensor, targets: Tensor, temperature: float = 0.3) -> Tensor:
    """-log(exp(s_ip) / sum of exp(s_ij) over all j but i), where s is cosine similarity / temperature.

    It is averaged over the rows p that share the label of anchor i, and then over the anchors that have such a row
    (Khosla et al. 2020; Gunel et al. 2021). `vectors` is (rows, size) and `targets` is (rows,). Rows whose target is
    `NO_LABEL` take no part. With no two rows of one label the loss is 0.
    """
    similarities, same, different = _compare(vectors, targets, temperature)
    return _mean_over_anchors(_log_sum_exp(similarities, same | different) - similarities, same)


def pair_cfr_loss(vectors: Tensor, targets: Tensor, temperature: float = 0.07) -> Tensor:
    """-log(exp(s_ip) / (exp(s_ip) + sum of exp(s_in) over the rows n of other labels)), from Qiu et al. 2024.

    Unlike in `supcon_loss`, rows of the anchor's label do not compete with one another. All else is the same.
    """
    similarities, same, different = _compare(vectors, targets, temperature)
    return _mean_over_anchors(functional.softplus(_log_sum_exp(similarities, different) - similarities), same)


def _compare(vectors: Tensor, targets: Tensor, temperature: float) -> tuple[Tensor, Tensor, Tensor]:
    """For each two labelled rows: their similarity, whether they share a label, and whether they do not."""
    labelled = targets != NO_LABEL
    units, targets = functional.normalize(vectors[labelled], dim=1), targets[labelled]
    different = targets[:, None] != targets
    return units @ units.T / temperature, (~different).fill_diagonal_(False), different


def _log_sum_exp(similarities: Tensor, among: Tensor) -> Tensor:
    # With -inf as the filler, a row that has nothing to sum would get NaN gradients.
    return similarities.masked_fill(~among, -1e30).logsumexp(1, keepdim=True)


def _mean_over_anchors(losses: Tensor, same: Tensor) -> Tensor:
    mates = same.sum(1)
    per_anchor = losses.masked_fill(~same, 0).sum(1) / mates.clamp(min=1)
    return per_anchor.sum() / (mates > 0).sum().clamp(min=1)
