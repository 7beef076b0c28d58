"""Dropout masks that cost nothing to draw."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_OFFSETS = 1 << 20
_pools: dict[tuple[float, torch.dtype], Tensor] = {}


def draw_mask(shape: tuple[int, ...], rate: float, dtype: torch.dtype = torch.float32) -> Tensor:
    """A read-only CPU mask whose entries are independently 0, at `rate`, or 1 / (1 - rate).

    PyTorch's CPU dropout spends longer on its random numbers than on anything else. This mask is a window, at an
    offset drawn from torch's generator, onto one long fixed sequence of draws. The sequence is the same however
    long it has grown, so a mask depends on the seed alone.
    """
    size, [offset] = math.prod(shape), draw_offsets(1)
    return mask_pool(size, rate, dtype)[offset : offset + size].view(shape)


def draw_offsets(count: int) -> list[int]:
    return torch.randint(_OFFSETS, (count,)).tolist()


def mask_pool(size: int, rate: float, dtype: torch.dtype) -> Tensor:
    """The fixed sequence, long enough for a window of `size` at any offset."""
    if (rate, dtype) not in _pools or len(_pools[rate, dtype]) < size + _OFFSETS:
        draws = np.random.default_rng(0).random(size + size // 2 + _OFFSETS, dtype=np.float32)
        _pools[rate, dtype] = torch.from_numpy((draws >= rate) * np.float32(1 / (1 - rate))).to(dtype)
    return _pools[rate, dtype]


def rate_of(module: nn.Module) -> float:
    return module.p if isinstance(module, nn.Dropout) and module.training else 0.0


def dropout(states: Tensor, rate: float, plus: Tensor | None = None) -> Tensor:
    """dropout(states) + plus."""
    if rate > 0 and states.is_cpu:
        mask = draw_mask(states.shape, rate)
        return states * mask if plus is None else torch.addcmul(plus, states, mask)
    states = functional.dropout(states, rate) if rate > 0 else states
    return states if plus is None else states + plus
