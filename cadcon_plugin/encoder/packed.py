"""The padding-free forward: all texts as one sequence, through the weights of a stock transformers encoder."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from cadcon_plugin.encoder.attention import Segments, attend
from cadcon_plugin.encoder.dropout import dropout
from cadcon_plugin.encoder.tokens import Tokens

FAMILIES = ("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")


class _Layer(NamedTuple):
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    mix: nn.Linear
    first_norm: nn.LayerNorm
    widen: nn.Linear
    activation: Callable[[Tensor], Tensor]
    narrow: nn.Linear
    second_norm: nn.LayerNorm
    attention_rate: float
    mix_rate: float
    narrow_rate: float


def can_pack(base: Any) -> bool:
    config = base.config
    return (
        config.model_type in FAMILIES
        and not getattr(config, "is_decoder", False)
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
    )


def packed_forward(base: Any, tokens: Sequence[Tokens], read_only: bool, word_vectors: Tensor | None = None) -> Tensor:
    """The last states: (tokens, size) or, with `read_only`, (texts, size), which spares the last layer work."""
    every = Segments([len(text.ids) for text in tokens], base.device)
    states = _embed(base, tokens, every, word_vectors)
    layers = encoder_layers(base)
    for layer in layers:
        rows = None
        if read_only and layer is layers[-1]:
            rows = _tensor([start + text.read for start, text in zip(every.bounds, tokens, strict=False)], base.device)
        arguments = (layer, states, every, rows, base.config.num_attention_heads)
        if base.training and _checkpointing(base):
            states = checkpoint(_run_layer, *arguments, use_reentrant=False)
        else:
            states = _run_layer(*arguments)
    return states


def _run_layer(layer: _Layer, states: Tensor, every: Segments, rows: Tensor | None, heads: int) -> Tensor:
    key, value = (project(states).unflatten(1, (heads, -1)) for project in (layer.key, layer.value))
    queries = every
    if rows is not None:
        states, queries = states.index_select(0, rows), Segments([1] * len(rows), states.device)
    query = layer.query(states).unflatten(1, (heads, -1))
    attended = attend(query, key, value, queries, every, layer.attention_rate).flatten(1)
    states = layer.first_norm(dropout(layer.mix(attended), layer.mix_rate, plus=states))
    fed = layer.narrow(layer.activation(layer.widen(states)))
    output: Tensor = layer.second_norm(dropout(fed, layer.narrow_rate, plus=states))
    return output


def _embed(base: Any, tokens: Sequence[Tokens], every: Segments, word_vectors: Tensor | None) -> Tensor:
    embeddings = base.embeddings
    # RoBERTa counts positions from just after its padding id.
    first = getattr(embeddings, "padding_idx", -1) + 1
    positions = np.concatenate([np.arange(first, first + length) for length in every.lengths])
    ids = list(chain.from_iterable(text.ids for text in tokens))
    states = embeddings.word_embeddings(_tensor(ids, base.device)) if word_vectors is None else word_vectors
    if hasattr(embeddings, "token_type_embeddings"):
        type_ids = list(chain.from_iterable(text.type_ids for text in tokens))
        states = states + embeddings.token_type_embeddings(_tensor(type_ids, base.device))
    states = embeddings.LayerNorm(states + embeddings.position_embeddings(_tensor(positions, base.device)))
    states = dropout(states, _rate(embeddings.dropout))
    projected: Tensor = base.embeddings_project(states) if hasattr(base, "embeddings_project") else states
    return projected


def _tensor(numbers: Sequence[int] | np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(np.asarray(numbers, dtype=np.int64)).to(device, non_blocking=device.type == "cuda")


def _checkpointing(base: Any) -> bool:
    # transformers 5 is renaming this property.
    current = "is_activation_checkpointing"
    return bool(getattr(base, current if hasattr(type(base), current) else "is_gradient_checkpointing"))


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0


def encoder_layers(base: Any) -> list[_Layer]:
    if base.config.model_type == "distilbert":
        return [
            _Layer(
                *(block.attention.q_lin, block.attention.k_lin, block.attention.v_lin),
                *(block.attention.out_lin, block.sa_layer_norm),
                *(block.ffn.lin1, block.ffn.activation, block.ffn.lin2, block.output_layer_norm),
                *(_rate(block.attention.dropout), 0.0, _rate(block.ffn.dropout)),
            )
            for block in base.transformer.layer
        ]
    return [
        _Layer(
            *(block.attention.self.query, block.attention.self.key, block.attention.self.value),
            *(block.attention.output.dense, block.attention.output.LayerNorm),
            *(block.intermediate.dense, block.intermediate.intermediate_act_fn),
            *(block.output.dense, block.output.LayerNorm),
            *(_rate(block.attention.self.dropout), _rate(block.attention.output.dropout), _rate(block.output.dropout)),
        )
        for block in base.encoder.layer
    ]
