"""ModernBERT's layers on a packed sequence: norms first, rotary positions, and a window in two layers of three."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from cadcon_plugin.encoder.attention import attend
from cadcon_plugin.encoder.dropout import dropout, rate_of
from cadcon_plugin.encoder.linear import project
from cadcon_plugin.encoder.segments import Segments


def embed(base: Any, word_vectors: Tensor) -> Tensor:
    return dropout(base.embeddings.norm(word_vectors), rate_of(base.embeddings.drop))


def layers(base: Any, states: Tensor, every: Segments) -> list[Callable[[Tensor, Segments], Tensor]]:
    config = base.config
    turns = {kind: _turn(*base.rotary_emb(states, every.positions[None], kind)) for kind in set(config.layer_types)}
    biases = {"sliding_attention": _window(every.longest, config.sliding_window, states)}
    return [
        partial(_run_layer, block, every, turns[kind], biases.get(kind))
        for block, kind in zip(base.layers, config.layer_types, strict=True)
    ]


def _turn(cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """Each as (tokens, 1, size). With the sign in the sines, turning needs only the halves of a head swapped."""
    first, second = sin[0, :, None].chunk(2, -1)
    return cos[0, :, None], torch.cat([-first, second], -1)


def _window(length: int, reach: int, like: Tensor) -> Tensor | None:
    if length <= reach + 1:
        return None
    outside = like.new_full((1, length, length), -torch.inf)
    return outside.triu(reach + 1) + outside.tril(-reach - 1)


def _run_layer(
    block: Any, every: Segments, turn: tuple[Tensor, Tensor], bias: Tensor | None, states: Tensor, queries: Segments
) -> Tensor:
    attention, mlp, (cos, sin) = block.attn, block.mlp, turn
    all_three = project(attention.Wqkv, block.attn_norm(states))
    query, key, value = all_three.unflatten(1, (3, -1, attention.head_dim)).unbind(1)
    query, key = (
        torch.addcmul(each * cos, each.roll(attention.head_dim // 2, -1), sin).to(value.dtype) for each in (query, key)
    )
    if queries is not every:
        states, query = every.select(states, queries), every.select(query, queries)
    rate = attention.attention_dropout if attention.training else 0.0
    attended = attend(query, key, value, queries, every, rate, bias).flatten(1)
    states = dropout(project(attention.Wo, attended), rate_of(attention.out_drop), plus=states)
    inner, gate = project(mlp.Wi, block.mlp_norm(states)).chunk(2, -1)
    return states + project(mlp.Wo, dropout(mlp.act(inner.contiguous()) * gate, rate_of(mlp.drop)))
