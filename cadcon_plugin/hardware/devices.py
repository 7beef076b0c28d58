"""Where to compute, and in what precision. Importing this loads no torch."""

from typing import Literal

from cadcon_plugin.console.errors import CadconError

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "fastest", "no", "bf16", "fp16"]


def pick_device(device: Device = "auto") -> str:
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device == "auto":
        return next(name for name, available in present.items() if available)
    if not present[device]:
        raise CadconError(f'The device is set to "{device}", which PyTorch cannot find here. Use "auto" or "cpu".')
    return device


def pick_precision(precision: Precision, device: str, fast: bool = False) -> str:
    import torch

    if precision == "fp16" and device == "cpu":
        raise CadconError('trainer.mixed_precision "fp16" needs a GPU. Use "auto", "no" or "bf16".')
    if precision not in ("auto", "fastest"):
        return precision
    if device == "cpu" and (fast or precision == "fastest") and cpu_has_bf16():
        return "bf16"
    if device != "cuda":
        return "no"
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"


def cpu_has_bf16() -> bool:
    """In hardware: emulated, it is slower than fp32."""
    import torch

    return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(torch.cpu.get_capabilities()["avx512_bf16"])
