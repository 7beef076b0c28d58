"""Keeping a table from memory as a file, which a config can name."""

from pathlib import Path

from cadcon_plugin.console import messages
from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.writing import check_writable, write_table


def store_table(data: Data, reader: DatasetReader, path: Path, *, dry_run: bool = False) -> None:
    """Write the columns that `reader` uses, and no others, to a .jsonl file from which it reads the same examples.

    `dry_run` only raises what writing would.
    """
    with messages.muted():
        (check_writable if dry_run else write_table)(path, reader.used_columns(data))
