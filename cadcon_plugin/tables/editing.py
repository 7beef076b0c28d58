"""Changing a few cells of a user's CSV file, and leaving every other character as it is."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cadcon_plugin.console import messages
from cadcon_plugin.storage.files import atomic_path
from cadcon_plugin.tables.columns import header_keys
from cadcon_plugin.tables.delimited import guess_separator
from cadcon_plugin.tables.formulas import escape_formula
from cadcon_plugin.tables.grid import HEADER_WITHIN, filled, find_header
from cadcon_plugin.tables.streams import detect_encoding

# These codecs would drop the mark on reading, and write the machine's own byte order.
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class DelimitedFile:
    """The records of a file as they are written in it. Rows have the numbers that `open_table` gives them."""

    def __init__(self, content: bytes, named: Iterable[str] = ()) -> None:
        self._mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
        with messages.muted():
            self._encoding = _MARKS.get(self._mark) or detect_encoding("", io.BufferedReader(io.BytesIO(content)))
        lines = list(io.StringIO(content.removeprefix(self._mark).decode(self._encoding), newline=""))
        keys = header_keys(named)
        self._separator = guess_separator(lines[: 2 * HEADER_WITHIN], keys, None)[0]
        self._cell = re.compile(rf' *+"(?:[^"]|"")*+"|[^{re.escape(self._separator)}\r\n]*+')
        self._records = dict(enumerate(self._split("".join(lines)), 1))
        self._line_end = self._records[1][-1] or "\n"
        plain = {number: self._plain(record) for number, record in self._records.items()}
        head = [number for number, cells in plain.items() if filled(cells)][:HEADER_WITHIN]
        self._header = head[find_header([plain[number] for number in head], keys)[0]]
        self._gained_other_letters = False

    def _split(self, text: str) -> list[list[str]]:
        """Each record's cells with their quotes, and last its line end."""
        records: list[list[str]] = [[]]
        position = 0
        while True:
            cell = self._cell.match(text, position)
            assert cell is not None
            records[-1].append(cell[0])
            position = cell.end()
            if text.startswith(self._separator, position):
                position += 1
                continue
            records[-1].append("\r\n" if text.startswith("\r\n", position) else text[position : position + 1])
            position += len(records[-1][-1])
            if position == len(text):
                return records
            records.append([])

    def _plain(self, record: Sequence[str]) -> list[str]:
        return [next(csv.reader([cell.lstrip()]))[0] if cell.lstrip().startswith('"') else cell for cell in record[:-1]]

    def _written(self, value: str, quoted: bool = False) -> str:
        self._gained_other_letters |= not value.isascii()
        value = escape_formula(value).replace("\n", self._line_end)
        if quoted or any(mark in value for mark in (self._separator, '"', "\r", "\n")):
            return '"' + value.replace('"', '""') + '"'
        return value

    def set(self, row: int, column: int, value: str) -> None:
        old = self._records[row][column]
        spaces = old[: len(old) - len(old.lstrip(" "))]
        self._records[row][column] = spaces + self._written(value, quoted=old.lstrip().startswith('"'))

    def remove(self, row: int) -> None:
        del self._records[row]

    def add_column(self, name: str, position: int) -> None:
        for number, record in self._records.items():
            if number >= self._header and len(record) > position:
                record.insert(position, self._written(name) if number == self._header else "")

    def append(self, cells: Mapping[int, str]) -> None:
        """A last row, with these values in these columns."""
        last = next(reversed(self._records))
        self._records[last][-1] = self._records[last][-1] or self._line_end
        # A line break and a separator in one cell could pass for two rows between stray quotes.
        quoted = any("\n" in value or "\r" in value for value in cells.values())
        header = self._records[self._header][:-1]
        spaces = [name[: len(name) - len(name.lstrip(" "))] for name in header]
        values = [space + self._written(cells.get(column, ""), quoted) for column, space in enumerate(spaces)]
        self._records[last + 1] = [*values, self._line_end]

    def save(self, path: Path) -> None:
        """In its own encoding if that has all the letters. Excel reads UTF-8 only after a byte order mark."""
        text = "".join(self._separator.join(record[:-1]) + record[-1] for record in self._records.values())
        mark = self._mark or (codecs.BOM_UTF8 if self._encoding == "utf-8" and self._gained_other_letters else b"")
        try:
            content = mark + text.encode(self._encoding)
        except UnicodeEncodeError:
            content = codecs.BOM_UTF8 + text.encode()
        with atomic_path(path) as temporary:
            temporary.write_bytes(content)
