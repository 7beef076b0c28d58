"""A table as a stream of rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple, Self

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.tables.limits import MAX_CELL_CHARACTERS, cell_too_long, check_width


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
    usual: Mapping[str, str] = field(default_factory=dict)
    """The column for a setting that the user leaves out, where the form of the file tells it."""
    agreed: Mapping[int, Any] | None = None
    """Where the labels come from annotators' answers: the label cell of each row that stands for its text."""
    from_index: Sequence[str] = ()
    """The columns that are the named levels of a pandas index."""

    def __post_init__(self) -> None:
        check_width(self.name, len(self.columns))

    def peek(self, most: int) -> Iterator[Row]:
        """The first rows, read only as far as they are asked for. They stay in `rows`."""
        rows, seen = self.rows, list[Row]()
        self.rows = chain(seen, rows)
        for _, row in zip(range(most), rows, strict=False):
            seen.append(row)
            yield row

    def place(self, row: Row) -> str:
        return f"{self.name}, row {row.number}"


class TypedNumber(float):
    """A JSON number that remembers its digits, so that the text 1.50 does not become 1.5."""

    digits: str

    def __init__(self, digits: str) -> None:
        self.digits = digits


class ComputedNumber(TypedNumber):
    """The saved result of a formula. In a column of texts, the formula is what was typed."""

    formula: str

    @classmethod
    def of(cls, number: float, formula: str) -> Self:
        self = cls(str(number))
        self.formula = formula
        return self


class Formula(str):
    """A formula with no saved result: as likely a text that starts with "=" as a label that was never worked out."""


def cell_text(value: Any, place: str, column: str) -> str:
    """A cell as the characters that were typed. Only a cell with no value is empty: `NA` and `null` are text."""
    if value is None:
        return ""
    if isinstance(value, list | dict | bytes):
        raise CadconError(
            f'{place}: "{column}" holds a {type(value).__name__}, not text. Name another column, or a nested field.'
        )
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


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
