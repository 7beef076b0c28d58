"""The `table` reader."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from typing import Any, Self

from cadcon_plugin import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_key, unify_spellings
from cadcon_plugin.errors import counted
from cadcon_plugin.readers.base import DatasetReader, warn_of_skipped
from cadcon_plugin.readers.label_rules import LabelRules
from cadcon_plugin.readers.opening import open_path
from cadcon_plugin.tables.columns import column_key, find_column, require_column
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import Row, Table, cell_text

Columns = dict[str, Any]
"""The column, or columns, that each setting reads."""


@DatasetReader.register("table")
class TableReader(DatasetReader):
    """A labelled text a row, in CSV, TSV, JSON Lines, JSON, Parquet or xlsx, also inside .gz or .zip.

    `text`, `text_pair`, `label` and `id` name columns, and are found from the header when left out. Rows with the
    same value in the `group` column stay on one side of the validation split. `where` keeps the rows whose columns
    have one of the given values. `columns` names the columns of a file that has no header.
    """

    reads_memory = True

    def __init__(
        self,
        text: str | None = None,
        text_pair: str | None = None,
        label: str | None = None,
        id: str | None = None,
        group: str | None = None,
        label_map: Mapping[str, str | None] | None = None,
        drop_labels: Sequence[str] = (),
        where: Mapping[str, Sequence[str | bool]] = {},
        columns: Sequence[str] | None = None,
        delimiter: str | None = None,
        quoting: bool = True,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> None:
        self.named = {"text": text, "text_pair": text_pair, "label": label, "id": id, "group": group}
        self.rules = LabelRules(label_map, drop_labels)
        self.where = {column: {label_key(str(value)) for value in values} for column, values in where.items()}
        self.layout = Layout(columns, delimiter, quoting, encoding, sheet)

    def for_evaluation(self, labels: Sequence[str] = ()) -> Self:
        """Groups only guide the validation split, so a held-out file need not have them."""
        reader = copy(self)
        reader.named = self.named | {"group": None}
        return reader

    def open(self, path: Data) -> AbstractContextManager[Table]:
        return open_path(path, self.layout, filter(None, self.named.values()))

    def read(self, path: Data) -> list[Example]:
        with self.open(path) as table:
            return self.examples(table, self.find_columns(table))

    def find_columns(self, table: Table) -> Columns:
        found = _text_columns(table, self.named) | {"label": require_column(table, "label", self.named["label"])}
        if self.named["group"]:
            found["group"] = require_column(table, "group", self.named["group"])
        return found

    def examples(self, table: Table, columns: Columns) -> list[Example]:
        return unify_spellings([example for _, example in self.labelled_rows(table, columns)], table.name)

    def read_texts(self, path: Data, preferred: Mapping[str, str] = {}) -> Iterator[Example]:
        """Stream the texts alone, for prediction. `preferred` names columns to use if the file has them."""
        names = filter(None, [*self.named.values(), *preferred.values()])
        with open_path(path, self.layout, names, plain_text=True) as table:
            present = set(map(column_key, table.columns))
            usable = {key: name for key, name in preferred.items() if column_key(name) in present}
            columns = _text_columns(table, {key: name or usable.get(key) for key, name in self.named.items()})
            empty = []
            for number, row in self._kept_rows(table):
                example = _example(table, row, number, columns)
                if example.text.strip():
                    yield example
                else:
                    empty.append(row.number)
            warn_of_skipped(table.name, empty, "an empty text")

    def labelled_rows(self, table: Table, columns: Columns) -> Iterator[tuple[Row, Example]]:
        """Each usable row with its example. Labels are mapped, and still spelt as in the file."""
        empty: dict[str, list[int]] = {"text": [], "label": []}
        dropped = 0
        for number, row in self._kept_rows(table):
            place = table.place(row)
            typed = cell_text(row.cells.get(columns["label"]), place, columns["label"])
            label = self.rules.apply(typed, place) if typed.strip() else None
            example = _example(table, row, number, columns, label)
            if not example.text.strip():
                empty["text"].append(row.number)
            elif not typed.strip():
                empty["label"].append(row.number)
            elif label is None:
                dropped += 1
            else:
                yield row, example
        for what, numbers in empty.items():
            warn_of_skipped(table.name, numbers, f"an empty {what}")
        if dropped:
            messages.note(f"{table.name}: dropped {counted(dropped, 'row')} by label.")

    def _kept_rows(self, table: Table) -> Iterable[tuple[int, Row]]:
        where = {require_column(table, "where", column): values for column, values in self.where.items()}
        left_out = 0
        for number, row in enumerate(table.rows, 1):
            cells = ((cell_text(row.cells.get(name), table.place(row), name), name) for name in where)
            if all(label_key(cell) in where[name] for cell, name in cells):
                yield number, row
            else:
                left_out += 1
        if left_out:
            messages.note(f"{table.name}: `where` left out {counted(left_out, 'row')}.")


def _text_columns(table: Table, named: Mapping[str, str | None]) -> Columns:
    found: Columns = {"text": require_column(table, "text", named["text"])}
    for setting in ("text_pair", "id"):
        column = find_column(table, setting, named[setting])
        if column is not None and (named[setting] or column not in named.values()):
            found[setting] = column
    return found


def _example(table: Table, row: Row, number: int, columns: Columns, label: str | None = None) -> Example:
    place = table.place(row)

    def cell(setting: str) -> str:
        return cell_text(row.cells.get(columns[setting]), place, columns[setting]) if setting in columns else ""

    return Example(
        cell("text"),
        id=cell("id").strip() or str(number),
        text_pair=cell("text_pair") or None,
        label=label,
        group=cell("group").strip() or None,
        place=place,
    )
