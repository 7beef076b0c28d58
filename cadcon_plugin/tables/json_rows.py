"""JSON Lines, and JSON files that hold a list of objects."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.tables.columns import USUAL_NAMES, column_key
from cadcon_plugin.tables.limits import MAX_DEPTH, check_depth, too_deep
from cadcon_plugin.tables.table import Row, Table, TypedNumber

# Objects may leave keys out, so the columns are all the keys of this many rows.
COLUMNS_WITHIN = 1000
_NEVER_IGNORED = {
    column_key(name)
    for setting in ("text_pair", "counterfactual", "counterfactual_pair")
    for name in USUAL_NAMES[setting]
}


def read_json_lines(name: str, lines: Iterator[str], lookahead: int) -> Table:
    values = ((number, _parse(line, name, number)) for number, line in enumerate(lines, 1) if line.strip())
    return table_from_objects(name, values, lookahead)


def read_json_document(name: str, text: str) -> Table:
    value = _parse(text, name, 1)
    if isinstance(value, dict):
        lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
        value = lists[0] if len(lists) == 1 and not _is_row(value) else _by_columns(value) or [value]
    return table_from_objects(name, enumerate(value, 1), len(value))


def _is_row(value: dict[str, Any]) -> bool:
    """Whether this is one text with a list of answers, as Label Studio stores a task, and no wrapper of rows."""
    return isinstance(value.get("data"), dict) or isinstance(value.get("text"), str)


def _by_columns(value: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of an object of columns, which pandas writes by default. No rows for any other object."""
    columns = [dict(enumerate(each)) if isinstance(each, list) else each for each in value.values()]
    if not columns or not all(isinstance(each, dict) and each.keys() == columns[0].keys() for each in columns):
        return []
    return [{name: column[key] for name, column in zip(value, columns, strict=True)} for key in columns[0]]


def table_from_objects(name: str, values: Iterator[tuple[int, Any]], lookahead: int) -> Table:
    def as_row(number: int, value: Any) -> Row:
        if not isinstance(value, dict):
            raise CadconError(
                f'{name}, row {number}: {shorten(repr(value))} is not an object. Write each row as {{"text": ...}}.'
            )
        return Row(number, value)

    rows = (as_row(number, value) for number, value in values)
    head = list(islice(rows, lookahead))
    if not head:
        raise CadconError(f"{name} is empty. It needs an object for each text.")
    columns = list(dict.fromkeys(key for row in head for key in row.cells))
    return Table(name, columns, chain(head, _refusing_late_columns(name, rows, columns)))


def _refusing_late_columns(name: str, rows: Iterator[Row], columns: list[str]) -> Iterator[Row]:
    """Columns are chosen from the first rows, so rewrites or pairs that begin later would be lost."""
    seen = set(columns)
    for row in rows:
        for key in row.cells.keys() - seen:
            if column_key(key) in _NEVER_IGNORED:
                raise CadconError(
                    f'{name}, row {row.number}: "{key}" first appears here. Add it to the first row, as null.'
                )
            seen.add(key)
        yield row


def _parse(text: str, name: str, first_line: int) -> Any:
    try:
        # pandas writes a missing value as NaN.
        value = json.loads(text.rstrip(), parse_float=TypedNumber, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        place = f"{name}, row {first_line + error.lineno - 1}"
        raise CadconError(f"{place}: broken JSON at character {error.colno} ({error.msg}). Correct it.") from None
    except RecursionError:
        raise too_deep(f"{name}, row {first_line}") from None
    except ValueError as error:
        raise CadconError(f"{name}, row {first_line}: the JSON cannot be read ({error}). Simplify it.") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        check_depth(value, f"{name}, row {first_line}")
    return value
