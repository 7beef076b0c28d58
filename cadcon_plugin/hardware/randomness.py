"""Leaving torch's global generators to the caller."""

from collections.abc import Iterator
from contextlib import contextmanager

from cadcon_plugin.hardware.devices import pick_device


@contextmanager
def own_random_state() -> Iterator[None]:
    """Seeds and draws inside the block do not show outside it. `torch.manual_seed` reaches every device."""
    import torch

    kind = pick_device()
    devices = range(0 if kind == "cpu" else torch.get_device_module(kind).device_count())
    with torch.random.fork_rng(devices, device_type="cuda" if kind == "cpu" else kind):
        yield
