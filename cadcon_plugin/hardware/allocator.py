"""How our own programs and workers manage memory."""

import atexit
import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
# oneDNN and PyTorch's wrapper of it each keep 1,024 kernels, of up to a megabyte. Every packed batch needs new ones.
KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128", "LRU_CACHE_CAPACITY": "128"}


def keep_freed_memory() -> None:
    """By default each large tensor is mapped afresh, and on a CPU its page faults can cost as much as its arithmetic.

    This cannot be undone, so only our own programs and workers call it, and never a library call. It changes nothing
    if the user has tuned the allocator through the environment.
    """
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        # Kernels that stay for long would split the freed blocks, and the heap would grow with every step.
        for name, capacity in KERNEL_CACHES.items():
            os.environ.setdefault(name, capacity)
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def collect_garbage_seldom() -> None:
    """torch and transformers make a million lasting objects, which Python would scan as they load and as it exits."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def return_freed_memory() -> None:
    """Between runs, so that a worker does not hold its largest run's memory to the end."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
