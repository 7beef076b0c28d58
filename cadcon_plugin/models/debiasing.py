"""Wrappers that keep a classifier from profiting by a shortcut, with no change to any text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from cadcon_plugin.config.types import Count, NonNegative
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch, Loss, Output
from cadcon_plugin.models.expert import ShortcutExpert
from cadcon_plugin.models.wrapper import ModelWrapper
from cadcon_plugin.text.terms import Terms

REWEIGHTED = "reweighted_macro_f1"


class _ByExample(ModelWrapper):
    """Keeps a number, or a row of them, for each training example. Its variants share it."""

    def __init__(self, model: Model) -> None:
        super().__init__(model, 0)

    def initialize(self, examples: Sequence[Example]) -> None:
        super().initialize(examples)
        if not self.labels:
            raise CadconError(f"{self.title()} needs a classifier, and {self.model.title()} is none. Unwrap it.")
        # Not by its text, which "deal" changes.
        self._rows = {(example.id, example.place): row for row, example in enumerate(examples)}

    def _of(self, batch: Batch, values: np.ndarray, like: Tensor) -> Tensor:
        originals: list[Any] = [batch.texts[row] for row in batch.originals]
        return torch.from_numpy(values[[self._rows[each.id, each.place] for each in originals]]).float().to(like.device)

    def _weighted_loss(self, batch: Batch, output: Output, weights: np.ndarray) -> Loss:
        """Only the gradient is scaled, which weighs the rows of whatever loss the inner model has."""
        assert output.logits is not None
        logits, fixed = output.logits.float(), output.logits.detach().float()
        scaled = fixed + self._of(batch, weights, logits)[:, None] * (logits - fixed)
        return self.model.loss(batch, output._replace(logits=scaled))


class _WithExpert(_ByExample):
    def __init__(self, model: Model, terms: Terms) -> None:
        super().__init__(model)
        self.terms = terms
        self.expert: ShortcutExpert | None = None

    def initialize(self, examples: Sequence[Example]) -> None:
        super().initialize(examples)
        self.expert = ShortcutExpert(self.terms, examples, self.labels)
        if not self.expert.features(examples).any():
            raise CadconError(f"{self.title()}: no training text has any of its terms. Check their spelling.")
        self.learn(self.expert, examples)

    def learn(self, expert: ShortcutExpert, examples: Sequence[Example]) -> None:
        raise NotImplementedError

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        """Ordinary scores would choose the epoch that cheats most. A run that is opened again has no expert."""
        metrics = super().score(examples, predictions)
        if self.expert is not None:
            labels = Labels.of(self.labels)
            gold = labels.marks(each.target for each in examples)
            guessed = labels.marks(each.guess for each in predictions)
            # The expert knows nothing of a "(none)" that training lacked.
            known = [each.label in labels for each in examples]
            weights = np.ones(len(examples))
            weights[known] = self.expert.weights(list(compress(examples, known)))
            metrics[REWEIGHTED] = labels.scores(gold, guessed, weights)["macro_f1"]
        return metrics

    def metric_names(self) -> Sequence[str]:
        return (REWEIGHTED, *super().metric_names())


@Model.register("product_of_experts")
class ProductOfExperts(_WithExpert):
    """Trains `model` to add to what a shortcut-only model already says (Clark et al. 2019), and predicts without it.

    That model sees which of the `terms` a text has: words, phrases, classes such as "(hashtags)", or "(style)".
    `strength` scales its say.

    Our own choice: it sees each text as it was before the augmenter "deal".
    """

    def __init__(self, model: Model, terms: Terms, strength: NonNegative = 1.0) -> None:
        super().__init__(model, terms)
        self.strength = strength

    def learn(self, expert: ShortcutExpert, examples: Sequence[Example]) -> None:
        self._bias = self.strength * np.log(expert.lift(examples))

    def loss(self, batch: Batch, output: Output) -> Loss:
        assert output.logits is not None
        logits = output.logits.float()
        return self.model.loss(batch, output._replace(logits=logits + self._of(batch, self._bias, logits)))


@Model.register("group_weights")
class GroupWeights(_WithExpert):
    """Weighs each training text so that the `terms` say nothing of the label: rare combinations count up to tenfold.

    `terms` are as in "product_of_experts". Around a classifier with `freeze_encoder`, whose backbone is the model
    folder of a finished run, this is last-layer retraining (Kirichenko et al. 2023).
    """

    def learn(self, expert: ShortcutExpert, examples: Sequence[Example]) -> None:
        self._weights = expert.weights(examples)

    def weighed(self, examples: Sequence[Example]) -> Sequence[Example]:
        rows = (self._rows.get((each.id, each.place)) for each in examples)
        return [
            each if row is None else replace(each, weight=each.weight * float(self._weights[row]))
            for each, row in zip(super().weighed(examples), rows, strict=True)
        ]

    def loss(self, batch: Batch, output: Output) -> Loss:
        return self._weighted_loss(batch, output, self._weights)


@Model.register("jtt")
class JustTrainTwice(_ByExample):
    """Just train twice (Liu et al. 2021), for shortcuts with no name.

    A plain classifier is trained for `first_epochs`, and cached. The training texts that it gets wrong then count
    `upweight` times. Those are also the mislabelled ones, so this suits clean data.
    """

    def __init__(self, model: Model, upweight: Annotated[float, Field(ge=1)] = 4.0, first_epochs: Count = 1) -> None:
        super().__init__(model)
        self.upweight = upweight
        self.first_epochs = first_epochs

    def study(self, plain_is_right: Callable[[int], list[bool]]) -> None:
        super().study(plain_is_right)
        right = np.array(plain_is_right(self.first_epochs))
        messages.say(f"jtt: the first classifier gets {int((~right).sum()):,} of {counted(len(right), 'text')} wrong.")
        weights = np.where(right, 1, self.upweight)
        self._weights = weights / weights.mean()

    def loss(self, batch: Batch, output: Output) -> Loss:
        return self._weighted_loss(batch, output, self._weights)
