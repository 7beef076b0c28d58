"""Where to compute, and in what precision. Importing this loads no torch."""

from typing import Literal

from cadcon_plugin.errors import CadconError

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "no", "bf16", "fp16"]


def pick_device(device: Device = "auto") -> str:
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        return next(name for name, available in present.items() if available)
    if not present[device]:
        raise CadconError(f'The device is set to "{device}", which PyTorch cannot find here. Use "auto" or "cpu".')
    return device


def pick_precision(precision: Precision, device: str) -> str:
    import torch

    if precision == "fp16" and device == "cpu":
        raise CadconError('trainer.mixed_precision "fp16" needs a GPU. Use "auto", "no" or "bf16".')
    if precision != "auto":
        return precision
    if device != "cuda":
        return "no"
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
