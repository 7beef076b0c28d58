"""The `supcon` wrapper."""

from torch import Tensor

from cadcon_plugin.config.types import Fraction, NonNegative, Positive
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch
from cadcon_plugin.models.losses import supcon_loss
from cadcon_plugin.models.wrapper import ModelWrapper


@Model.register("supcon")
class SupCon(ModelWrapper):
    """Supervised contrastive learning (Gunel et al. 2021): texts of one label are pulled together in each batch.

    The loss is ce_weight × cross-entropy + weight × supcon, and `ce_weight` defaults to 1 - weight. A text with no
    batchmate of its label is no anchor, so a batch should hold several texts of each label.

    For each anchor, the term is the mean, over the batch's texts of its label, of the negative log-softmax of cosine
    similarity / `temperature` among all other texts (Khosla et al. 2020). It is tested against
    pytorch-metric-learning, not the authors' code.
    """

    def __init__(
        self, model: Model, weight: Fraction = 0.9, ce_weight: NonNegative | None = None, temperature: Positive = 0.3
    ) -> None:
        super().__init__(model, weight, ce_weight)
        self.temperature = temperature

    def term(self, batch: Batch, vectors: Tensor) -> Tensor:
        return supcon_loss(vectors, batch.targets(self.labels, vectors.device), self.temperature)
