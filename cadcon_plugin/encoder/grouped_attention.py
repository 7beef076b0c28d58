"""Attention for training on a CPU, on groups of texts of like length.

A group's scores fit in the cache. Text by text, short texts would spend most of their time in calls too small to share
among threads. Each text has its own dropout mask, so the grouping changes no result.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cadcon_plugin.encoder.dropout import draw_offsets, mask_pool
from cadcon_plugin.encoder.segments import Segments

_MOST_SCORES = 1 << 18
# One more group costs about as much as this many scores of padding.
_MOST_PADDING = 1 << 14


def like_lengths(asking: Sequence[int], lengths: Sequence[int], heads: int) -> list[list[int]]:
    """The numbers of the texts, in groups. A text has `asking` queries and `lengths` keys."""
    groups: list[list[int]] = []
    largest = padding = 0
    for text in sorted(range(len(lengths)), key=lambda text: -lengths[text]):
        own = heads * asking[text] * lengths[text]
        padding += largest - own
        if not groups or padding > _MOST_PADDING or (len(groups[-1]) + 1) * largest > _MOST_SCORES:
            groups.append([])
            largest, padding = own, 0
        groups[-1].append(text)
    return groups


class _Padded:
    """Moves (tokens, heads, size) to and from a (texts × heads, longest, size) block for each group."""

    def __init__(self, segments: Segments, groups: Sequence[list[int]], heads: int) -> None:
        lengths, starts = np.array(segments.lengths), np.array(segments.bounds)
        self.real = [np.arange(lengths[group].max()) < lengths[group, None] for group in groups]
        self.shapes = [(len(real) * heads, real.shape[1]) for real in self.real]
        sources, padding = [], []
        for group, real in zip(groups, self.real, strict=True):
            # Padding repeats the text's first token.
            tokens = starts[group, None] + np.arange(real.shape[1]) * real
            sources.append((tokens[:, None] * heads + np.arange(heads)[:, None]).ravel())
            padding.append(np.repeat(~real, heads, axis=0).ravel())
        source, is_padding = np.concatenate(sources), np.concatenate(padding)
        places = np.empty(segments.bounds[-1] * heads, dtype=np.int64)
        places[source[~is_padding]] = np.flatnonzero(~is_padding)
        self.sources, self.places, self.padding = map(torch.from_numpy, (source, places, np.flatnonzero(is_padding)))
        self.heads = heads

    def pad(self, states: Tensor) -> Tensor:
        return states.flatten(0, 1).index_select(0, self.sources)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.index_select(0, self.places).view(-1, self.heads, padded.shape[1])

    def blocks(self, padded: Tensor) -> list[Tensor]:
        parts = padded.split([count * longest for count, longest in self.shapes])
        return [part.view(*shape, -1) for part, shape in zip(parts, self.shapes, strict=True)]


class _Group(NamedTuple):
    texts: list[int]
    hidden: Tensor | None
    """(texts × heads, 1, keys): minus infinity at padding, if there is any."""
    mask_rows: Tensor
    """(texts, heads × queries): where each row of scores starts in its text's dropout mask."""
    positions: Tensor
    """(texts, queries): the place of each in its text."""

    def mask(self, offsets: list[int], weight: Tensor, rate: float) -> Tensor:
        pool = mask_pool(weight.numel(), rate, weight.dtype)
        if len(self.texts) == 1:
            return pool[offsets[self.texts[0]] :][: weight.numel()].view_as(weight)
        starts = self.mask_rows + torch.tensor([offsets[text] for text in self.texts])[:, None]
        return pool.unfold(0, weight.shape[-1], 1).index_select(0, starts.flatten()).view_as(weight)


@lru_cache(maxsize=2)
def _layout(queries: Segments, keys: Segments, heads: int) -> tuple[_Padded, _Padded, list[_Group]]:
    """Worked out once for the last layer of a pass, and once for all the others."""
    members = like_lengths(queries.lengths, keys.lengths, heads)
    by_key = _Padded(keys, members, heads)
    by_query = by_key if queries is keys else _Padded(queries, members, heads)
    groups = []
    for texts, asks, real in zip(members, by_query.real, by_key.real, strict=True):
        hidden = np.where(real, 0, -np.inf).astype(np.float32).repeat(heads, axis=0)[:, None]
        places = np.arange(asks.shape[1]) * asks
        rows = np.arange(heads)[:, None] * asks.sum(1)[:, None, None] + places[:, None]
        mask_rows = torch.from_numpy(rows.reshape(len(texts), -1) * real.sum(1)[:, None])
        positions = torch.from_numpy(places + np.array(queries.firsts)[texts, None])
        groups.append(_Group(texts, None if real.all() else torch.from_numpy(hidden), mask_rows, positions))
    return by_query, by_key, groups


def _by_head(scores: Tensor, group: _Group) -> Tensor:
    """A view as (heads, texts, queries, keys)."""
    return scores.view(len(group.texts), -1, *scores.shape[1:]).transpose(0, 1)


class GroupedAttention(torch.autograd.Function):
    """Takes the arguments of `attend`. The backward pass is written out to save passes over the scores."""

    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        queries: Segments,
        keys: Segments,
        rate: float,
        bias: Tensor | None,
    ) -> Tensor:
        by_query, by_key, groups = ctx.layout = _layout(queries, keys, query.shape[1])
        query, key, value = by_query.pad(query).mul_(query.shape[-1] ** -0.5), by_key.pad(key), by_key.pad(value)
        output = torch.empty_like(query)
        offsets = draw_offsets(len(keys.lengths)) if rate > 0 else []
        weights, ctx.masks = [], []
        blocks = (*map(by_query.blocks, (query, output)), *map(by_key.blocks, (key, value)))
        for group, q, out, k, v in zip(groups, *blocks, strict=True):
            scores = torch.bmm(q, k.mT)
            if bias is not None:
                _by_head(scores, group).add_(bias[:, group.positions, : k.shape[1]])
            weight = (scores if group.hidden is None else scores.add_(group.hidden)).softmax(-1)
            mask = group.mask(offsets, weight, rate) if rate > 0 else None
            torch.bmm(weight if mask is None else torch.mul(weight, mask, out=scores), v, out=out)
            weights.append(weight)
            ctx.masks.append(mask)
        output = by_query.unpad(output)
        ctx.save_for_backward(query, key, value, output, *weights)
        ctx.learnt_bias = bias if bias is not None and bias.requires_grad else None
        return output

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, output, *weights = ctx.saved_tensors
        by_query, by_key, groups = ctx.layout
        to_query, to_key, to_value = map(torch.empty_like, (query, key, value))
        # The softmax's gradient needs the sum of weight × its gradient over a row, which equals this shorter sum.
        row_sums = (upstream * output).sum(-1, keepdim=True)
        upstream, row_sums = (by_query.pad(each).index_fill_(0, by_query.padding, 0) for each in (upstream, row_sums))
        to_bias = None if ctx.learnt_bias is None else torch.zeros_like(ctx.learnt_bias)
        blocks = (
            *map(by_query.blocks, (query, upstream, row_sums, to_query)),
            *map(by_key.blocks, (key, value, to_key, to_value)),
        )
        for group, weight, mask, *own in zip(groups, weights, ctx.masks, *blocks, strict=True):
            q, up, row_sum, to_q, k, v, to_k, to_v = own
            dropped = weight if mask is None else weight * mask
            torch.bmm(dropped.mT, up, out=to_v)
            to_scores = torch.bmm(up, v.mT).mul_(dropped).addcmul_(weight, row_sum, value=-1)
            if to_bias is not None:
                rows = _by_head(to_scores, group).flatten(1, 2).to(to_bias.dtype)
                to_bias[..., : k.shape[1]].index_add_(1, group.positions.flatten(), rows)
            torch.bmm(to_scores, k, out=to_q)
            torch.bmm(to_scores.mT, q, out=to_k)
        to_query = by_query.unpad(to_query).mul_(query.shape[-1] ** -0.5)
        return to_query, by_key.unpad(to_key), by_key.unpad(to_value), None, None, None, to_bias
