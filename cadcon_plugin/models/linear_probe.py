"""The `linear_probe` model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from cadcon_plugin.blending.learner import Learner, Member, Priors
from cadcon_plugin.blending.opinions import Opinion
from cadcon_plugin.blending.regression import Rows, solve
from cadcon_plugin.config.types import Count, NonNegative, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.data.targets import Answer
from cadcon_plugin.encoder.forward import length_batches, read_states
from cadcon_plugin.encoder.framing import framed
from cadcon_plugin.encoder.pooled import check_poolable, head_layers, pool_into_first_token
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.decision import Threshold
from cadcon_plugin.text.cleaning import Cleaning

# The bias is a column of this value, which the prior then hardly holds back.
_BIAS_COLUMN = 3.0


@Model.register("linear_probe")
class LinearProbe(Classifier):
    """A logistic regression on a frozen encoder, which also learns from `target_data_path`.

    It is fitted at once, so set trainer.epochs to 0. It is saved as an ordinary transformers classifier, with the
    encoder's own pooling and prefix. The encoder may be a tuned classifier. Every label counts alike. Each of the
    `descriptions`, by label, is learnt as one more text of that label. `positive_label`, `threshold` and `clean` are
    as in "classifier". `strength`, times the number of labels, is scikit-learn's C.

    Target texts and their labels then correct it, as they would a "blend" with this one member. `self_training` is
    as in that model's priors. With several labels a row, each tag has a regression and a threshold of its own.
    """

    held_out: np.ndarray = np.zeros((0, 0))
    """After `solve`: the probabilities of each labelled target text, from a fit that lacked its label."""

    def __init__(
        self,
        backbone: str,
        max_length: Count | None = None,
        strength: Positive = 0.3,
        self_training: NonNegative = Priors.self_training,
        descriptions: Mapping[str, str] = {},
        positive_label: str | None = None,
        threshold: Threshold | None = None,
        clean: Sequence[Cleaning] = (),
    ) -> None:
        super().__init__(backbone, max_length, None, positive_label, threshold, freeze_encoder=True, clean=clean)
        self.strength = strength
        self.self_training = self_training
        self.descriptions = descriptions

    @property
    def takes_tags(self) -> bool:
        return True

    def initialize(self, examples: Sequence[Example]) -> None:
        settings = check_poolable(self.backbone)
        super().initialize(examples)
        pool_into_first_token(self.network, settings.pooling)
        if settings.prefix:
            self.use_tokenizer(framed(self.encoder.tokenizer, settings.prefix), self.encoder.max_length)

    @torch.no_grad()
    def solve(self, examples: Sequence[Example], target: Sequence[Example]) -> None:
        if target:
            # Each round of answers reads the same texts again.
            self.store_vectors()
        labelled = self._labelled(examples)
        states = self._states(labelled)
        centre = states.mean(0)
        length = (states - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)

        def features(texts: Sequence[Text]) -> np.ndarray:
            # At this scale the head's tanh is all but linear.
            return np.asarray(torch.tanh((self._states(texts) - centre) / length).numpy())

        weights, bias = self._regression(labelled, features(labelled))
        if target:
            weights, bias = self._corrected(weights, bias, target, features(target))
        before, after = head_layers(self.network)
        before.weight.copy_(torch.eye(len(centre)) / length)
        before.bias.copy_(-centre / length)
        after.weight.copy_(torch.from_numpy(weights.T))
        after.bias.copy_(torch.from_numpy(bias))

    def held_out_answers(self) -> list[Answer]:
        return [self.answer(dict(zip(self.labels, row, strict=True))) for row in self.held_out.tolist()]

    def _labelled(self, examples: Sequence[Example]) -> list[Text]:
        find = label_finder(self.labels)
        texts: list[Text] = list(examples)
        texts += [Example(text, label=find(key, "The model's descriptions")) for key, text in self.descriptions.items()]
        for example in examples:
            variants = filter(self.uses, example.variants)
            texts += [replace(each, weight=each.weight * example.weight) for each in variants]
        return texts

    def _regression(self, texts: Sequence[Text], features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias. Each label counts alike, and so do having and lacking a tag."""
        labels = Labels.of(self.labels)
        wanted = labels.encode(each.target for each in texts)
        own = np.array([[each.weight] for each in texts])
        having = np.maximum((own * wanted).sum(0), 1e-9)
        odds = np.zeros(len(labels))
        if labels.multi_label:
            lacking = np.maximum((own * (1 - wanted)).sum(0), 1e-9)
            counts = own * len(texts) / 2 * (wanted / having + (1 - wanted) / lacking)
            odds = np.log(having + 1) - np.log(lacking + 1)
        else:
            counts = own * len(texts) / len(labels) * (wanted / having).sum(1, keepdims=True)
        scale = np.sqrt(self.strength * (4 if labels.multi_label else len(labels)))
        inputs = (scale * np.c_[features, np.full(len(features), _BIAS_COLUMN)]).astype(np.float32)
        weights = scale * solve(labels, Rows.plain(inputs, wanted, counts)).weights
        return weights[:-1], _BIAS_COLUMN * weights[-1] + odds

    def _corrected(
        self, weights: np.ndarray, bias: np.ndarray, target: Sequence[Example], features: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A blend of one linear member is linear too."""
        labels = Labels.of(self.labels)
        probabilities = labels.probabilities(features @ weights + bias)
        opinion = Opinion(probabilities, labels.decide(probabilities), features)
        rows = {id(each): row for row, each in enumerate(target)}
        even = np.full(len(labels), 1 / len(labels))
        member = Member(lambda texts: opinion.at([rows[id(each)] for each in texts]), 1.0, even)
        priors = Priors(spelling=0, self_training=self.self_training, balance=0)
        learner = Learner(labels, even, [member], target, priors)
        answers = [each for each in target if each.target is not None]
        self.held_out = learner.held_out(answers).probabilities
        layer = learner.fit(answers)
        [weight] = layer.member_weights
        return weight * weights + layer.vector_weights, weight * bias + layer.bias

    def _states(self, texts: Sequence[Text]) -> torch.Tensor:
        assert self._frozen_vectors is not None
        tokens, read = self.encode(texts), partial(read_states, self.network.eval().base_model)
        states = torch.empty(len(tokens), self.network.config.hidden_size)
        with messages.progress("embedding", len(tokens)) as bar:
            for rows in length_batches(tokens, self.device):
                states[rows] = self._frozen_vectors.vectors([tokens[row] for row in rows], read, self.device).cpu()
                bar.update(len(rows))
        return states
