"""Opening the table that a user names or gives."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.readers.exports import with_task_fields
from cadcon_plugin.readers.hub import is_dataset, read_dataset
from cadcon_plugin.tables.columns import USUAL_NAMES, column_key, find_column, header_keys
from cadcon_plugin.tables.delimited import guess_separator
from cadcon_plugin.tables.json_rows import table_from_objects
from cadcon_plugin.tables.lines import label_file_beside, side_by_side
from cadcon_plugin.tables.memory import Data, name_of, path_of, table_in_memory
from cadcon_plugin.tables.nested import with_nested_columns
from cadcon_plugin.tables.reading import Layout, open_table
from cadcon_plugin.tables.streams import decode_lines, open_bytes, zip_members
from cadcon_plugin.tables.table import Row, Table

CATALOGUE_PREFIX = "catalogue:"
_TABLE_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")


@contextmanager
def open_path(data: Data, layout: Layout, named: Iterable[str] = (), plain_text: bool = False) -> Iterator[Table]:
    """Data in memory, `catalogue:NAME/SPLIT`, a Hugging Face set, or whatever `open_table` takes.

    Those of `named` that are paths of nested fields become columns.
    """
    named = list(named)
    with _open(data, layout, named, plain_text) as table:
        yield with_nested_columns(with_task_fields(table), {name: name for name in named})


def _open(data: Data, layout: Layout, named: list[str], plain_text: bool) -> AbstractContextManager[Table]:
    path = path_of(data)
    if path is None:
        return nullcontext(data if isinstance(data, Table) else table_in_memory(data, layout.columns, plain_text))
    if path.startswith(CATALOGUE_PREFIX):
        rows = catalogue_rows(path.removeprefix(CATALOGUE_PREFIX))
        return nullcontext(table_from_objects(path, enumerate(rows, 1), len(rows)))
    if is_dataset(path):
        return nullcontext(read_dataset(path))
    if len(members := zip_members(path)) > 1:
        return nullcontext(_annotators_files(path, members, layout))
    return open_table(path, layout, named, plain_text)


def _annotators_files(path: str, members: list[str], layout: Layout) -> Table:
    """doccano zips a file for each annotator. Their rows are numbered through."""
    cells = []
    for member in members:
        if Path(member).suffix in _TABLE_FORMATS:
            with open_table(path, layout, member=member) as table:
                if {"id", "text", "label", "Comments"} <= set(table.columns):
                    cells += [row.cells for row in table.rows]
                    continue
        raise CadconError(f"{path} must hold one file, but holds {listing(members)}. Unpack it first.")
    return table_from_objects(path, enumerate(cells, 1), len(cells))


def with_label_file(data: Data, label_file: str | None, layout: Layout) -> Data:
    """The texts with the labels of `label_file`, or of a file beside them that is named so. With neither, `data`."""
    path = path_of(data)
    if label_file is None:
        if path is None or layout.columns or not (label_file := label_file_beside(path)) or _has_header(path, layout):
            return data
        messages.note(f"{path}: the labels are read from the same lines of {label_file}.")
    if path is None:
        raise CadconError(f"{name_of(data)} is in memory, so give its labels as a column, and no label_file.")
    return side_by_side(_one_column(path, "text", layout), _one_column(label_file, "label", layout))


def _has_header(path: str, layout: Layout) -> bool:
    with messages.muted(), open_bytes(path) as (stream, _):
        first = next(decode_lines(path, stream, layout.encoding, layout.encoding_errors), "")
    return guess_separator([first], header_keys(()), None)[1] > 1


def _one_column(path: str, setting: str, layout: Layout) -> Table:
    with open_bytes(path) as (stream, extension):
        if extension not in _TABLE_FORMATS:
            lines = enumerate(decode_lines(path, stream, layout.encoding, layout.encoding_errors), 1)
            rows = [Row(number, {setting: line.rstrip("\r\n")}) for number, line in lines]
            header = bool(rows) and column_key(rows[0].cells[setting]) in USUAL_NAMES[setting][:1]
            return Table(path, [setting], iter(rows[header:]))
    with open_table(path, layout) as table:
        column = find_column(table, setting, None, required=True) or ""
        return Table(path, [setting], iter([Row(row.number, {setting: row.cells.get(column)}) for row in table.rows]))
