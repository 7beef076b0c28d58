"""Reading single keys from the terminal."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

# An arrow key sends an escape code, whose letters are no answers.
_ESCAPE_CODE = re.compile(r"\x1b(\[[\d;]*.|O.)?|[\x00\xe0].", re.DOTALL)


@contextmanager
def _keyboard() -> Iterator[Callable[[], str]]:
    """Gives what has been typed. `click.getchar` would drop the keys that come while an answer is being saved."""
    if not sys.stdin.isatty():
        yield lambda: sys.stdin.read(1)
    elif sys.platform == "win32":
        yield click.getchar
    else:
        import termios
        import tty

        settings = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin)
        try:
            yield lambda: os.read(sys.stdin.fileno(), 1024).decode(errors="replace")
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


@contextmanager
def typed_keys() -> Iterator[Iterator[str]]:
    """Each key as it is typed, until the input ends or Ctrl-C."""
    with _keyboard() as read:
        yield _keys(read)


def _keys(read: Callable[[], str]) -> Iterator[str]:
    with suppress(KeyboardInterrupt, EOFError):
        for typed in iter(read, ""):
            yield from _ESCAPE_CODE.sub("", typed)
