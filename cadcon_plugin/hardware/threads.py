"""How PyTorch's threads wait for one another. Importing this loads no torch."""

import os
import sys
from contextlib import suppress
from pathlib import Path

WAIT_SETTINGS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")
# About a tenth of a millisecond, which spans the gap between two operations. GNU OpenMP's own count is 300,000.
_SHORT_SPIN = "5000"


def wait_politely() -> None:
    """By default a thread spins for milliseconds, on a core that the thread which it waits for may need.

    OpenMP reads these settings once, as torch loads. They change no result, as the number of threads would.
    """
    if "torch" not in sys.modules and not any(name in os.environ for name in WAIT_SETTINGS):
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        if _is_idle():
            os.environ["GOMP_SPINCOUNT"] = _SHORT_SPIN


def _is_idle() -> bool:
    """Whether Linux has nothing else to run at this moment. The load averages would count a command that just ended."""
    with suppress(OSError, IndexError):
        return Path("/proc/loadavg").read_text().split()[3].startswith("1/")
    return False
