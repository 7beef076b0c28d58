"""Tables for the terminal."""

import io
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cadcon_plugin.console.errors import one_line

_UNLIMITED = 100_000


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1, width: int = _UNLIMITED) -> str:
    """The first row is the header, and columns after the first `text_columns` hold numbers. No cell is markup."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(rows[0]):
        table.add_column(Text(one_line(title)), justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows[1:]:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    output = io.StringIO()
    Console(file=output, width=width, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() if line.strip("─") else "-" * len(line) for line in output.getvalue().splitlines())
