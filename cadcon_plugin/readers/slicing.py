"""Reading examples together with their cells in other columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.base import DatasetReader, knowing_labels, read_examples
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.tables.columns import MissingColumn, require_column
from cadcon_plugin.tables.memory import Data, Named
from cadcon_plugin.tables.table import cell_text

Values = dict[str, list[list[str]]]
"""For each column, the values of each example. A cell that holds a list has several."""


def read_with_values(
    reader: DatasetReader, data: Data, labels: Sequence[str], columns: Sequence[str]
) -> tuple[list[Example], Values]:
    reader = knowing_labels(reader, labels)
    if not columns:
        return read_examples(reader, data), {}
    if not isinstance(reader, TableReader):
        raise CadconError(f"Slices need the columns of a table, and {reader.title()} gives none. Leave out --by.")
    with reader.open(data) as table:
        found = reader.find_columns(table)
        try:
            names = [require_column(table, "by", column) for column in columns]
        except MissingColumn as error:
            # No other reader settings would find it.
            raise CadconError(f"--by: {error}") from None
        rows = list(table.rows)
        examples = reader.examples(replace(table, rows=iter(rows)), found)
    if not examples:
        raise CadconError(f"{table.name} has no row with both a text and a label. Check --text and --label.")
    cells = {table.place(row): row.cells for row in rows}

    def values(cell: Any, place: str, column: str) -> list[str]:
        return [cell_text(item, place, column).strip() for item in (cell if isinstance(cell, list) else [cell])] or [""]

    return read_examples(reader, Named(examples, table.name)), {
        column: [values(cells[example.place].get(name), example.place, name) for example in examples]
        for column, name in zip(columns, names, strict=True)
    }
