"""The backbones, the hardware's description and the timers that benchmarks share."""

import platform
import re
import time
from pathlib import Path
from statistics import median

import torch

BACKBONES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilroberta": "distilbert/distilroberta-base",
    "roberta_base": "FacebookAI/roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
}


def synchronize():
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def hardware(device="cpu"):
    if device == "cuda":
        return f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    kind = torch.backends.cpu.get_cpu_capability()
    processor = name[1] if name else platform.processor()
    return f"{processor}, {torch.get_num_threads()} threads, {kind}, torch {torch.__version__}"


def matmul_ceilings(device="cpu"):
    """FLOP/s of a large matrix product, the median of 7: by PyTorch's usual library and, on a CPU, by oneDNN."""
    size, dtype = (8192, torch.bfloat16) if device == "cuda" else (2048, torch.float32)
    first, second, result = (torch.randn(size, size, device=device, dtype=dtype) for _ in range(3))
    products = {"torch.mm": lambda: torch.mm(first, second, out=result)}
    if device == "cpu" and torch.backends.mkldnn.is_available():
        products["oneDNN"] = lambda: torch.ops.mkldnn._linear_pointwise(first, second, None, "none", [], "")
    return {name: 2 * size**3 / median(timed(product)[1] for _ in range(7)) for name, product in products.items()}


def timed(function, *arguments):
    """Its result, and the seconds that it took."""
    synchronize()
    started = time.perf_counter()
    result = function(*arguments)
    synchronize()
    return result, time.perf_counter() - started
