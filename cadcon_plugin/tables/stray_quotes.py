"""Noticing when two quotation marks in a file that never quotes its cells have joined the rows between them."""

from collections import defaultdict
from collections.abc import Sequence

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set, listing

_MOST_REMEMBERED = 1000


class StrayQuotes:
    """A quoted cell over several lines is suspect if each line would be a whole row by itself.

    Tabs are so rare in a text that this settles it. With another separator, what would be the lines' cells in some
    other column must also occur in that column. A table of one column gives no evidence, and so a warning.
    """

    def __init__(self, name: str, delimiter: str) -> None:
        self.name = name
        self.delimiter = delimiter
        self.values: defaultdict[int, set[str]] = defaultdict(set)
        self.suspects: list[tuple[int, int, dict[int, set[str]]]] = []
        self.unclear: list[int] = []

    def see(self, cells: Sequence[str], lines: Sequence[str], first_line: int) -> None:
        if first_line <= _MOST_REMEMBERED:
            for index, cell in enumerate(cells[:50]):
                self.values[index].add(cell[:100])
        if len(lines) == 1:
            return
        rows = [line.rstrip("\r\n").split(self.delimiter) for line in lines if line.strip()]
        if len(rows) == 1 or any(len(row) != len(cells) for row in rows):
            return
        if len(cells) == 1:
            self.unclear.append(first_line)
            return
        others = [index for index, cell in enumerate(cells) if cell in (rows[0][index], rows[-1][index])]
        # Were another cell quoted too, the file's writer would know how to quote.
        if len(others) == len(cells) - 1:
            if self.delimiter == "\t":
                raise self._joined(first_line, len(lines))
            if len(self.suspects) < _MOST_REMEMBERED:
                self.suspects.append((first_line, len(lines), {at: {row[at] for row in rows} for at in others}))

    def finish(self) -> None:
        for first_line, lines, columns in self.suspects:
            if any(values <= self.values[index] for index, values in columns.items()):
                raise self._joined(first_line, lines)
        if self.unclear:
            messages.warn(
                f"{self.name}: quotes join several lines into {counted(len(self.unclear), 'text')}, from line "
                f"{listing(self.unclear)}. If each line is a text, use {how_to_set('quoting', False)}."
            )

    def _joined(self, first_line: int, lines: int) -> CadconError:
        return CadconError(
            f"{self.name}, line {first_line}: a quote opens here and closes in line {first_line + lines - 1}, which "
            f"would join {lines:,} whole rows into one. If this file never quotes cells, use "
            f"{how_to_set('quoting', False)}. If it is one text, save the file with every cell quoted."
        )
