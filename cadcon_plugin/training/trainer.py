"""The `trainer` settings."""

import math
from dataclasses import dataclass
from typing import Literal

from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.types import Count, CountFromZero, Fraction, NonNegative, Positive, Rate
from cadcon_plugin.hardware.devices import Device, Precision


@dataclass(frozen=True)
class Trainer(Configurable):
    """How to optimise. `batch_size` counts originals, over all processes."""

    epochs: CountFromZero = 3
    batch_size: Count = 16
    learning_rate: Positive = 2e-5
    weight_decay: NonNegative = 0.01
    warmup: Fraction = 0.1
    decay: Literal["linear", "cosine", "none"] = "linear"
    max_grad_norm: Positive | None = 1.0
    gradient_accumulation_steps: Count = 1
    weight_averaging: Rate | None = None
    validation_metric: str | None = None
    patience: Count | None = None
    device: Device = "auto"
    mixed_precision: Precision = "auto"
    gradient_checkpointing: bool = False
    checkpoint_minutes: NonNegative = 5.0
    checkpoint_epochs: Count = 1
    fast: bool = False
    fit_head: bool = False
    mixed_scoring: bool = False
    calibrate: bool = False
    learn_validation: bool = False

    def steps_per_epoch(self, originals: int) -> int:
        return math.ceil(originals / (self.batch_size * self.gradient_accumulation_steps))

    def learning_rate_at(self, step: int, total: int) -> float:
        """The rate for a step counted from 1. It peaks as the warm-up ends, and no step has a rate of 0."""
        warmup = round(self.warmup * total)
        if step <= warmup:
            return self.learning_rate * step / warmup
        done = (step - warmup - 1) / (total - warmup)
        factors = {"linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2, "none": 1.0}
        return self.learning_rate * factors[self.decay]
