"""An exponential moving average of the weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor


class WeightAverage:
    """With no `decay` it keeps nothing, and the average is the weights themselves."""

    def __init__(self, parameters: Sequence[Tensor], decay: float | None) -> None:
        self.parameters = list(parameters) if decay else []
        self.decay = decay or 0.0
        self.averages = [parameter.detach().clone() for parameter in self.parameters]

    @torch.no_grad()
    def update(self, step: int) -> None:
        # Corrected as Adam's moments are, so that the untrained weights have no part in the average.
        if self.parameters:
            torch._foreach_lerp_(self.averages, self.parameters, (1 - self.decay) / (1 - self.decay**step))

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Inside the block, the model has the averaged weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for parameter, average in zip(self.parameters, self.averages, strict=True):
            held = parameter.clone()
            parameter.copy_(average)
            average.copy_(held)

    def state_dict(self) -> dict[str, Tensor]:
        return {str(index): average for index, average in enumerate(self.averages)}

    def load_state_dict(self, tensors: dict[str, Tensor]) -> None:
        for name, average in self.state_dict().items():
            average.copy_(tensors[name])
