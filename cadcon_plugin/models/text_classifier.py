"""What every model that gives a text one label has in common."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing
from cadcon_plugin.data.coverage import Coverage
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.forward import length_batches
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.models.answers import CHUNK, count_coverage, predict_labels
from cadcon_plugin.models.batch import NO_LABEL, Batch, Loss, Output
from cadcon_plugin.models.decision import LabelModel


class TextClassifier(LabelModel):
    """A subclass defines `labels`, `encode` and `classify`, and how it starts, saves and loads."""

    encoder: TextEncoder
    label_weights: Sequence[float] | None = None
    """The weight of each label in the cross-entropy."""

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        raise NotImplementedError

    def classify(self, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Output:
        """Logits and vectors. `word_vectors`, (tokens, size), stands in for the word embeddings, as for attribution."""
        raise NotImplementedError

    def forward(self, texts: Sequence[Text]) -> Output:
        return self.classify(self.encode(texts))

    def loss(self, batch: Batch, output: Output) -> Loss:
        assert output.logits is not None
        targets = batch.targets(self.labels, output.logits.device)
        logits = output.logits.float()
        weights = None if self.label_weights is None else logits.new_tensor(self.label_weights)
        cross_entropy = functional.cross_entropy(logits, targets, weights, ignore_index=NO_LABEL)
        return Loss(cross_entropy, {"cross_entropy": cross_entropy})

    @torch.no_grad()
    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return predict_labels(self, texts, self.decision.decide)

    @torch.no_grad()
    def probabilities(self, tokens: Sequence[Tokens]) -> Tensor:
        """(texts, labels), on the CPU, for any number of texts."""
        result = torch.empty(len(tokens), len(self.labels))
        for rows in length_batches(tokens, self.device):
            logits = self.classify([tokens[row] for row in rows]).logits
            assert logits is not None
            result[rows] = logits.float().softmax(-1).cpu()
        return result

    def training_labels(self, examples: Sequence[Example]) -> list[str]:
        if unlabelled := [example for example in examples if example.label is None]:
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
                alike += [example.id for _ in example.counterfactuals if next(rewrites).ids == original.ids]
        coverage.report("original")
        if alike:
            messages.warn(
                f"{counted(len(alike), 'pair')} of original and counterfactual are identical after truncation to "
                f"{max_length} tokens, so one input has two labels (id {listing(alike)}). Raise max_length."
            )
