"""A table as a stream of rows, and the limits on what a row may hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from cadcon_plugin.errors import CadconError

MAX_CELL_CHARACTERS = 2_000_000
MAX_LINE_CHARACTERS = 10 * MAX_CELL_CHARACTERS


class Row(NamedTuple):
    number: int
    """As a spreadsheet or an editor shows it: the header, titles and empty rows count."""
    cells: Mapping[str, Any]


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: Iterator[Row]
    """Read as they are asked for, once. Empty rows are left out."""

    def place(self, row: Row) -> str:
        return f"{self.name}, row {row.number}"


class TypedNumber(float):
    """A JSON number that remembers its digits, so that the text 1.50 does not become 1.5."""

    digits: str

    def __init__(self, digits: str) -> None:
        self.digits = digits


def cell_text(value: Any, place: str, column: str) -> str:
    """A cell as the characters that were typed. Only a cell with no value is empty: `NA` and `null` are text."""
    if value is None:
        return ""
    if isinstance(value, list | dict | bytes):
        raise CadconError(f'{place}: "{column}" holds a {type(value).__name__}, not text. Name another column.')
    if isinstance(value, bool):
        return str(value).lower()
    text = value.digits if isinstance(value, TypedNumber) else str(value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise cell_too_long(place)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise CadconError(
                f'{place}: "{column}" holds half of a surrogate pair, {text[error.start]!a}, which is no character. '
                "Remove it, or restore its other half."
            ) from None
    return text


def cell_too_long(place: str) -> CadconError:
    return CadconError(
        f"{place}: a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Look for a quote that is never closed, or shorten the text."
    )


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
