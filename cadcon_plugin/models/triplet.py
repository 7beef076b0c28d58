"""The `triplet` wrapper."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from cadcon_plugin.config.types import Fraction, NonNegative, Positive
from cadcon_plugin.data.example import Example, Role, Text, Variant
from cadcon_plugin.models.balancing import Combine, equalising_weight, last_matrix
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch, Loss, Output
from cadcon_plugin.models.losses import Distance, Hinge, triplet_loss
from cadcon_plugin.models.wrapper import ModelWrapper


@Model.register("triplet")
class Triplet(ModelWrapper):
    """CADCon's loss: each original is pulled toward its positives and pushed from its negatives.

    The loss is ce_weight × cross-entropy + weight × triplet. An original that lacks a positive or a negative gets
    cross-entropy only.

    By default the weight is derived at each step, so that the triplet's gradient is `pull` times as long as the
    cross-entropy's, and `ce_weight` is 1. A number for `weight` fixes it, as the paper's λ, and `ce_weight` then
    defaults to 1 - weight.

    `hinge: "batch"` applies the hinge once to the batch's mean distances, as the paper's Eq. 4 does. A positive of a
    counterfactual is one more negative of its original, with no cross-entropy.
    """

    combine_gradients: Combine | None = None
    """Set by the training loop when several processes share each batch."""
    _last_matrix: Tensor | None = None

    def __init__(
        self,
        model: Model,
        weight: Fraction | None = None,
        ce_weight: NonNegative | None = None,
        margin: NonNegative = 1.0,
        distance: Distance = "euclidean",
        hinge: Hinge = "triplet",
        pull: Positive = 1.0,
    ) -> None:
        super().__init__(model, weight or 0, ce_weight)
        self.derives_weight = weight is None
        if self.derives_weight and self.ce_weight == 0:
            raise ValueError("ce_weight is 0, so no weight can be derived from the cross-entropy. Set weight too.")
        self.margin = margin
        self.distance = distance
        self.hinge = hinge
        self.pull = pull

    def to_config(self) -> dict[str, Any]:
        """A fixed weight has no use for `pull`, and its stored configs and cache keys have none."""
        return {name: value for name, value in super().to_config().items() if name != "pull" or self.derives_weight}

    def forward(self, texts: Sequence[Text]) -> Output:
        output = super().forward(texts)
        if self.derives_weight and output.vectors is not None:
            # Sought here, because in several processes the vectors' graph is later joined with the head's.
            # A plain assignment would register it as one more parameter.
            object.__setattr__(self, "_last_matrix", last_matrix(output.vectors))
        return output

    def weighted(self, inner: Tensor, term: Tensor) -> Loss:
        if not self.derives_weight:
            return super().weighted(inner, term)
        weight = self.pull * equalising_weight(inner, term, self._last_matrix, self.combine_gradients)
        return Loss(inner + weight * term, {"triplet_weight": weight})

    def term(self, batch: Batch, vectors: Tensor) -> Tensor:
        triplets = torch.tensor(batch.triplets(), device=vectors.device)
        return triplet_loss(vectors, triplets, self.margin, self.distance, self.hinge)

    def uses(self, variant: Variant) -> bool:
        return (variant.role != "extra" and not variant.is_counterfactual) or super().uses(variant)

    def trimmed(self, example: Example) -> Example:
        if Batch.of([example]).triplets():
            return example
        return replace(example, variants=tuple(filter(self.model.uses, example.variants)))

    def needs(self) -> frozenset[Role]:
        return super().needs() | {"positive", "negative"}
