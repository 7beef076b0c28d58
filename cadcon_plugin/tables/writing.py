"""Writing a table so that `open_table` reads the same characters from it."""

import csv
import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from functools import partial
from pathlib import Path
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.errors import CadconError, counted, listing
from cadcon_plugin.storage import atomic_path
from cadcon_plugin.tables.table import Table, TypedNumber, cell_text

Records = Sequence[Mapping[str, Any]]

FLAT_FORMATS = (".csv", ".tsv", ".xlsx")
"""The formats in which a list or an object becomes its JSON text."""
MAX_XLSX_CHARACTERS = 32_767
# XML has no form for most control characters, and reads a carriage return as a line feed.
_NOT_IN_XLSX = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_FORMULA = re.compile(r"\s*(=|[+\-@].*[(|!])")


def table_format(path: Path) -> str:
    extension = path.suffix.lower()
    if extension not in _WRITERS:
        raise CadconError(f"{path}: its extension names no format to write. Use one of {listing(_WRITERS, 9)}.")
    return extension


def check_writable(path: Path, table: Table) -> None:
    """Raise if the format of `path` would change or lose a cell."""
    extension = table_format(path)
    for row in table.rows:
        for column, value in row.cells.items():
            if isinstance(value, bytes) and extension != ".parquet":
                raise CadconError(f'{table.place(row)}: "{column}" holds bytes, which {path} cannot. Use .parquet.')
            text = _text(value, table.place(row), column) if not isinstance(value, bytes) else ""
            if extension == ".xlsx" and (len(text) > MAX_XLSX_CHARACTERS or _NOT_IN_XLSX.search(text)):
                raise CadconError(
                    f'{table.place(row)}: "{column}" has a control character or over {MAX_XLSX_CHARACTERS:,} '
                    f"characters, which {path} cannot hold. Use .csv, .jsonl or .parquet."
                )


def write_table(path: Path, table: Table) -> None:
    """In the format of the extension, and in UTF-8. A crash leaves the old file or the new one."""
    rows = list(table.rows)
    check_writable(path, Table(table.name, table.columns, iter(rows)))
    extension, records = table_format(path), [row.cells for row in rows]
    with atomic_path(path) as temporary:
        _WRITERS[extension](temporary, table.columns, records)
    if extension in (".csv", ".tsv"):
        texts = (value for record in records for value in record.values() if isinstance(value, str))
        # Any escape would become part of the text for every program but a spreadsheet.
        if formulas := sum(bool(_FORMULA.match(text)) for text in texts):
            messages.warn(
                f"{path} has {counted(formulas, 'cell')} that a spreadsheet may run as a formula. "
                "To open it in one, write .xlsx, where they stay text."
            )


def _text(value: Any, place: str = "", column: str = "") -> str:
    return _json(value) if isinstance(value, list | dict) else cell_text(value, place, column)


def _json(value: Any) -> str:
    if isinstance(value, TypedNumber):
        return value.digits
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{json.dumps(str(key))}: {_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_json, value)) + "]"
    return json.dumps(value, default=str)


def _write_delimited(path: Path, columns: Sequence[str], records: Records, delimiter: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        plain = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        # Before Python 3.13, a cell is not quoted for a carriage return unless lines end in one.
        quoted = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
        for cells in [columns, *([_text(record.get(column)) for column in columns] for record in records)]:
            (quoted if any("\r" in cell for cell in cells) else plain).writerow(cells)


def _write_json_lines(path: Path, columns: Sequence[str], records: Records) -> None:
    path.write_text("".join(f"{_json(record)}\n" for record in records), encoding="utf-8", newline="\n")


def _write_json(path: Path, columns: Sequence[str], records: Records) -> None:
    path.write_text("[\n" + ",\n".join(map(_json, records)) + "\n]\n", encoding="utf-8", newline="\n")


def _write_parquet(path: Path, columns: Sequence[str], records: Records) -> None:
    import pyarrow
    from pyarrow import parquet

    def array(values: list[Any]) -> Any:
        """A column keeps its type if it has one that spells each value the same, and is text otherwise."""
        try:
            typed = pyarrow.array(values)
            scalars = [pair for pair in zip(values, typed.to_pylist(), strict=True) if isinstance(pair[0], int | float)]
            if all(_text(given) == _text(stored) for given, stored in scalars):
                return typed
        except (pyarrow.ArrowException, OverflowError):
            pass
        return pyarrow.array([None if value is None else _text(value) for value in values], pyarrow.string())

    parquet.write_table(pyarrow.table({name: array([row.get(name) for row in records]) for name in columns}), path)


def _write_workbook(path: Path, columns: Sequence[str], records: Records) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    worksheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        exact_number = isinstance(value, int | float) and abs(value) < 1e15 and f"{value:.15g}" == _text(value)
        local_time = isinstance(value, datetime | time) and value.tzinfo is None
        if exact_number or local_time or value is None or type(value) in (bool, date):
            return float(value) if isinstance(value, TypedNumber) else value
        text = WriteOnlyCell(worksheet, _text(value))
        # openpyxl would take "=SUM(A1)" for a formula and "#N/A" for an error.
        text.data_type, text.number_format = "s", "@"
        return text

    for values in [columns, *([record.get(column) for column in columns] for record in records)]:
        worksheet.append([cell(value) for value in values])
    workbook.save(path)


_WRITERS: dict[str, Callable[[Path, Sequence[str], Records], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
