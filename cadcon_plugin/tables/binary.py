"""Excel workbooks and Parquet files."""

from collections.abc import Sequence
from typing import IO

from cadcon_plugin import messages
from cadcon_plugin.errors import CadconError, not_one_of
from cadcon_plugin.tables.grid import table_from_grid
from cadcon_plugin.tables.table import Row, Table


def read_workbook(
    name: str, stream: IO[bytes], keys: frozenset[str], columns: Sequence[str] | None, sheet: str | None
) -> Table:
    import openpyxl

    # Formulas are not evaluated: a text that Excel took for one, such as "=SUM(A1)", reads as it was typed.
    try:
        workbook = openpyxl.load_workbook(stream, read_only=True)
    except KeyError as error:
        raise CadconError(f"{name} is not an xlsx workbook ({error}). Save it as xlsx or CSV.") from error
    if sheet is not None and sheet not in workbook.sheetnames:
        raise CadconError(f"{name}: the sheet {not_one_of(sheet, workbook.sheetnames)}")
    worksheet = workbook.worksheets[0] if sheet is None else workbook[sheet]
    if sheet is None and len(workbook.sheetnames) > 1:
        messages.note(f'{name} has several sheets, and "{worksheet.title}" is read. For another, set `sheet`.')
    worksheet.reset_dimensions()
    records = enumerate(worksheet.iter_rows(values_only=True), 1)
    return table_from_grid(name, records, keys, columns, fixed_width=False)


def read_parquet(name: str, stream: IO[bytes]) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(stream)
    except ValueError as error:
        raise CadconError(f"{name} is not a whole Parquet file ({error}). Write it again.") from error
    records = (record for batch in file.iter_batches(1024) for record in batch.to_pylist())
    # A NaN, the one value unequal to itself, is how pandas marks a missing number.
    rows = (
        Row(number, {column: value if value == value else None for column, value in record.items()})
        for number, record in enumerate(records, 1)
    )
    return Table(name, file.schema_arrow.names, rows)
