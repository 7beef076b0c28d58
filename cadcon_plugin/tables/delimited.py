"""CSV and its kin, whatever the separator."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set
from cadcon_plugin.tables.formulas import unescape_formula
from cadcon_plugin.tables.grid import HEADER_WITHIN, Record, filled, find_header, table_from_grid
from cadcon_plugin.tables.limits import MAX_CELL_CHARACTERS, cell_too_long
from cadcon_plugin.tables.stray_quotes import StrayQuotes
from cadcon_plugin.tables.table import Table

SEPARATORS = ",\t;|"
# A table of one column has no separator, so its commas are text.
_NO_SEPARATOR = "\x1f"


def read_delimited(
    name: str,
    lines: Iterator[str],
    keys: frozenset[str],
    columns: Sequence[str] | None,
    delimiter: str | None,
    quoting: bool,
) -> Table:
    if csv.field_size_limit() < MAX_CELL_CHARACTERS:
        csv.field_size_limit(MAX_CELL_CHARACTERS)
    head = list(islice(lines, 2 * HEADER_WITHIN))
    delimiter = delimiter or guess_separator(head, keys, columns)[0]
    lines = chain(head, lines)
    if quoting:
        if spaced := not columns and _is_spaced(head, delimiter):
            messages.note(f"{name} has a space after each separator, so spaces before a cell are no part of it.")
        records = _quoted_records(name, lines, delimiter, spaced)
    else:
        splits = len(columns) - 1 if columns else -1
        records = ((number, line.rstrip("\r\n").split(delimiter, splits)) for number, line in enumerate(lines, 1))
    return table_from_grid(name, records, keys, columns, fixed_width=True)


def guess_separator(head: list[str], keys: frozenset[str], columns: Sequence[str] | None) -> tuple[str, int]:
    """The separator that gives the best header or else the most even rows, and how many column names are known."""

    def merit(separator: str) -> tuple[int, bool, int]:
        records: list[list[str]] = []
        with suppress(csv.Error):
            records.extend(cells for cells in csv.reader(head, delimiter=separator) if filled(cells))
        if not records:
            return 0, False, 0
        start, known = (0, 0) if columns else find_header(records[:HEADER_WITHIN], keys)
        width = len(columns or records[start])
        return known, width > 1, sum(len(cells) == width for cells in records[start:])

    best = max(SEPARATORS, key=merit)
    known, several_columns, _ = merit(best)
    return best if several_columns else _NO_SEPARATOR, known


def _is_spaced(head: list[str], delimiter: str) -> bool:
    """Whether the header and the rows alike are typed as `text, label`."""
    lines = [line for line in head if delimiter in line]
    # A quoted text may hold anything, so only the lines with no quote are evidence.
    cells = [cell for line in lines if '"' not in line for cell in line.split(delimiter)[1:] if cell.strip()]
    header_is_spaced = bool(lines) and lines[0].count(f"{delimiter} ") == lines[0].count(delimiter)
    rows_are_spaced = all(cell[0] == " " for cell in cells) and all(
        f"{delimiter} " in line or f'{delimiter}"' in line for line in lines
    )
    return delimiter in ",;" and len(lines) > 1 and header_is_spaced and rows_are_spaced


def _quoted_records(name: str, lines: Iterator[str], delimiter: str, spaced: bool) -> Iterator[Record]:
    own_lines: list[str] = []
    stray_quotes = StrayQuotes(name, delimiter)

    def remembering() -> Iterator[str]:
        for line in lines:
            own_lines.append(line)
            yield line

    reader = csv.reader(remembering(), delimiter=delimiter, strict=True, skipinitialspace=spaced)
    number, first_line = 0, 1
    line_end = "\n"
    try:
        for number, cells in enumerate(reader, 1):
            stray_quotes.see(cells, own_lines, first_line)
            last_line = own_lines[-1]
            own_lines.clear()
            line_end = last_line[len(last_line.rstrip("\r\n")) :] or line_end
            if line_end != "\n" and reader.line_num > first_line:
                # A line break in a cell takes the form of the file's own line ends; it was typed as one character.
                cells = [cell.replace(line_end, "\n") for cell in cells]
            yield number, list(map(unescape_formula, cells))
            first_line = reader.line_num + 1
    except csv.Error as error:
        place = f"{name}, row {number + 1}" + (f" (line {first_line})" if first_line != number + 1 else "")
        if "field limit" in str(error):
            raise cell_too_long(place) from None
        raise CadconError(
            f"{place}: a quote is never closed, or text follows a closing quote ({error}). Put the cell in quotes and "
            f"double the quotes inside it. If this file never quotes cells, use {how_to_set('quoting', False)}."
        ) from None
    stray_quotes.finish()
