"""The model interface: all that the trainer and a run folder know of a model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from cadcon_plugin.config.registry import Component
from cadcon_plugin.data.example import Example, Role, Text, Variant
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.batch import Batch, Loss, Output


class Model(Component, torch.nn.Module):
    """What a config's `model` names. Register a subclass with `Model.register`, and define each method that raises.

    The constructor calls `super().__init__()` and only keeps its settings. A run calls `initialize`, then `forward`
    and `loss` at each step, `predict` and `score` after each epoch, and `save` at the end. Opening the run builds the
    model from the same settings, and calls `load`. To add only a loss, subclass `ModelWrapper` instead.
    """

    kind = "model"
    builtins = "cadcon_plugin.models"

    def initialize(self, examples: Sequence[Example]) -> None:
        """Get starting weights, for the labels or spans of these training examples."""
        raise NotImplementedError

    def forward(self, texts: Sequence[Text]) -> Output:
        """One pass over the texts of a batch, or over this process's share of them."""
        raise NotImplementedError

    def loss(self, batch: Batch, output: Output) -> Loss:
        """`output` covers the whole batch, whichever processes computed it."""
        raise NotImplementedError

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        """One prediction for each text, in order, for any number of texts. The model is in evaluation mode."""
        raise NotImplementedError

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        """With a vector for each text, if the model has them, by which it can decline what is unlike its data."""
        return self.predict(texts), None

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        """Metrics, as fractions. The best epoch's tie-breaker is `loss`, if there is one."""
        raise NotImplementedError

    def metric_names(self) -> Sequence[str]:
        """The top-level metrics that an epoch can be chosen by. The first that validation gives is the default."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        """Write safetensors and JSON only."""
        raise NotImplementedError

    def load(self, folder: Path) -> None:
        raise NotImplementedError

    @property
    def labels(self) -> Sequence[str]:
        """A classifier's labels, in the order of its logits. For tags, give `Labels(names, multi_label=True)`."""
        return ()

    @property
    def takes_tags(self) -> bool:
        """Whether it can learn from texts that have several labels, or none."""
        return False

    def study(self, plain_is_right: Callable[[int], list[bool]]) -> None:
        """Called after `initialize`. The argument trains the unwrapped model plainly for some number of epochs, and
        tells which of the training examples it then gets right.
        """

    def solve(self, examples: Sequence[Example], target: Sequence[Example]) -> None:
        """Called before the first step, with the first epoch's examples, for a model that is fitted in one go.

        `target` has the texts of `target_data_path`.
        """
        raise NotImplementedError

    def held_out_answers(self) -> list[str | list[str]]:
        """After `solve` and validation: its answer for each labelled target text, from a fit without that text."""
        return []

    def weighed(self, examples: Sequence[Example]) -> Sequence[Example]:
        """The examples for `solve`, with any weights that the loss would have given them."""
        return examples

    @property
    def solves(self) -> bool:
        return type(self).solve is not Model.solve

    def calibrate(self, validation: Sequence[Example]) -> None:
        """Set thresholds and the like before each validation. Keep them in buffers, so that checkpoints hold them."""

    def uses(self, variant: Variant) -> bool:
        """Whether the loss has any use for a variant. The others stay out of the batch."""
        return variant.role != "positive" and (variant.target is not None or variant.spans is not None)

    def trimmed(self, example: Example) -> Example:
        """Without those of its variants that cannot change the loss, for lack of others. `trainer.fast` calls it."""
        return example

    def needs(self) -> frozenset[Role]:
        """The roles without which training makes no sense."""
        return frozenset()

    def unwrapped(self) -> "Model":
        return self

    @property
    def device(self) -> torch.device:
        return next((parameter.device for parameter in self.parameters()), torch.device("cpu"))
