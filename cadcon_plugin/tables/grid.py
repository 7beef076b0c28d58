"""From a grid of cells, as in a CSV file or a worksheet, to rows under a header."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.tables.columns import column_key
from cadcon_plugin.tables.limits import MAX_COLUMNS, check_width
from cadcon_plugin.tables.table import Row, Table, is_blank

HEADER_WITHIN = 30
Record = tuple[int, Sequence[Any]]


def filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _is_prose(cells: Sequence[Any], keys: frozenset[str]) -> bool:
    """Whether the cells are a sentence cut at its commas, such as "Good story, message, score"."""
    unknown = [str(cell).strip() for cell in cells if column_key(str(cell)) not in keys]
    spaced = any(str(cell).startswith(" ") for cell in cells)
    return spaced and any(" " in cell or cell.endswith((".", "!", "?")) for cell in unknown)


def find_header(records: Sequence[Sequence[Any]], keys: frozenset[str]) -> tuple[int, int]:
    """The index of the header among the first records, and how many of its names are known."""
    best = (0, 0)
    widest_above = 0
    records = [cells[:MAX_COLUMNS] for cells in records]
    for index, cells in enumerate(records):
        known = 0 if _is_prose(cells, keys) else len({column_key(str(cell)) for cell in cells} & keys)
        # One known word may be chance, as in a text that reads "review", unless only titles stand above it.
        if known > best[1] and (known > 1 or widest_above < filled(cells)):
            best = (index, known)
        widest_above = max(widest_above, filled(cells))
    if best[1] == 0 and records:
        usual_width = Counter(map(filled, records)).most_common(1)[0][0]
        return next(index for index, cells in enumerate(records) if filled(cells) >= usual_width), 0
    return best


def table_from_grid(
    name: str, records: Iterator[Record], keys: frozenset[str], columns: Sequence[str] | None, fixed_width: bool
) -> Table:
    """`columns` names the columns of a grid with no header. With `fixed_width`, a row that is too short is an error."""
    records = (record for record in records if filled(record[1]))
    if columns is not None:
        return Table(name, list(columns), _rows(name, records, list(columns), fixed_width))
    head = list(islice(records, HEADER_WITHIN))
    if not head:
        raise CadconError(f"{name} is empty. It needs a header and a row for each text.")
    check_width(name, max(filled(cells) for _, cells in head))
    start, _ = find_header([cells for _, cells in head], keys)
    if start:
        messages.note(f"{name}: the header is row {head[start][0]}; skipped {counted(start, 'title row')} above it.")
    header = ["" if cell is None else str(cell).strip() for cell in head[start][1]]
    while not header[-1]:
        header.pop()
    header = [column or f"column {position}" for position, column in enumerate(header, 1)]
    return Table(name, header, _rows(name, chain(head[start + 1 :], records), header, fixed_width))


def _rows(name: str, records: Iterator[Record], header: list[str], fixed_width: bool) -> Iterator[Row]:
    for number, cells in records:
        if filled(cells[len(header) :]) or (fixed_width and len(cells) < len(header)):
            fix = "Add the missing cells." if len(cells) < len(header) else "Quote a text that holds the separator."
            raise CadconError(
                f"{name}, row {number}: it has {counted(len(cells), 'cell')}, "
                f"but the table has {counted(len(header), 'column')}. {fix}"
            )
        if list(cells[: len(header)]) == header:
            messages.note(f"{name}, row {number}: skipped a repeat of the header.")
        else:
            yield Row(number, dict(zip(header, cells, strict=False)))
