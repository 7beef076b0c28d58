"""The device and the processes of a run, through accelerate."""

import atexit
import gc
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, cast

import torch
from torch import Tensor

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.hardware.devices import Device, Precision, pick_device, pick_precision
from cadcon_plugin.models.batch import Output
from cadcon_plugin.training.trainer import Trainer

if TYPE_CHECKING:
    from accelerate import Accelerator

T = TypeVar("T")
R = TypeVar("R")

# The other processes wait while the first one runs the augmenters, which may take hours.
_PATIENCE = timedelta(days=2)


@dataclass(frozen=True)
class Cluster:
    """Every process holds the whole batch, runs its share through the model, and computes the whole loss."""

    accelerator: "Accelerator"
    size: int
    rank: int

    @classmethod
    def for_trainer(cls, trainer: Trainer) -> "Cluster":
        return cls.start(trainer.device, trainer.mixed_precision, trainer.fast)

    @classmethod
    def start(cls, device: Device, precision: Precision, fast: bool = False) -> "Cluster":
        from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
        from accelerate.state import AcceleratorState

        name = pick_device(device)
        several = int(os.environ.get("WORLD_SIZE", "1")) > 1
        if several:
            # Its functions have the group as a default argument. Imported any later, they would hold it for ever.
            import_module("torch.distributed.nn")
            atexit.register(_leave_group)
        # accelerate keeps one device and precision for the life of a process, which may train many runs.
        AcceleratorState._reset_state(reset_partial_state=not several)
        accelerator = Accelerator(
            cpu=name == "cpu",
            mixed_precision=pick_precision(precision, name, fast),
            gradient_accumulation_steps=1,
            kwargs_handlers=[
                DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
                InitProcessGroupKwargs(backend="nccl" if name == "cuda" else "gloo", timeout=_PATIENCE),
            ]
            if several
            else None,
        )
        return cls(accelerator, accelerator.num_processes, accelerator.process_index)

    def alone(self) -> "Cluster":
        """This process by itself, for work that the others wait for."""
        return replace(self, size=1, rank=0)

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def scoring_precision(self, trainer: Trainer) -> AbstractContextManager[None]:
        return self.accelerator.autocast() if trainer.mixed_scoring else nullcontext()

    def from_first(self, compute: Callable[[], T]) -> T:
        """Compute in the first process, and give the result to all."""
        from accelerate.utils import broadcast_object_list

        if self.size == 1:
            return compute()
        result: Any = None
        problem = None
        if self.is_first:
            try:
                result = compute()
            except CadconError as error:
                problem = str(error)
        # Told nothing, the others would end in a traceback about a lost connection.
        result, problem = broadcast_object_list([result, problem])
        if problem is not None:
            raise CadconError(problem)
        return cast(T, result)

    def share(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.rank :: self.size]

    def map_shares(self, function: Callable[[Sequence[T]], list[R]], items: Sequence[T]) -> list[R]:
        """`function(items)`, with each item handled by exactly one process."""
        from accelerate.utils import gather_object

        if self.size == 1:
            return function(items)
        shares = gather_object([function(self.share(items))])
        return [shares[index % self.size][index // self.size] for index in range(len(items))]

    def forward(self, model: Callable[[Sequence[Any]], Output], texts: Sequence[Any]) -> Output:
        """The model's output for all the texts, with gradients flowing to this process's share."""
        if self.size == 1:
            return model(texts)
        # A process with no share still runs a text, because all must take part in the backward pass.
        output = model(self.share(texts) or texts[:1])
        return Output(*(None if part is None else self._join(part, len(texts)) for part in output))

    def _join(self, own: Tensor, total: int) -> Tensor:
        rows = torch.tensor(self.share(range(total)), dtype=torch.long, device=own.device)
        placed = own.new_zeros(total, *own.shape[1:]).index_copy(0, rows, own[: len(rows)])
        joined: Tensor = self.accelerator.reduce(placed.detach(), "sum")
        # The value is `joined`. Gradients are averaged over processes where their sum is wanted, hence the factor.
        return joined + (placed - placed.detach()) * self.size


def _leave_group() -> None:
    """The group's threads abort the process if they outlive the interpreter. They end when nothing holds the group."""
    if torch.distributed.is_initialized():
        gc.collect()
        torch.distributed.destroy_process_group()
