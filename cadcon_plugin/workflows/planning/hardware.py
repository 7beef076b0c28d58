"""How fast this machine trains, measured on one random layer, so that nothing is downloaded."""

import timeit
from collections.abc import Callable
from typing import NamedTuple

import torch

from cadcon_plugin.console.errors import counted
from cadcon_plugin.encoder.packed import random_layer
from cadcon_plugin.encoder.segments import Segments
from cadcon_plugin.hardware.devices import Device, pick_device, pick_precision
from cadcon_plugin.workflows.planning.backbones import Shape

_TIMED_PARAMETERS = 4_000_000
_CPU_TOKENS = 1024
_REPEATS = 3
# The last layer is computed at one position, apart from its keys and values.
_LAST_LAYER = 1 / 6
# Dropout, embeddings, tokenizing and batching, which the timed layer lacks.
_OVERHEAD = 1.2


class Hardware(NamedTuple):
    device: str
    name: str
    gigabytes: float | None = None


class Speed(NamedTuple):
    """Seconds."""

    token: float
    """Forward and backward."""
    step: float

    def seconds(self, trained_tokens: float, read_tokens: float = 0, steps: float = 0) -> float:
        """Every estimate of time comes down to this. Reading has no backward pass, which is two thirds of training."""
        return self.token * (trained_tokens + read_tokens / 3) + self.step * steps


def find_hardware(wanted: Device = "auto") -> Hardware:
    device = pick_device(wanted)
    if device == "cuda":
        properties = torch.cuda.get_device_properties(0)
        return Hardware(device, properties.name, properties.total_memory / 2**30)
    return Hardware(device, "Apple's GPU" if device == "mps" else counted(torch.get_num_threads(), "CPU thread"))


def measure_speed(shape: Shape, device: str, texts: int, length: int) -> Speed:
    """For steps of `texts` texts of `length` tokens."""
    if device == "cpu":
        texts = min(texts, max(1, _CPU_TOKENS // length))
    layer = random_layer(shape.width, shape.heads, shape.inner_width, Segments([length] * texts, torch.device(device)))
    states = torch.randn(texts * length, shape.width, device=device, requires_grad=True)
    precision = pick_precision("auto", device)
    weights = torch.nn.Parameter(torch.zeros(_TIMED_PARAMETERS if device == "cpu" else shape.parameters // 8))
    weights.data = weights.data.to(device)
    optimizer = torch.optim.AdamW([weights], fused=True)

    def train_layer() -> None:
        with torch.autocast(device, torch.bfloat16 if precision == "bf16" else torch.float16, precision != "no"):
            output = layer(states)
        output.sum().backward()

    def update() -> None:
        weights.grad = torch.ones_like(weights)
        torch.nn.utils.clip_grad_norm_([weights], 1.0)
        optimizer.step()

    layers = shape.layers - 1 + _LAST_LAYER
    return Speed(
        token=_OVERHEAD * layers * _seconds(train_layer, device) / (texts * length),
        step=_seconds(update, device) * shape.parameters / weights.numel(),
    )


def _seconds(work: Callable[[], object], device: str) -> float:
    """The quickest of a few tries, since the first pays for warming up."""
    synchronize = torch.get_device_module(device).synchronize
    return min(timeit.Timer(lambda: (work(), synchronize())).repeat(1 + _REPEATS, 1))
