"""Attention within each text of a packed sequence."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from cadcon_plugin.encoder.dropout import draw_mask


class Segments:
    """Where each text lies in a packed sequence."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = list(lengths)
        self.bounds = list(accumulate(lengths, initial=0))
        self.longest = max(lengths)
        self.device = device

    def split(self, states: Tensor) -> Sequence[Tensor]:
        """From (tokens, heads, size) to a (heads, length, size) view for each text."""
        return states.transpose(0, 1).split(self.lengths, dim=1)

    @cached_property
    def device_bounds(self) -> Tensor:
        return torch.tensor(self.bounds, dtype=torch.int32).to(self.device, non_blocking=True)

    @cached_property
    def real(self) -> Tensor:
        """(texts, longest): which places of the padded form hold a token."""
        return torch.arange(self.longest, device=self.device) < self.device_bounds.diff()[:, None]

    @cached_property
    def places(self) -> Tensor:
        return self.real.flatten().nonzero().squeeze(1)

    def pad(self, states: Tensor) -> Tensor:
        padded = states.new_zeros(len(self.lengths) * self.longest, *states.shape[1:])
        return padded.index_copy(0, self.places, states).unflatten(0, self.real.shape)

    def unpad(self, states: Tensor) -> Tensor:
        return states.flatten(0, 1).index_select(0, self.places)


def attend(query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float) -> Tensor:
    """Scaled dot-product attention with dropout. The tensors are (tokens, heads, size)."""
    attended: Tensor
    if query.is_cpu:
        if torch.is_grad_enabled() or rate > 0:
            with torch.autocast("cpu", enabled=False):
                attended = _TextByText.apply(query.float(), key.float(), value.float(), queries, keys, rate)
            return attended
        texts = zip(queries.split(query), keys.split(key), keys.split(value), strict=True)
        attention = functional.scaled_dot_product_attention
        return torch.cat([attention(q[None], k[None], v[None])[0].transpose(0, 1) for q, k, v in texts])
    if _has_flash_kernel(query):
        # The public varlen_attn has no dropout; this is the operator under it.
        bounds = (queries.device_bounds, keys.device_bounds, queries.longest, keys.longest)
        attended = torch.ops.aten._flash_attention_forward(query, key, value, *bounds, rate, False, False)[0]
        return attended
    return attend_padded(query, key, value, queries, keys, rate)


def attend_padded(query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float) -> Tensor:
    """For devices with no variable-length kernel: padded for the attention alone."""
    q, k, v = (states.transpose(1, 2) for states in (queries.pad(query), keys.pad(key), keys.pad(value)))
    attended = functional.scaled_dot_product_attention(q, k, v, attn_mask=keys.real[:, None, None], dropout_p=rate)
    return queries.unpad(attended.transpose(1, 2))


def _has_flash_kernel(query: Tensor) -> bool:
    return (
        query.is_cuda
        and query.dtype in (torch.float16, torch.bfloat16)
        and query.shape[-1] % 8 == 0
        and query.shape[-1] <= 128
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(query.device) >= (8, 0)
    )


class _TextByText(torch.autograd.Function):
    """One text's scores fit in the CPU's cache. The backward pass is written out to save passes over them."""

    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float
    ) -> Tensor:
        query = query * query.shape[-1] ** -0.5
        output = torch.empty_like(query)
        weights, ctx.masks = [], []
        texts = zip(queries.split(query), keys.split(key), keys.split(value), queries.split(output), strict=True)
        for q, k, v, out in texts:
            weight = torch.bmm(q, k.mT).softmax(-1)
            mask = draw_mask(weight.shape, rate) if rate > 0 else None
            out.copy_(torch.bmm(weight if mask is None else weight * mask, v))
            weights.append(weight)
            ctx.masks.append(mask)
        ctx.save_for_backward(query, key, value, output, *weights)
        ctx.queries, ctx.keys = queries, keys
        return output

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, output, *weights = ctx.saved_tensors
        to_query, to_key, to_value = map(torch.empty_like, (query, key, value))
        # The softmax's gradient needs the sum of weight × its gradient over a row, which equals this shorter sum.
        row_sums = (upstream * output).sum(-1, keepdim=True)
        by_query = zip(*map(ctx.queries.split, (query, upstream, row_sums, to_query)), strict=True)
        by_key = zip(*map(ctx.keys.split, (key, value, to_key, to_value)), strict=True)
        for (q, up, row_sum, to_q), (k, v, to_k, to_v), weight, mask in zip(
            by_query, by_key, weights, ctx.masks, strict=True
        ):
            dropped = weight if mask is None else weight * mask
            to_v.copy_(torch.bmm(dropped.mT, up))
            to_scores = torch.bmm(up, v.mT).mul_(dropped).addcmul_(weight, row_sum, value=-1)
            to_q.copy_(torch.bmm(to_scores, k))
            to_k.copy_(torch.bmm(to_scores.mT, q))
        return to_query.mul_(query.shape[-1] ** -0.5), to_key, to_value, None, None, None
