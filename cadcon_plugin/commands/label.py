import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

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


def _keys(read: Callable[[], str]) -> Iterator[str]:
    with suppress(KeyboardInterrupt, EOFError):
        for typed in iter(read, ""):
            yield from _ESCAPE_CODE.sub("", typed)


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
@click.option("--as", "who", metavar="NAME", default="", help="Who is labelling, where several people do.")
def command(folder: Path, who: str) -> None:
    """Label the target texts that `cadcon harden --target` asks about.

    It takes one key for each text or, with tags, a key for each tag and then Enter. Each answer is saved at once, also
    while harden trains.
    """
    from cadcon_plugin.workflows.labelling.terminal import label_in_terminal

    with _keyboard() as read:
        click.echo(label_in_terminal(folder, who, _keys(read), partial(click.echo, err=True)))
