"""Writing a table so that `open_table` reads the same characters from it."""

import codecs
import csv
import json
import math
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.storage.files import atomic_path
from cadcon_plugin.tables.formulas import escape_formula
from cadcon_plugin.tables.table import Table, TypedNumber, cell_text

Records = Iterable[Mapping[str, Any]]

FLAT_FORMATS = (".csv", ".tsv", ".xlsx")
"""The formats in which a list or an object becomes its JSON text."""
MAX_XLSX_CHARACTERS = 32_767
MAX_XLSX_ROWS = 1_048_576
_PARQUET_BATCH = 4096
# XML has no form for most control characters, and reads a carriage return as a line feed.
_NOT_IN_XLSX = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def table_format(path: Path) -> str:
    extension = path.suffix.lower()
    if extension not in _WRITERS:
        raise CadconError(f"{path}: its extension names no format to write. Use one of {listing(_WRITERS, 9)}.")
    return extension


def check_writable(path: Path, table: Table) -> None:
    """Raise if the format of `path` would change or lose a cell."""
    for _ in _checked_records(path, table):
        pass


def _checked_records(path: Path, table: Table) -> Iterator[Mapping[str, Any]]:
    extension = table_format(path)
    for count, row in enumerate(table.rows, 1):
        if extension == ".xlsx" and count >= MAX_XLSX_ROWS:
            raise CadconError(f"{path} cannot hold over {MAX_XLSX_ROWS:,} rows. Use .csv, .jsonl or .parquet.")
        for column, value in row.cells.items():
            if isinstance(value, bytes) and extension != ".parquet":
                raise CadconError(f'{table.place(row)}: "{column}" holds bytes, which {path} cannot. Use .parquet.')
            text = _text(value, table.place(row), column) if not isinstance(value, bytes) else ""
            if extension == ".xlsx" and (len(text) > MAX_XLSX_CHARACTERS or _NOT_IN_XLSX.search(text)):
                raise CadconError(
                    f'{table.place(row)}: "{column}" has a control character or over {MAX_XLSX_CHARACTERS:,} '
                    f"characters, which {path} cannot hold. Use .csv, .jsonl or .parquet."
                )
        yield row.cells


def write_table(path: Path, table: Table, byte_order_mark: bool = False) -> None:
    """In the format of the extension, in UTF-8 and in constant memory. A crash leaves the old file or the new one."""
    write = _WRITERS[table_format(path)]
    with atomic_path(path) as temporary:
        write(temporary, table.columns, _checked_records(path, table))
        if byte_order_mark:
            temporary.write_bytes(codecs.BOM_UTF8 + temporary.read_bytes())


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
        for cells in chain([columns], ([_text(record.get(column)) for column in columns] for record in records)):
            # A line break and a separator in one cell could pass for two rows between stray quotes.
            unclear = any("\r" in cell or ("\n" in cell and delimiter in cell) for cell in cells)
            (quoted if unclear else plain).writerow(map(escape_formula, cells))


def _write_json_lines(path: Path, columns: Sequence[str], records: Records) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{_json(record)}\n" for record in records)


def _write_json(path: Path, columns: Sequence[str], records: Records) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("[\n")
        file.writelines(",\n" * bool(index) + _json(record) for index, record in enumerate(records))
        file.write("\n]\n")


def _write_parquet(path: Path, columns: Sequence[str], records: Records) -> None:
    """A column's type shows only at the end, so the rows wait in a temporary file."""
    import pyarrow
    from pyarrow import parquet

    def array(values: list[Any], kind: Any) -> Any:
        if kind is None:
            return pyarrow.array([None if value is None else _text(value) for value in values], pyarrow.string())
        return pyarrow.array(values, kind)

    kinds, batches, rows = dict.fromkeys(columns, pyarrow.null()), 0, iter(records)
    with TemporaryFile(dir=path.parent) as spool:
        while batch := list(islice(rows, _PARQUET_BATCH)):
            values = {name: [record.get(name) for record in batch] for name in columns}
            kinds = {name: None if kind is None else _widen(kind, values[name]) for name, kind in kinds.items()}
            pickle.dump(values, spool)
            batches += 1
        spool.seek(0)
        schema = pyarrow.schema({name: array([], kind).type for name, kind in kinds.items()})
        with parquet.ParquetWriter(path, schema) as writer:
            for _ in range(batches):
                arrays = [array(values, kinds[name]) for name, values in pickle.load(spool).items()]
                writer.write_table(pyarrow.table(arrays, schema=schema))


def _widen(kind: Any, values: list[Any]) -> Any:
    """A type for earlier values of `kind` and for these that spells each the same. With None, the column is text."""
    import pyarrow

    with suppress(pyarrow.ArrowException, OverflowError):
        typed = pyarrow.array(values)
        scalars = [pair for pair in zip(values, typed.to_pylist(), strict=True) if isinstance(pair[0], int | float)]
        if all(_text(given) == _text(stored) for given, stored in scalars):
            schemas = [pyarrow.schema({"": each}) for each in (kind, typed.type)]
            promotion = "permissive" if pyarrow.types.is_nested(kind) else "default"
            return pyarrow.unify_schemas(schemas, promote_options=promotion)[0].type
    return None


def _write_workbook(path: Path, columns: Sequence[str], records: Records) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    worksheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if isinstance(value, float) and math.isfinite(value) and repr(float(value)) == _text(value):
            # openpyxl would round away the seventeenth digit.
            number = WriteOnlyCell(worksheet, _text(value))
            number.data_type = "n"
            return number
        exact_number = type(value) is int and abs(value) < 1e15
        local_time = isinstance(value, datetime | time) and value.tzinfo is None
        if exact_number or local_time or value is None or type(value) in (bool, date):
            return value
        text = WriteOnlyCell(worksheet, _LIKE_AN_ESCAPE.sub("_x005F_", _text(value)))
        # openpyxl would take "=SUM(A1)" for a formula and "#N/A" for an error.
        text.data_type, text.number_format = "s", "@"
        return text

    try:
        for values in chain([columns], ([record.get(column) for column in columns] for record in records)):
            worksheet.append([cell(value) for value in values])
    finally:
        worksheet.close()
    workbook.save(path)


_WRITERS: dict[str, Callable[[Path, Sequence[str], Records], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
