"""Training the tables of word vectors, which are most of a small backbone's weights and of which a step reads few."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import unwrap
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

# Beyond this share of a table, copying the rows out and back takes as long as a pass over all of them.
_MOST_ROWS = 1 / 3


def word_tables(model: nn.Module) -> set[Any]:
    networks: list[Any] = [each for each in model.modules() if hasattr(each, "base_model")]
    return {network.get_input_embeddings() for network in networks if network.base_model is network}


@contextmanager
def sparse_gradients(model: nn.Module) -> Iterator[None]:
    """Inside the block, a table's gradient has only the rows that were read, unless its weights have another use."""
    tables = [each for each in word_tables(model) if isinstance(each, nn.Embedding) and not each.sparse]
    for table in tables:
        table.sparse = True
    try:
        yield
    finally:
        for table in tables:
            table.sparse = False


def gradient_values(parameter: Tensor) -> Tensor:
    """Those that are stored, each once."""
    assert parameter.grad is not None
    if not parameter.grad.is_sparse:
        return parameter.grad
    parameter.grad = parameter.grad.coalesce()
    return parameter.grad.values()


class AdamW(torch.optim.AdamW):
    """PyTorch's fused AdamW, with the same steps and state, which also takes a sparse gradient.

    A row that has never had a gradient has moments of zero, so a step only decays it.
    """

    def __init__(self, groups: list[dict[str, Any]], learning_rate: float) -> None:
        super().__init__(groups, lr=learning_rate, fused=True)
        self._moving: dict[Tensor, Tensor] = {}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in (each for each in group["params"] if each.grad is not None):
                if parameter.grad.is_sparse:
                    self._step_table(parameter, group)
                else:
                    self._moving.pop(parameter, None)
        # PyTorch wraps each class's step in its hooks, which have run for this one already.
        step = unwrap(torch.optim.AdamW.step, stop=lambda each: not hasattr(each, "hooked"))
        return step(self, closure)

    def _step_table(self, table: Tensor, group: dict[str, Any]) -> None:
        assert table.grad is not None
        gradient = table.grad.coalesce()
        [read] = gradient.indices()
        state = self.state[table]
        if not state:
            state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(table), exp_avg_sq=torch.zeros_like(table))
            self._moving[table] = torch.zeros(len(table), dtype=torch.bool)
        if table not in self._moving:
            self._moving[table] = state["exp_avg"].any(1) | state["exp_avg_sq"].any(1)
        [rows] = self._moving[table].index_fill_(0, read, True).nonzero(as_tuple=True)
        if len(rows) > _MOST_ROWS * len(table):
            table.grad = gradient.to_dense()
            return
        wholes = (table, state["exp_avg"], state["exp_avg_sq"])
        weights, first, second = (each.index_select(0, rows) for each in wholes)
        of_rows = torch.zeros_like(weights).index_copy_(0, torch.searchsorted(rows, read), gradient.values())
        settings = {name: group[name] for name in ("lr", "weight_decay", "eps", "amsgrad", "maximize", "fused")}
        beta1, beta2 = group["betas"]
        adamw([weights], [of_rows], [first], [second], [], [state["step"]], beta1=beta1, beta2=beta2, **settings)
        table.mul_(1 - group["lr"] * group["weight_decay"])
        for whole, part in zip(wholes, (weights, first, second), strict=True):
            whole.index_copy_(0, rows, part)
        table.grad = None
