"""Excel workbooks, with each cell as Excel shows it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set, not_one_of
from cadcon_plugin.tables.grid import HEADER_WITHIN, Record, filled, find_header, table_from_grid
from cadcon_plugin.tables.limits import check_expansion, check_whole_size
from cadcon_plugin.tables.table import ComputedNumber, Formula, Table

# How a workbook holds a character that XML cannot, and `_x005F_` an underscore that would look like this.
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def read_workbook(
    name: str, stream: IO[bytes], keys: frozenset[str], columns: Sequence[str] | None, sheet: str | None
) -> Table:
    sizes = [member.file_size for member in ZipFile(stream).infolist() if not member.filename.startswith("xl/media/")]
    check_expansion(name, stream.seek(0, os.SEEK_END), sizes)
    check_whole_size(name, sum(sizes))
    workbook = _load(name, stream, saved_values=False)
    if sheet is not None and sheet not in workbook.sheetnames:
        raise CadconError(f"{name}: the sheet {not_one_of(sheet, workbook.sheetnames)}")
    title = (
        _first_with_a_header(workbook.worksheets, keys if columns is None else frozenset()) if sheet is None else sheet
    )
    if sheet is None and len(workbook.sheetnames) > 1:
        messages.note(f'{name} has several sheets, and "{title}" is read. For another, use {how_to_set("sheet")}.')
    return table_from_grid(name, _records(name, stream, workbook[title]), keys, columns, fixed_width=False)


def _first_with_a_header(worksheets: Sequence[Any], keys: frozenset[str]) -> str:
    """A cover sheet may come before the table."""

    def has_header(worksheet: Any) -> bool:
        with suppress(ParseError):
            head = [cells for cells in worksheet.iter_rows(max_row=HEADER_WITHIN, values_only=True) if filled(cells)]
            return find_header(head, keys)[1] > 0
        return False

    return str(next(filter(has_header, worksheets), worksheets[0]).title)


def _load(name: str, stream: IO[bytes], saved_values: bool) -> Any:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    class KeepingEscapes(ExcelReader):
        """openpyxl half undoes the escapes of shared strings, after which a typed `_x000D_` looks like one."""

        def read_strings(self) -> None:
            if (part := self.package.find(SHARED_STRINGS)) is not None:
                for _, node in iterparse(self.archive.open(part.PartName[1:])):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    try:
        reader = KeepingEscapes(stream, read_only=True, data_only=saved_values)
        reader.read()
    except (KeyError, OSError, ValueError, ParseError) as error:
        raise CadconError(f"{name} is not an xlsx workbook ({error}). Save it as xlsx or CSV.") from error
    for worksheet in reader.wb.worksheets:
        worksheet.reset_dimensions()
    return reader.wb


def _records(name: str, stream: IO[bytes], worksheet: Any) -> Iterator[Record]:
    @cache
    def saved_rows() -> Iterator[Record]:
        """openpyxl gives formulas or their saved values, so a sheet with formulas is read twice, side by side."""
        return enumerate(_load(name, stream, saved_values=True)[worksheet.title].iter_rows(), 1)

    try:
        for number, cells in enumerate(worksheet.iter_rows(), 1):
            values = [cell.value for cell in cells]
            if formulas := [index for index, cell in enumerate(cells) if cell.data_type == "f"]:
                saved = next(row for saved_number, row in saved_rows() if saved_number == number)
                for index in formulas:
                    values[index] = _shown(str(getattr(values[index], "text", values[index])), saved[index])
            yield number, [_unescape(value) if type(value) is str else value for value in values]
    except ParseError as error:
        raise CadconError(f"{name} is damaged ({error}). Save it again.") from error


def _shown(formula: str, saved: Any) -> Any:
    if saved.value is None and saved.data_type == "str":
        return ""
    if saved.value is None or (saved.data_type == "e" and saved.value != "#N/A"):
        return Formula(formula)
    return ComputedNumber.of(saved.value, formula) if type(saved.value) in (int, float) else saved.value


def _unescape(text: str) -> str:
    if "_x" not in text:
        return text
    # An emoji may be escaped as its two UTF-16 halves.
    halves = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text).encode("utf-16-le", "surrogatepass")
    return halves.decode("utf-16-le", "surrogatepass")
