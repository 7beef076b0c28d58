"""The `linear_probe` model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import special

from cadcon_plugin.config.types import Count, NonNegative, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.labels import Tags, label_finder
from cadcon_plugin.encoder.forward import length_batches, read_states
from cadcon_plugin.encoder.framing import framed
from cadcon_plugin.encoder.pooled import check_poolable, head_layers, pool_into_first_token
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.decision import Threshold
from cadcon_plugin.models.domain_regression import DomainRegression, Rows, View
from cadcon_plugin.text.cleaning import Cleaning


@Model.register("linear_probe")
class LinearProbe(Classifier):
    """A logistic regression on a frozen encoder, which also learns from `target_data_path`.

    It is fitted at once, so set trainer.epochs to 0. It is saved as an ordinary transformers classifier, with the
    encoder's own pooling and prefix. The encoder may be a tuned classifier. Every label counts alike. Each of the
    `descriptions`, by label, is learnt as one more text of that label. `positive_label`, `threshold` and `clean` are
    as in "classifier".

    `strength`, times the number of labels, is scikit-learn's C. A labelled target text counts as `answer_weight`
    training rows. The training rows also get weights of their own, at `domain_scale`, once there are
    `answers_per_label` answers for each label. The surer half of the unlabelled target texts is then labelled by the
    model and learnt too, with `self_training` times the weight of the training rows. With `guides`, which are other
    encoders, all of them are learnt at twice that weight, with the mean answer of a regression on each encoder.

    With several labels a row, each tag has a regression and a threshold of its own, and unlabelled texts are not used.
    """

    _held_out: Sequence[Mapping[str, float]] = ()

    def __init__(
        self,
        backbone: str,
        max_length: Count | None = None,
        strength: Positive = 0.3,
        answer_weight: Positive = 8.0,
        domain_scale: NonNegative = 0.7,
        answers_per_label: Count = 10,
        self_training: NonNegative = 0.5,
        guides: Sequence[str] = (),
        descriptions: Mapping[str, str] = {},
        positive_label: str | None = None,
        threshold: Threshold | None = None,
        clean: Sequence[Cleaning] = (),
    ) -> None:
        super().__init__(backbone, max_length, None, positive_label, threshold, freeze_encoder=True, clean=clean)
        self.regression = DomainRegression(strength, answer_weight, domain_scale, answers_per_label, self_training)
        self.guides = guides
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
        find = label_finder(self.labels)
        described = (
            Example(text, label=find(key, "The model's descriptions")) for key, text in self.descriptions.items()
        )
        labelled: list[Text] = [*examples, *described]
        for example in examples:
            labelled += [
                replace(each, weight=each.weight * example.weight) for each in filter(self.uses, example.variants)
            ]
        answers, unlabelled = ([each for each in target if (each.target is None) == lacks] for lacks in (False, True))
        unlabelled = [] if isinstance(self.labels, Tags) else unlabelled
        texts, shares = [*labelled, *answers, *unlabelled], (self._shares(labelled), self._shares(answers))
        view, centre, length = self._view(texts, *shares)
        names = self.guides if unlabelled else ()
        guides = [self._guide(name, examples)._view(texts, *shares)[0] for name in names]
        (weight, bias), held_out = self.regression.fit(view, guides), self.regression.held_out(view, guides)
        if isinstance(self.labels, Tags):
            # The fit counts having and lacking a tag alike, so its odds are put back.
            odds = np.log(shares[0].sum(0) + 1)
            weight, bias, held_out = (np.diff(each)[..., 0] for each in (weight, bias + odds, held_out + odds))
        chances = special.expit(held_out) if isinstance(self.labels, Tags) else special.softmax(held_out, axis=1)
        self._held_out = [dict(zip(self.labels, row, strict=True)) for row in chances.tolist()]
        before, after = head_layers(self.network)
        before.weight.copy_(torch.eye(len(centre)) / length)
        before.bias.copy_(-centre / length)
        after.weight.copy_(torch.from_numpy(weight.T))
        after.bias.copy_(torch.from_numpy(bias))

    def held_out_answers(self) -> list[str | list[str]]:
        return list(map(self.answer, self._held_out))

    def _guide(self, backbone: str, examples: Sequence[Example]) -> "LinearProbe":
        guide = LinearProbe(backbone, self.max_length)
        with messages.muted(), torch.random.fork_rng([]):
            guide.initialize(examples)
        guide.store_vectors()
        return guide.to(self.device)

    def _view(self, texts: Sequence[Text], training: np.ndarray, answers: np.ndarray) -> tuple[View, Any, Any]:
        """With the centre and the mean length of the training rows' states, by which all were scaled."""
        states = self._states(texts)
        centre = states[: len(training)].mean(0)
        length = (states[: len(training)] - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)
        # At this scale the head's tanh is all but linear.
        parts = np.split(torch.tanh((states - centre) / length).numpy(), np.cumsum([len(training), len(answers)]))
        return View(Rows(parts[0], training), Rows(parts[1], answers), parts[2]), centre, length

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
        labels = self.labels
        shares, weights = (
            np.zeros((len(texts), len(labels))),
            np.array([[text.weight] for text in texts]).reshape(-1, 1),
        )
        for row, text in zip(shares, texts, strict=True):
            target = text.target if isinstance(text.target, Mapping) else dict.fromkeys(text.target or (), 1)
            row[list(map(labels.index, target))] = list(target.values())
        return (
            np.stack([weights * (1 - shares), weights * shares], -1) if isinstance(labels, Tags) else weights * shares
        )
