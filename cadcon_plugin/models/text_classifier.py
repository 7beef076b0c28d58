"""What every model that gives a text labels has in common."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing
from cadcon_plugin.data.coverage import Coverage
from cadcon_plugin.data.example import Example, Text, Variant
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.targets import Answer
from cadcon_plugin.encoder.forward import length_batches
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.models.answers import CHUNK, WithVectors, count_coverage, predict_labels, trained_thresholds
from cadcon_plugin.models.batch import NO_LABEL, Batch, Loss, Output, refuse_label_set
from cadcon_plugin.models.decision import LabelModel
from cadcon_plugin.models.losses import cross_entropy, tag_loss


class TextClassifier(LabelModel):
    """A subclass defines `labels`, `encode` and `classify`, and how it starts, saves and loads."""

    encoder: TextEncoder
    label_weights: Sequence[float] | None = None
    """The weight of each label in the cross-entropy."""
    mean_weight = 1.0
    """Of the training examples. It divides theirs, so that only the ratios matter."""
    _unseen_rewrites: frozenset[tuple[str, str | None, str | None]] = frozenset()

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        raise NotImplementedError

    def classify(self, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Output:
        """Logits and vectors. `word_vectors`, (tokens, size), stands in for the word embeddings, as for attribution."""
        raise NotImplementedError

    def forward(self, texts: Sequence[Text]) -> Output:
        return self.classify(self.encode(texts))

    def loss(self, batch: Batch, output: Output) -> Loss:
        assert output.logits is not None
        logits = output.logits.float()
        by_label = None if self.label_weights is None else logits.new_tensor(self.label_weights)
        weights = [weight / self.mean_weight for weight in batch.weights]
        rows = zip(batch.row_targets, weights, strict=True)
        if Labels.of(self.labels).multi_label:
            taught = [row for row, target in enumerate(batch.row_targets) if target is not None]
            wanted = batch.memberships(self.labels, logits.device)
            total = tag_loss(logits[taught], wanted[taught], logits.new_tensor(weights)[taught], by_label)
        elif all(weight == 1 and (target is None or len(target) == 1) for target, weight in rows):
            targets = batch.targets(self.labels, logits.device)
            total = functional.cross_entropy(logits, targets, by_label, ignore_index=NO_LABEL)
        else:
            shares = batch.distributions(self.labels, logits.device)
            total = cross_entropy(logits, shares, logits.new_tensor(weights), by_label)
        return Loss(total, {"cross_entropy": total})

    def uses(self, variant: Variant) -> bool:
        """A rewrite whose changes are all cut off would teach two labels for one input."""
        return super().uses(variant) and (variant.text, variant.text_pair, variant.label) not in self._unseen_rewrites

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        if not Labels.of(self.labels).multi_label:
            self._refuse_label_sets(examples)
        return super().score(examples, predictions)

    def _refuse_label_sets(self, examples: Sequence[Example]) -> None:
        for example in examples:
            for text in example.texts:
                if text.label is None:
                    refuse_label_set(text, example.place or f"example {example.id}", self.title())

    @torch.no_grad()
    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return predict_labels(self, texts)[0]

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        return predict_labels(self, texts, keep_vectors=True)

    def answer(self, probabilities: Mapping[str, float]) -> Answer:
        labels = Labels.of(self.labels)
        row = np.array([[probabilities[name] for name in labels]])
        return labels.answers(labels.decide(row, trained_thresholds(self)))[0]

    def probabilities(self, tokens: Sequence[Tokens]) -> Tensor:
        """(texts, labels), on the CPU, for any number of texts."""
        chances: Tensor = self.read(tokens)[0]
        return chances

    @torch.no_grad()
    def read(self, tokens: Sequence[Tokens]) -> tuple[Any, Any]:
        """The probabilities and the vectors."""
        labels = Labels.of(self.labels)
        chances, vectors = torch.empty(len(tokens), len(labels)), None
        for rows in length_batches(tokens, self.device):
            logits, own, _ = self.classify([tokens[row] for row in rows])
            assert logits is not None
            chances[rows] = (logits.float().sigmoid() if labels.multi_label else logits.float().softmax(-1)).cpu()
            if own is not None:
                vectors = torch.empty(len(tokens), own.shape[1]) if vectors is None else vectors
                vectors[rows] = own.float().cpu()
        return chances, vectors

    def training_labels(self, examples: Sequence[Example]) -> Labels:
        """Check the targets, and take the scale of the weights."""
        if not self.takes_tags:
            self._refuse_label_sets(examples)
        self.mean_weight = fmean(example.weight for example in examples)
        if not self.mean_weight:
            raise CadconError("Every training example has the weight 0. Give some a weight above zero.")
        if unlabelled := [example for example in examples if example.target is None]:
            raise CadconError(
                f"{unlabelled[0].place or unlabelled[0].id} has no label, and {self.title()} needs one for each text. "
                "Use a reader that gives labels."
            )
        return labels_of(examples)

    def warn_of_truncation(self, examples: Sequence[Example], max_length: int) -> None:
        coverage, alike = Coverage(max_length=max_length), []
        for start in range(0, len(examples), CHUNK):
            chunk = examples[start : start + CHUNK]
            rewrites = iter(self.encode([rewrite for example in chunk for rewrite in example.counterfactuals]))
            originals = self.encode(chunk)
            count_coverage(self, originals, coverage)
            for example, original in zip(chunk, originals, strict=True):
                alike += [(example.id, each) for each in example.counterfactuals if next(rewrites).ids == original.ids]
        coverage.report("original")
        self._unseen_rewrites = frozenset((each.text, each.text_pair, each.label) for _, each in alike)
        if alike:
            messages.warn(
                f"{counted(len(alike), 'pair')} of original and counterfactual are identical after truncation to "
                f"{max_length} tokens, so those rewrites are left out (id {listing(each for each, _ in alike)}). "
                "To train on them, raise max_length."
            )
