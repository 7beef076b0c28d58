"""The `pair_cfr` wrapper."""

from torch import Tensor

from cadcon_plugin.config.types import Fraction, NonNegative, Positive
from cadcon_plugin.data.example import Role
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch
from cadcon_plugin.models.losses import pair_cfr_loss
from cadcon_plugin.models.wrapper import ModelWrapper


@Model.register("pair_cfr")
class PairCfr(ModelWrapper):
    """PairCFR (Qiu et al. 2024): a contrastive loss by label, on batches that hold each original's counterfactuals.

    The loss is ce_weight × cross-entropy + weight × pair_cfr, and `ce_weight` defaults to 1 - weight.

    Our own choices: the term is a mean over anchors, and trainer.batch_size counts originals.
    """

    def __init__(
        self, model: Model, weight: Fraction = 0.9, ce_weight: NonNegative | None = None, temperature: Positive = 0.07
    ) -> None:
        super().__init__(model, weight, ce_weight)
        self.temperature = temperature

    def term(self, batch: Batch, vectors: Tensor) -> Tensor:
        return pair_cfr_loss(vectors, batch.targets(self.labels, vectors.device), self.temperature)

    def needs(self) -> frozenset[Role]:
        return super().needs() | {"negative"}
