"""Tables on the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """The first row is the header, and columns after the first `text_columns` hold numbers. No cell is markup."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(rows[0]):
        table.add_column(_plain(title), justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(_plain, row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def _plain(cell: str) -> Text:
    return Text("".join(character if character.isprintable() else " " for character in cell))
