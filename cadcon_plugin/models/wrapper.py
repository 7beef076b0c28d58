"""The base of models that add one term to another model's loss."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from cadcon_plugin.config.types import NonNegative
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Role, Text, Variant
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch, Loss, Output


class ModelWrapper(Model):
    """Trains `model` on ce_weight × its own loss + weight × `term`. Prediction and saving are the inner model's.

        @Model.register("short_vectors")
        class ShortVectors(ModelWrapper):
            def term(self, batch, vectors):
                return vectors.square().mean()

    `vectors` has a row for each of `batch.texts`. If the term compares variants, say which in `uses` and `needs`.
    """

    def __init__(self, model: Model, weight: NonNegative, ce_weight: NonNegative | None = None) -> None:
        super().__init__()
        self.model = model
        self.weight = weight
        self.ce_weight = 1 - weight if ce_weight is None else ce_weight
        if self.ce_weight < 0:
            raise ValueError(f"weight is {weight}, so ce_weight would default to below 0. Lower it, or set ce_weight.")

    def term(self, batch: Batch, vectors: Tensor) -> Tensor:
        """The added loss, which is logged under the wrapper's registered name."""
        raise NotImplementedError

    def loss(self, batch: Batch, output: Output) -> Loss:
        if output.vectors is None:
            raise CadconError(f"{self.title()} compares text vectors, and {self.model.title()} has none. Unwrap it.")
        inner = self.model.loss(batch, output)
        term = self.term(batch, output.vectors.float())
        name = self.registered_name() or type(self).__name__
        weighted = self.weighted(self.ce_weight * inner.total, term)
        return Loss(weighted.total, inner.terms | {name: term} | weighted.terms)

    def weighted(self, inner: Tensor, term: Tensor) -> Loss:
        """The sum of the inner model's loss, which has its weight already, and the term. With anything more to log."""
        return Loss(inner + self.weight * term, {})

    def initialize(self, examples: Sequence[Example]) -> None:
        self.model.initialize(examples)

    def forward(self, texts: Sequence[Text]) -> Output:
        output: Output = self.model(texts)
        return output

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return self.model.predict(texts)

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        predictions, vectors = self.model.predict_with_vectors(texts)
        return predictions if type(self).predict is ModelWrapper.predict else self.predict(texts), vectors

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        return self.model.score(examples, predictions)

    def metric_names(self) -> Sequence[str]:
        return self.model.metric_names()

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    def load(self, folder: Path) -> None:
        self.model.load(folder)

    @property
    def labels(self) -> Sequence[str]:
        return self.model.labels

    def study(self, plain_is_right: Callable[[int], list[bool]]) -> None:
        self.model.study(plain_is_right)

    def weighed(self, examples: Sequence[Example]) -> Sequence[Example]:
        return self.model.weighed(examples)

    def calibrate(self, validation: Sequence[Example]) -> None:
        self.model.calibrate(validation)

    def uses(self, variant: Variant) -> bool:
        return self.model.uses(variant)

    def needs(self) -> frozenset[Role]:
        return self.model.needs()

    def unwrapped(self) -> Model:
        return self.model.unwrapped()
