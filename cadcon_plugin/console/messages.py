"""Notes, warnings and progress bars. All go to stderr, which leaves stdout to results."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import TextIO

from tqdm import tqdm

_collectors: list[list[str]] = []
_quiet = ContextVar("quiet", default=False)
_given: ContextVar[set[str] | None] = ContextVar("given", default=None)
_held: ContextVar[list[tuple[str, str]] | None] = ContextVar("held", default=None)


class _Bar(tqdm):
    """tqdm's own lock is a system semaphore, which a sweep's workers would leak."""

    @staticmethod
    def status_printer(file: TextIO) -> Callable[[str], None]:
        """A log file gets whole lines, where a terminal has its line drawn again."""
        printer: Callable[[str], None] = tqdm.status_printer(file) if file.isatty() else partial(print, file=file)
        return printer


class _Step(_Bar):
    """Shows nothing itself, and moves the bar of the whole job."""

    def __init__(self, description: str, whole: _Bar, initial: int) -> None:
        super().__init__(disable=True, initial=initial)
        self.whole = whole
        whole.set_description_str(description, refresh=False)

    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        elapsed = self.whole.format_dict["elapsed"]
        self.whole.total = max(self.whole.total, 1.05 * elapsed)
        self.whole.update(elapsed - self.whole.n)


_Bar.set_lock(threading.RLock())
_whole: ContextVar[_Bar | None] = ContextVar("whole", default=None)


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def quiet(wanted: bool = True) -> Iterator[None]:
    """Inside the block, only warnings are shown."""
    token = _quiet.set(wanted or _quiet.get())
    try:
        yield
    finally:
        _quiet.reset(token)


@contextmanager
def once_each() -> Iterator[None]:
    """Inside the block no note or warning is repeated: for several runs that read the same data."""
    token = _given.set(set())
    try:
        yield
    finally:
        _given.reset(token)


@contextmanager
def muted() -> Iterator[list[tuple[str, str]]]:
    """Inside the block, notes and warnings are kept back: for a look at data that will be read again."""
    held: list[tuple[str, str]] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


@contextmanager
def unless_it_fails() -> Iterator[None]:
    """The notes and warnings of the block are given at its end, and not at all if it raises."""
    with muted() as held:
        yield
    for level, message in held:
        _record(level, message)


def say(message: str, even_if_quiet: bool = False) -> None:
    """Tell the user what is happening."""
    if is_first_process() and (even_if_quiet or not _quiet.get()):
        (_Bar.write if sys.stderr.isatty() else print)(message, file=sys.stderr)


def note(message: str) -> None:
    """Tell the user of a decision made about their input."""
    _record("note", message)


def warn(message: str) -> None:
    """Tell the user of something that may spoil their result."""
    _record("warning", message)


def _record(level: str, message: str) -> None:
    if (held := _held.get()) is not None:
        held.append((level, message))
        return
    if (given := _given.get()) is not None:
        if message in given:
            return
        given.add(message)
    for collector in _collectors:
        collector.append(message)
    say(f"{level}: {message}", even_if_quiet=level == "warning")


@contextmanager
def collect() -> Iterator[list[str]]:
    """Also keep the notes and warnings given inside the block."""
    _collectors.append([])
    try:
        yield _collectors[-1]
    finally:
        _collectors.pop()


def progress(description: str, total: int | None, unit: str = "text", initial: int = 0) -> _Bar:
    """A bar with the time left. Quick work shows none, and a log file gets an update every 30 seconds."""
    if (whole := _whole.get()) is not None:
        return _Step(description, whole, initial)
    on_terminal = sys.stderr.isatty()
    return _Bar(
        desc=description,
        total=total,
        initial=initial,
        unit=unit,
        file=sys.stderr,
        leave=not on_terminal,
        position=None if on_terminal else 0,
        dynamic_ncols=on_terminal,
        delay=1 if on_terminal else 30,
        mininterval=0.2 if on_terminal else 30,
        maxinterval=60,
        disable=_quiet.get() or not is_first_process(),
    )


@contextmanager
def one_bar(seconds: float | None) -> Iterator[None]:
    """Inside the block, one bar shows the step at hand and what is left of the expected `seconds`."""
    if not seconds or _quiet.get() or not is_first_process():
        yield
        return
    with progress("starting", round(seconds) or 1, "s") as bar:
        bar.bar_format = "{percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}  {desc}"
        token = _whole.set(bar)
        try:
            yield
        finally:
            _whole.reset(token)


@cache
def say_once(message: str) -> None:
    say(message)
