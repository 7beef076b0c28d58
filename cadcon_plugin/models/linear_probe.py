"""The `linear_probe` model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from cadcon_plugin.config.types import Count, NonNegative, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.encoder.forward import length_batches, read_states
from cadcon_plugin.encoder.pooled import check_poolable, head_layers, pool_into_first_token, with_prefix
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.domain_regression import DomainRegression, Rows


@Model.register("linear_probe")
class LinearProbe(Classifier):
    """A logistic regression on a frozen sentence encoder, which also learns from `target_data_path`.

    It is fitted at once, so set trainer.epochs to 0. It is saved as an ordinary transformers classifier, with the
    encoder's own pooling and prefix. Every label counts alike.

    `strength`, times the number of labels, is scikit-learn's C. A labelled target text counts as `answer_weight`
    training rows. The training rows also get weights of their own, at `domain_scale`, once there are
    `answers_per_label` answers for each label. The surer half of the unlabelled target texts is then labelled by the
    model and learnt too, with `self_training` times the weight of the training rows.
    """

    def __init__(
        self,
        backbone: str,
        max_length: Count | None = None,
        strength: Positive = 0.3,
        answer_weight: Positive = 8.0,
        domain_scale: NonNegative = 0.7,
        answers_per_label: Count = 10,
        self_training: NonNegative = 0.5,
    ) -> None:
        super().__init__(backbone, max_length, freeze_encoder=True)
        self.regression = DomainRegression(strength, answer_weight, domain_scale, answers_per_label, self_training)

    def initialize(self, examples: Sequence[Example]) -> None:
        settings = check_poolable(self.backbone)
        super().initialize(examples)
        pool_into_first_token(self.network, settings.pooling)
        if settings.prefix:
            self.use_tokenizer(with_prefix(self.encoder.tokenizer, settings.prefix), self.encoder.max_length)
        self.store_vectors()

    @torch.no_grad()
    def solve(self, examples: Sequence[Example], target: Sequence[Example]) -> list[str]:
        labelled: list[Text] = [*examples]
        for example in examples:
            labelled += [
                replace(each, weight=each.weight * example.weight) for each in filter(self.uses, example.variants)
            ]
        answers = [each for each in target if each.label is not None]
        states = self._states([*labelled, *answers, *(each for each in target if each.label is None)])
        centre = states[: len(labelled)].mean(0)
        length = (states[: len(labelled)] - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)
        # At this scale the head's tanh is all but linear.
        vectors = np.split(torch.tanh((states - centre) / length).numpy(), np.cumsum([len(labelled), len(answers)]))
        data = Rows(vectors[0], self._shares(labelled)), Rows(vectors[1], self._shares(answers)), vectors[2]
        head, (before, after) = self.regression.fit(*data), head_layers(self.network)
        before.weight.copy_(torch.eye(len(centre)) / length)
        before.bias.copy_(-centre / length)
        after.weight.copy_(torch.from_numpy(head.weight.T))
        after.bias.copy_(torch.from_numpy(head.bias))
        return [self.labels[number] for number in self.regression.held_out(*data)]

    def _states(self, texts: Sequence[Text]) -> torch.Tensor:
        assert self._frozen_vectors is not None
        tokens, read = self.encode(texts), partial(read_states, self.network.eval().base_model)
        states = torch.empty(len(tokens), self.network.config.hidden_size)
        with messages.progress("embedding", len(tokens)) as bar:
            for rows in length_batches(tokens, self.device):
                states[rows] = self._frozen_vectors.vectors([tokens[row] for row in rows], read, self.device).cpu()
                bar.update(len(rows))
        return states

    def _shares(self, texts: Sequence[Text]) -> np.ndarray:
        shares = np.zeros((len(texts), len(self.labels)))
        for row, text in zip(shares, texts, strict=True):
            for label, share in (text.target if isinstance(text.target, Mapping) else {text.label or "": 1}).items():
                row[self.labels.index(label)] = share * text.weight
        return shares
