"""Fitting a classifier's last layer on the backbone as it is, before the first step (Kumar et al. 2022)."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.encoder.forward import length_batches
from cadcon_plugin.encoder.heads import last_layer
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Batch, Output
from cadcon_plugin.models.classifier import Classifier

HEAD_ROWS = 2000
_ORIGINALS_AT_ONCE = 64
_STEPS = 60
# As scikit-learn's C, for inputs of length 1. A weaker penalty would leave fine-tuning little error to learn from.
_C = 1.5


def head_of(model: Model) -> tuple[Classifier, str, nn.Linear]:
    classifier = model.unwrapped()
    if isinstance(classifier, Classifier):
        name, layer = last_layer(classifier.network)
        if layer.bias is not None:
            return classifier, name, layer
    raise CadconError(
        'trainer.fit_head needs the model "classifier" on an encoder, such as MiniLM or BERT. Change that, or leave '
        "fit_head out."
    )


def fitted_head(
    model: Model, examples: Sequence[Example], precision: Callable[[], Any] = nullcontext
) -> dict[str, Tensor]:
    """The layer's weights, by a logistic regression through the model's own loss, so a wrapper's remedy holds in it."""
    sample = fixed_sample(examples, HEAD_ROWS)
    batches = [
        Batch.of(sample[start : start + _ORIGINALS_AT_ONCE], lambda each: model.uses(each) and each.role != "positive")
        for start in range(0, len(sample), _ORIGINALS_AT_ONCE)
    ]
    with precision():
        inputs, vectors = _read(model, batches)
    centre = inputs.mean(0)
    length = (inputs - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)
    sizes = [len(batch.texts) for batch in batches]
    parts = list(zip(batches, ((inputs - centre) / length).split(sizes), vectors.split(sizes), strict=True))
    weight = inputs.new_zeros(len(model.labels), len(centre), requires_grad=True)
    bias = inputs.new_zeros(len(model.labels), requires_grad=True)
    # It needs no value of the loss, and some wrappers change only the gradient.
    optimizer = torch.optim.Rprop([weight, bias])
    for _ in range(_STEPS):
        optimizer.zero_grad()
        total = weight.square().sum() / (2 * _C)
        for batch, own, own_vectors in parts:
            loss = model.loss(batch, Output(own @ weight.T + bias, own_vectors))
            total = total + len(own) * loss.terms.get("cross_entropy", loss.total)
        total.backward(inputs=[weight, bias])
        optimizer.step()
    scaled = weight.detach() / length
    return {"weight": scaled.cpu(), "bias": (bias.detach() - scaled @ centre).cpu()}


@torch.no_grad()
def _read(model: Model, batches: Sequence[Batch]) -> tuple[Tensor, Tensor]:
    """What the last layer is given for each text, and the text's vector."""
    classifier, name, layer = head_of(model)
    tokens = classifier.encode([text for batch in batches for text in batch.texts])
    groups = list(length_batches(tokens, classifier.device))
    model.eval()
    classifier.network.set_submodule(name, nn.Identity())
    try:
        outputs = [classifier.classify([tokens[row] for row in rows]) for rows in groups]
    finally:
        classifier.network.set_submodule(name, layer)
    order = torch.tensor([row for rows in groups for row in rows]).argsort()
    inputs, vectors, _ = zip(*outputs, strict=True)
    return torch.cat(inputs)[order].float(), torch.cat(vectors)[order].float()
