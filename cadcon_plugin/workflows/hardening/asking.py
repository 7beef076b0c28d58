"""Which target texts the user is asked to label, and the sheet in which they answer."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import tidy_label
from cadcon_plugin.readers.opening import open_path
from cadcon_plugin.storage.files import cache_entry, digest
from cadcon_plugin.tables.columns import find_column
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import Row, Table, cell_text
from cadcon_plugin.tables.writing import write_table
from cadcon_plugin.text.language import is_english

_COLUMNS = ("id", "text", "text_pair", "label")
_CONVERTED = re.compile(r"#[A-Z/0]+[?!]?|Err:\d+|[\d\W]*(?:E\+\d+|[A-Z][a-z]{2}[\d\W]*(?<=\d)|(?<=\d-)[A-Z][a-z]{2})?")


def in_asking_order(texts: Iterable[Example], seed: int) -> list[Example]:
    """At random, whatever the order of the file, so that the answers are a fair sample to score a model on."""
    return sorted(texts, key=lambda text: digest(seed, "ask", text_key(text).encode(errors="replace").decode()))


class SheetRow(NamedTuple):
    text: Example | None
    """None where neither its text nor its id tells which is meant."""
    label: str
    """As typed."""
    place: str
    cells: dict[str, Any]


class Sheet:
    """to_label.csv, or any table of answers, as it was saved. Writing it keeps its other columns and its order.

    A spreadsheet may change a text, so a row is also known by its id among the `known` texts.
    """

    def __init__(self, data: Data, known: Iterable[Example] = ()) -> None:
        self._by_text: dict[str, Example] = {}
        self._by_id: defaultdict[str, dict[str, Example]] = defaultdict(dict)
        for each in known:
            self._by_text[text_key(each)] = self._by_id[_id_key(each.id)][text_key(each)] = each
        if isinstance(data, Path) and not data.exists():
            self.columns, self.rows = ["id", "text", "label"], list[SheetRow]()
            self._names: dict[str, str | None] = {name: name for name in self.columns} | {"text_pair": None}
            return
        with open_path(data, Layout(), _COLUMNS) as table:
            self.columns = list(table.columns)
            self._names = {name: find_column(table, name, None) for name in _COLUMNS}
            if not self._names["label"] or not (self._names["text"] or self._names["id"]):
                raise CadconError(
                    f'{table.name} needs a column "label", and a column "text" or "id". Its columns: '
                    f"{listing(table.columns, 30)}. Rename them."
                )
            self.rows = [self._read(dict(row.cells), table.place(row)) for row in table.rows]

    def _read(self, cells: dict[str, Any], place: str) -> SheetRow:
        values = {key: cells.get(name or "") for key, name in self._names.items()}
        if isinstance(tags := values["label"], list):
            values["label"] = json.dumps([cell_text(tag, place, "label") for tag in tags], ensure_ascii=False)
        own = {key: cell_text(value, place, key) for key, value in values.items()}
        text = Example(own["text"], id=own["id"], text_pair=own["text_pair"] or None)
        meant = self._by_text.get(text_key(text))
        if meant is None and text.id:
            alike = [each for each in self._by_id[_id_key(text.id)].values() if _may_be(text.text, each.text)]
            if len(alike) > 1:
                return SheetRow(None, own["label"].strip(), place, cells)
            meant = alike[0] if alike else None
        return SheetRow(meant or (text if text.text.strip() else None), own["label"].strip(), place, cells)

    def answer(self, row: int, label: str) -> None:
        self.rows[row].cells[self._names["label"] or ""] = label
        self.rows[row] = self.rows[row]._replace(label=label)

    def add(self, text: Example) -> None:
        values = {key: value for key in _COLUMNS[:3] if (value := getattr(text, key)) is not None}
        for key in (key for key in values if not self._names[key]):
            self._names[key] = key
            self.columns.insert(self.columns.index(self._names["label"] or ""), key)
        self.rows.append(SheetRow(text, "", "", {self._names[key] or "": value for key, value in values.items()}))

    def write(self, path: Path) -> None:
        rows = (Row(number, row.cells) for number, row in enumerate(self.rows, 2))
        # Excel needs the mark to show other letters than English ones, and some scripts stumble on it.
        marked = not is_english(row.text.text for row in self.rows if row.text)
        write_table(path, Table(str(path), self.columns, rows), byte_order_mark=marked)


def _id_key(identifier: str) -> str:
    """A spreadsheet drops leading zeros."""
    return tidy_label(identifier).lstrip("0") or identifier[:1]


def _may_be(saved: str, original: str) -> bool:
    """A spreadsheet garbles letters outside ASCII, and turns some texts into dates, numbers or errors."""
    first, second = (re.sub(r"[^a-z0-9]", "", text.lower()) for text in (saved, original))
    is_garbled = first == second and not original.isascii() and 2 * len(second) > sum(map(str.isalnum, original))
    return is_garbled or bool(_CONVERTED.fullmatch(saved.strip()))


@contextmanager
def editing(path: Path, known: Iterable[Example] = ()) -> Iterator[Sheet]:
    """The sheet as it is now, written again if the block changes it. Harden and `cadcon label` may both be at it."""
    with cache_entry("locks", digest(str(path.resolve()))):
        sheet = Sheet(path, known)
        before = list(sheet.rows)
        yield sheet
        if sheet.rows != before:
            sheet.write(path)
