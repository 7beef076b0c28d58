"""Weighing one loss against another by the lengths of their gradients."""

from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Combine = Callable[[Tensor], Tensor]


def equalising_weight(reference: Tensor, term: Tensor, matrix: Tensor | None, combine: Combine | None = None) -> Tensor:
    """The number by which `term` is multiplied for its gradient on `matrix` to be as long as that of `reference`.

    With the last matrix that both depend on, as in GradNorm (Chen et al. 2018), the two extra backward passes are
    short. `combine` adds up the gradients of several processes. The result is a constant to autograd, and 0 if either
    loss has no gradient.
    """
    if matrix is None or not (reference.requires_grad and term.requires_grad):
        return term.new_zeros(())
    gradients = torch.stack([_gradient(loss, matrix) for loss in (reference, term)])
    if combine is not None:
        gradients = combine(gradients)
    wanted, actual = torch.linalg.vector_norm(gradients.flatten(1), dim=1, dtype=torch.float32)
    weight: Tensor = (wanted / actual).nan_to_num(nan=0, posinf=0)
    return weight


def _gradient(loss: Tensor, matrix: Tensor) -> Tensor:
    return torch.autograd.grad(loss, matrix, retain_graph=True, materialize_grads=True)[0]


def last_matrix(result: Tensor) -> Tensor | None:
    """The trained matrix that is fewest operations away from `result`. It is found in the graph, so in any model."""
    waiting: deque[Any] = deque([result.grad_fn])
    seen = {None}
    while waiting:
        node = waiting.popleft()
        if node in seen:
            continue
        seen.add(node)
        parameter: Tensor | None = getattr(node, "variable", None)
        if parameter is not None and parameter.ndim > 1:
            return parameter
        waiting.extend(earlier for earlier, _ in node.next_functions)
    return None
