"""A masked language model's logits at the mask, for a few words only."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from cadcon_plugin.encoder.forward import padded_inputs, read_states
from cadcon_plugin.encoder.tokens import Tokens


def _roberta(network: Any, states: Tensor) -> Any:
    return network.lm_head.layer_norm(functional.gelu(network.lm_head.dense(states)))


# What each family's head does before it projects onto the vocabulary.
_TRANSFORMS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "bert": lambda network, states: network.cls.predictions.transform(states),
    "camembert": _roberta,
    "distilbert": lambda network, states: network.vocab_layer_norm(network.activation(network.vocab_transform(states))),
    "electra": lambda network, states: network.generator_predictions(states),
    "modernbert": lambda network, states: network.head(states),
    "roberta": _roberta,
    "xlm-roberta": _roberta,
}


def score_at_mask(
    network: Any, tokens: Sequence[Tokens], token_ids: Tensor, word_vectors: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The logits of `token_ids` and the last layer's state, at each text's `read` position."""
    transform = _TRANSFORMS.get(network.config.model_type)
    if transform is None:
        return _by_stock_forward(network, tokens, token_ids, word_vectors)
    states = read_states(network.base_model, tokens, word_vectors)
    transformed = transform(network, states)
    decoder = network.get_output_embeddings()
    bias = None if decoder.bias is None else decoder.bias.index_select(0, token_ids)
    # Logits are large and their differences small, which half precision would round away.
    with torch.autocast(states.device.type, enabled=False):
        return functional.linear(transformed.float(), decoder.weight.index_select(0, token_ids), bias), states


def _by_stock_forward(
    network: Any, tokens: Sequence[Tokens], token_ids: Tensor, word_vectors: Tensor | None
) -> tuple[Tensor, Tensor]:
    output = network(**padded_inputs(network, tokens, word_vectors), output_hidden_states=True)
    masks = (list(range(len(tokens))), [text.read for text in tokens])
    return output.logits[masks][:, token_ids].float(), output.hidden_states[-1][masks]
