"""The `triplet` wrapper."""

from dataclasses import replace

import torch
from torch import Tensor

from cadcon_plugin.config.types import Fraction, NonNegative
from cadcon_plugin.data.example import Example, Role, Variant
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch
from cadcon_plugin.models.losses import Distance, Hinge, triplet_loss
from cadcon_plugin.models.wrapper import ModelWrapper


@Model.register("triplet")
class Triplet(ModelWrapper):
    """CADCon's loss: each original is pulled toward its positives and pushed from its negatives.

    The loss is ce_weight × cross-entropy + weight × triplet, and `ce_weight` defaults to 1 - weight. An original
    that lacks a positive or a negative gets cross-entropy only.

    `hinge: "batch"` applies the hinge once to the batch's mean distances, as the paper's Eq. 4 does. A positive of a
    counterfactual is one more negative of its original, with no cross-entropy.
    """

    def __init__(
        self,
        model: Model,
        weight: Fraction = 0.5,
        ce_weight: NonNegative | None = None,
        margin: NonNegative = 1.0,
        distance: Distance = "euclidean",
        hinge: Hinge = "triplet",
    ) -> None:
        super().__init__(model, weight, ce_weight)
        self.margin = margin
        self.distance = distance
        self.hinge = hinge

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
