"""Putting off Ctrl-C until the step in hand is done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cadcon_plugin import messages


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """The event is set by the first SIGINT or SIGTERM. A second one stops the program at once."""
    requested = threading.Event()

    def handle(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()
        messages.say("Stopping after this step, with a checkpoint. Press Ctrl-C again to stop now.")

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
