"""DeBERTa-v3's layers on a packed sequence. Only attention is padded, and it projects only the distances that occur."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from cadcon_plugin.encoder.dropout import dropout, rate_of
from cadcon_plugin.encoder.linear import autocast, project
from cadcon_plugin.encoder.segments import Segments

FAMILY = "deberta-v2"
# Added to the score of padding. fp16 holds it.
_HIDDEN = -3e4
_VERSION_3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "type_vocab_size": 0,
}


def is_version_3(config: Any) -> bool:
    return (
        config.model_type == FAMILY
        and all(getattr(config, name, None) == value for name, value in _VERSION_3.items())
        and sorted(config.pos_att_type or ()) == ["c2p", "p2c"]
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
        and getattr(config, "embedding_size", config.hidden_size) == config.hidden_size
    )


def embed(base: Any, word_vectors: Tensor) -> Tensor:
    return dropout(base.embeddings.LayerNorm(word_vectors), rate_of(base.embeddings.dropout))


def layers(base: Any, every: Segments) -> list[Callable[[Tensor, Segments], Tensor]]:
    encoder, reach = base.encoder, every.longest
    rows = _rows_of(torch.arange(-reach, reach + 1, device=every.device), base.config)
    distances = encoder.LayerNorm(encoder.rel_embeddings(rows))
    return [partial(_run_layer, block, base.config.num_attention_heads, every, distances) for block in encoder.layer]


def _rows_of(distances: Tensor, config: Any) -> Tensor:
    """Near distances have a row of the table each, and far ones share rows on a logarithmic scale."""
    span, size = config.position_buckets, distances.abs()
    most = config.max_relative_positions if config.max_relative_positions > 0 else config.max_position_embeddings
    near = span // 2
    far = ((size.clamp(min=near) / near).log() / math.log((most - 1) / near) * (near - 1)).ceil().long() + near
    return (span + distances.sign() * torch.where(size <= near, size, far)).clamp(0, 2 * span - 1)


def _by_distance(states: Tensor, distances: Tensor) -> Tensor:
    """(heads, texts, length, length): each token's product with the vector of its distance to each other one."""
    heads, texts, length, _ = states.shape
    scores = (states.flatten(1, 2) @ distances.permute(1, 2, 0)).view(heads, texts, -1)
    # Read with rows that are one shorter, each row starts one distance earlier.
    return scores[..., length:].view(heads, texts, length, 2 * length)[..., :length]


def _run_layer(block: Any, heads: int, every: Segments, distances: Tensor, states: Tensor, queries: Segments) -> Tensor:
    own, mixing, inputs = block.attention.self, block.attention.output, autocast(states)
    query, key, value = (
        every.pad(project(each, inputs)).unflatten(2, (heads, -1)).permute(2, 0, 1, 3).contiguous()
        for each in (own.query_proj, own.key_proj, own.value_proj)
    )
    distances = dropout(distances, rate_of(own.pos_dropout))
    asking, asked = (project(each, distances).unflatten(1, (heads, -1)) for each in (own.query_proj, own.key_proj))
    scale = (3 * key.shape[-1]) ** -0.5
    query = query * scale
    scores = (query @ key.mT).add_(_by_distance(query, asked.flip(0))).add_(_by_distance(key, asking * scale).mT)
    weights = scores.add_(~every.real[:, None], alpha=_HIDDEN).softmax(-1)
    attended = every.unpad((dropout(weights, rate_of(own.dropout)) @ value).permute(1, 2, 0, 3).flatten(2))
    if queries is not every:
        states, attended = every.select(states, queries), every.select(attended, queries)
    states = mixing.LayerNorm(dropout(project(mixing.dense, attended), rate_of(mixing.dropout), plus=states))
    fed = project(block.output.dense, block.intermediate.intermediate_act_fn(project(block.intermediate.dense, states)))
    output: Tensor = block.output.LayerNorm(dropout(fed, rate_of(block.output.dropout), plus=states))
    return output
