"""Attention within each text of a packed sequence."""

from itertools import groupby

import torch
from torch import Tensor
from torch.nn import functional

from cadcon_plugin.encoder.grouped_attention import GroupedAttention
from cadcon_plugin.encoder.segments import Segments

# Up to this length, a text's attention weights are kept for the backward pass. They grow as its square.
_KEPT_SCORES = 512
# Below this mean length, attention stays in fp32: in bf16 a CPU compiles a kernel for each length.
_HALF_FROM = 128


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    queries: Segments,
    keys: Segments,
    rate: float,
    bias: Tensor | None = None,
) -> Tensor:
    """Scaled dot-product attention with dropout. The tensors are (tokens, heads, size).

    `bias`, (heads or 1, longest, longest), is added to the scores, by the positions of query and key in their text.
    """
    attended: Tensor
    if query.is_cpu:
        if rate > 0 or (torch.is_grad_enabled() and keys.longest <= _KEPT_SCORES):
            kind = query.dtype if len(query) > _HALF_FROM * len(queries.lengths) else torch.float32
            with torch.autocast("cpu", enabled=False):
                tensors = (each.to(kind) for each in (query, key, value))
                attended = GroupedAttention.apply(*tensors, queries, keys, rate, bias)
            return attended
        return _attend_alike(query, key, value, queries, keys, bias)
    if bias is None and _has_flash_kernel(query):
        # The public varlen_attn has no dropout; this is the operator under it.
        bounds = (queries.device_bounds, keys.device_bounds, queries.longest, keys.longest)
        attended = torch.ops.aten._flash_attention_forward(query, key, value, *bounds, rate, False, False)[0]
        return attended
    return attend_padded(query, key, value, queries, keys, rate, bias)


def attend_padded(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    queries: Segments,
    keys: Segments,
    rate: float,
    bias: Tensor | None = None,
) -> Tensor:
    """For devices with no variable-length kernel: padded for the attention alone."""
    q, k, v = (states.transpose(1, 2) for states in (queries.pad(query), keys.pad(key), keys.pad(value)))
    mask = keys.real[:, None, None]
    if bias is not None:
        own = bias[:, queries.pad(queries.positions)].transpose(0, 1)
        mask = own.to(q.dtype).masked_fill(~mask, -torch.inf)
    attended = functional.scaled_dot_product_attention(q, k, v, attn_mask=mask, dropout_p=rate)
    return queries.unpad(attended.transpose(1, 2))


def _attend_alike(
    query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, bias: Tensor | None
) -> Tensor:
    """One call for each run of texts of one length, as most are in prediction, which sorts them."""
    shapes = zip(queries.firsts, queries.lengths, keys.lengths, strict=True)
    runs = [(len(list(texts)), *shape) for shape, texts in groupby(shapes)]
    own = query.split([count * asking for count, _, asking, _ in runs])
    theirs = (each.split([count * length for count, _, _, length in runs]) for each in (key, value))
    parts = []
    for (count, first, asking, length), *tensors in zip(runs, own, *theirs, strict=True):
        q, k, v = (each.unflatten(0, (count, -1)).transpose(1, 2) for each in tensors)
        mask = None if bias is None else bias[None, :, first : first + asking, :length].to(q.dtype)
        parts.append(functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(0, 1))
    return torch.cat(parts)


def _has_flash_kernel(query: Tensor) -> bool:
    return (
        query.is_cuda
        and query.dtype in (torch.float16, torch.bfloat16)
        and query.shape[-1] % 8 == 0
        and query.shape[-1] <= 128
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(query.device) >= (8, 0)
    )
