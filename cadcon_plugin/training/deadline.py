"""Giving up a training that has run out of time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(Exception):
    pass


@contextmanager
def within(seconds: float | None) -> Iterator[None]:
    """Inside the block, a training step that would begin after so many seconds raises OutOfTime."""
    token = _deadline.set(None if seconds is None else time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_deadline() -> None:
    if (deadline := _deadline.get()) is not None and time.monotonic() > deadline:
        raise OutOfTime
