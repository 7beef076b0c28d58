"""How much a classifier leans on each token of its vocabulary, by gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.forward import length_batches
from cadcon_plugin.models.text_classifier import TextClassifier

# A backward pass keeps every layer's activations, so it takes fewer tokens than a pass of prediction.
_MOST_TOKENS = 2048


def mean_gradient_norms(model: TextClassifier, examples: Sequence[Example]) -> list[float]:
    """For each token id, the mean norm of the gold label's cross-entropy gradient at its embeddings, or 0 if unseen."""
    network: Any = next(module for module in model.modules() if hasattr(module, "get_input_embeddings"))
    embeddings = network.get_input_embeddings()
    totals, counts = torch.zeros(2, embeddings.num_embeddings, dtype=torch.float64)
    tokens = model.encode(examples)
    labels = list(model.labels)
    with messages.progress("attribution", len(examples)) as bar, torch.enable_grad():
        for batch in length_batches(tokens, model.device):
            size = max(1, _MOST_TOKENS // len(tokens[batch[-1]].ids))
            for rows in (batch[start : start + size] for start in range(0, len(batch), size)):
                ids = torch.tensor([token for row in rows for token in tokens[row].ids])
                vectors = embeddings(ids.to(model.device)).detach().requires_grad_()
                logits = model.classify([tokens[row] for row in rows], vectors).logits
                assert logits is not None
                gold = torch.tensor([labels.index(examples[row].label or "") for row in rows], device=model.device)
                (gradient,) = torch.autograd.grad(
                    functional.cross_entropy(logits.float(), gold, reduction="sum"), vectors
                )
                totals.index_add_(0, ids, gradient.norm(dim=1).cpu().double())
                counts += ids.bincount(minlength=len(counts))
                bar.update(len(rows))
    return (totals / counts.clamp(min=1)).tolist()
