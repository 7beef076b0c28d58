"""Opening the table that a user names or gives."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.tables.json_rows import table_from_objects
from cadcon_plugin.tables.memory import Data, path_of, table_in_memory
from cadcon_plugin.tables.reading import Layout, open_table
from cadcon_plugin.tables.table import Table

CATALOGUE_PREFIX = "catalogue:"


def open_path(
    data: Data, layout: Layout, named: Iterable[str] = (), plain_text: bool = False
) -> AbstractContextManager[Table]:
    """Data in memory, `catalogue:NAME/SPLIT`, or whatever `open_table` takes."""
    path = path_of(data)
    if path is None:
        return nullcontext(table_in_memory(data, layout.columns, plain_text))
    if not path.startswith(CATALOGUE_PREFIX):
        return open_table(path, layout, named, plain_text)
    rows = catalogue_rows(path.removeprefix(CATALOGUE_PREFIX))
    return nullcontext(table_from_objects(path, enumerate(rows, 1), len(rows)))
