"""Opening the table that a user's path names."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.tables.json_rows import table_from_objects
from cadcon_plugin.tables.reading import Layout, open_table
from cadcon_plugin.tables.table import Table

CATALOGUE_PREFIX = "catalogue:"


def open_path(
    path: str, layout: Layout, named: Iterable[str] = (), plain_text: bool = False
) -> AbstractContextManager[Table]:
    """`catalogue:NAME/SPLIT`, or whatever `open_table` takes."""
    if not path.startswith(CATALOGUE_PREFIX):
        return open_table(path, layout, named, plain_text)
    rows = catalogue_rows(path.removeprefix(CATALOGUE_PREFIX))
    return nullcontext(table_from_objects(path, enumerate(rows, 1), len(rows)))
