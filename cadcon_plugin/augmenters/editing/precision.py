"""The editor's models only rank words and texts, for which bf16 is exact enough."""

import torch

from cadcon_plugin.hardware.devices import pick_precision


def quick_arithmetic(device: torch.device) -> torch.autocast:
    """bf16 where the hardware has it. Elsewhere it changes nothing."""
    has_bf16 = pick_precision("auto", device.type, fast=True) == "bf16"
    return torch.autocast(device.type if has_bf16 else "cpu", torch.bfloat16, enabled=has_bf16)
