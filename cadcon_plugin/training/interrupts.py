"""Putting off Ctrl-C until the step in hand is done."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from cadcon_plugin.console import messages


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """The event is set by the first SIGINT or SIGTERM. A second one stops the program at once."""
    requested = threading.Event()

    def handle(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()
        messages.say("Stopping after this step, with a checkpoint. Press Ctrl-C again to stop now.")

    with handling(handle, signal.SIGINT, signal.SIGTERM):
        yield requested


@contextmanager
def handling(handler: Callable[..., object], *numbers: int) -> Iterator[None]:
    """Only the main thread may handle signals."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for number in numbers if is_main else ():
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
