import sys
from collections.abc import Iterator
from pathlib import Path

import click


def _keys() -> Iterator[str]:
    if not sys.stdin.isatty():
        yield from iter(lambda: sys.stdin.read(1), "")
        return
    while True:
        try:
            typed = click.getchar()
        except (KeyboardInterrupt, EOFError):
            return
        # An arrow key sends an escape code, whose letters are no answers.
        yield from "" if typed.startswith(("\x1b", "\xe0", "\x00")) else typed


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
def command(folder: Path) -> None:
    """Label the target texts that `cadcon harden --target` asks about.

    It takes one key for each text, and saves DIR/to_label.csv after each. It can run while harden trains.
    """
    from cadcon_plugin.workflows.hardening.labelling import ask_for_labels, describe_progress

    click.echo(describe_progress(folder, *ask_for_labels(folder, _keys(), lambda text: click.echo(text, err=True))))
