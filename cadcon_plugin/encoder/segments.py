"""Where each text lies in a packed sequence."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor


def index_tensor(numbers: Sequence[int] | np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(np.asarray(numbers, dtype=np.int64)).to(device, non_blocking=device.type == "cuda")


class Segments:
    """With `firsts`, a segment is the part of its text that starts there."""

    def __init__(self, lengths: Sequence[int], device: torch.device, firsts: Sequence[int] | None = None) -> None:
        self.lengths = list(lengths)
        self.firsts = [0] * len(lengths) if firsts is None else list(firsts)
        self.bounds = list(accumulate(lengths, initial=0))
        self.longest = max(lengths)
        self.device = device

    def select(self, states: Tensor, parts: "Segments") -> Tensor:
        """The rows of `parts`, which has a segment for each of these texts."""
        starts = index_tensor(np.repeat(self.bounds[:-1], parts.lengths), self.device)
        return states.index_select(0, starts + parts.positions)

    @cached_property
    def positions(self) -> Tensor:
        """(tokens,): the place of each in its own text."""
        shifts = np.repeat(np.subtract(self.firsts, self.bounds[:-1]), self.lengths)
        return index_tensor(np.arange(self.bounds[-1]) + shifts, self.device)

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
