"""A cheaper backward pass: each linear layer takes its gradients from a sample of its tokens.

A classifier's gradient lies mostly in a few texts, and within them in a few tokens. Drawing tokens by the size of their
gradient, and scaling up those that might have been missed, leaves its expectation as it was (after Wang, Chen and Zhu
2024, arXiv 2402.17227). The forward pass and the residual connections stay exact.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cadcon_plugin.encoder.linear import autocast, product, weight_gradient

# Noise in the gradient of a layer's input is sampled again by each layer below, so it compounds. A weight's does not.
_INPUT_SHARE = 0.5
_WEIGHT_SHARE = 0.25
# A layer with so few rows, such as a head, costs little and stays exact.
_FEWEST_ROWS = 128


@contextmanager
def sampled_backward(model: nn.Module) -> Iterator[None]:
    """The draws come from torch's generator, as dropout's do."""
    layers = [each for each in model.modules() if type(each) is nn.Linear and "forward" not in vars(each)]
    for layer in layers:
        vars(layer)["forward"] = partial(_forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def _forward(layer: nn.Linear, states: Tensor) -> Tensor:
    if math.prod(states.shape[:-1]) <= _FEWEST_ROWS or not torch.is_grad_enabled():
        return functional.linear(states, layer.weight, layer.bias)
    output: Tensor = _SampledLinear.apply(states.flatten(0, -2), layer.weight, layer.bias)
    return output.view(*states.shape[:-1], -1)


class _SampledLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        states, weight = autocast(states), autocast(weight)
        ctx.save_for_backward(states, weight)
        return product(states, weight, bias)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        """Priority sampling: the rows of highest size / uniform draw, each scaled up to the first priority left out."""
        states, weight = ctx.saved_tensors
        many, few = (max(_FEWEST_ROWS, int(share * len(states))) for share in (_INPUT_SHARE, _WEIGHT_SHARE))
        sizes = torch.linalg.vector_norm(upstream, dim=1, dtype=torch.float32).clamp(min=1e-30)
        priorities, rows = (sizes / (1 - torch.rand_like(sizes))).topk(many + 1)
        kept, sizes = upstream.index_select(0, rows[:many]), sizes[rows[:many], None]

        to_states = to_weight = to_bias = None
        scaled = kept[:few] * (priorities[few] / sizes[:few]).clamp(min=1).to(kept.dtype)
        if ctx.needs_input_grad[1]:
            to_weight = weight_gradient(scaled, states.index_select(0, rows[:few]))
        kept *= (priorities[many] / sizes).clamp(min=1).to(kept.dtype)
        if ctx.needs_input_grad[2]:
            to_bias = kept.sum(0)
        if ctx.needs_input_grad[0]:
            to_states = kept.new_zeros(states.shape).index_copy_(0, rows[:many], product(kept, weight.T))
        return to_states, to_weight, to_bias
