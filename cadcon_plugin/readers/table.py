"""The `table` reader."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, Literal, Self

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted, listing
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_key, unify_spellings
from cadcon_plugin.readers.base import DatasetReader, warn_of_skipped
from cadcon_plugin.readers.exports import with_answers
from cadcon_plugin.readers.label_rules import LabelRules
from cadcon_plugin.readers.opening import open_path, with_label_file
from cadcon_plugin.tables.columns import column_key, find_column, require_column
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import ComputedNumber, Formula, Row, Table, cell_text

Columns = dict[str, Any]
"""The column, or columns, that each setting reads."""


@DatasetReader.register("table")
class TableReader(DatasetReader):
    """A labelled text a row, in CSV, TSV, JSON Lines, JSON, Parquet or xlsx, also inside .gz or .zip.

    `text`, `text_pair`, `label` and `id` name columns, and are found from the header when left out. Rows with the
    same value in the `group` column stay on one side of the validation split. `where` keeps the rows whose columns
    have one of the given values. `columns` names the columns of a file that has no header.

    A nested field is named by its path, as `data.text`. The exports of doccano, Label Studio, Argilla and Prodigy
    need no settings. `label_file` has the labels of a file of texts, line for line. Where a row has several labels,
    `one_vs_rest` names the one to detect. With `exact_labels`, `NA`, `a#b` and `0.13` are labels like any other.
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
        label_file: str | None = None,
        one_vs_rest: str | None = None,
        exact_labels: bool = False,
        encoding_errors: Literal["strict", "replace"] = "strict",
    ) -> None:
        self.named = {"text": text, "text_pair": text_pair, "label": label, "id": id, "group": group}
        self.rules = LabelRules(label_map, drop_labels, one_vs_rest, exact_labels)
        self.exact_labels = exact_labels
        self.label_file = label_file
        self.where = {column: {label_key(str(value)) for value in values} for column, values in where.items()}
        self.layout = Layout(columns, delimiter, quoting, encoding, sheet, encoding_errors)

    def for_evaluation(self, labels: Sequence[str] = ()) -> Self:
        """Groups only guide the validation split, so a held-out file need not have them."""
        reader = self.for_another_file(labels)
        reader.named = self.named | {"group": None}
        return reader

    def for_another_file(self, labels: Sequence[str]) -> Self:
        reader = copy(self)
        reader.training_labels = labels
        reader.label_file = None
        return reader

    def column_names(self) -> list[str]:
        """Those that the settings give."""
        return [*filter(None, self.named.values()), *self.where]

    def locate(self, data: Data) -> Data:
        """What `open_path` is to open. A subclass may fetch the table itself."""
        return data

    @contextmanager
    def open(self, data: Data) -> Iterator[Table]:
        data = with_label_file(self.locate(data), self.label_file, self.layout)
        with open_path(data, self.layout, self.column_names()) as table:
            yield with_answers(table, self.named["label"], self.rules.one_vs_rest)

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

    @contextmanager
    def text_rows(
        self, data: Data, preferred: Mapping[str, str] = {}
    ) -> Iterator[tuple[Table, Iterator[tuple[Row, Example]]]]:
        """Stream each row with its text, even an empty one. `preferred` names columns to use if the file has them."""
        names = [*self.column_names(), *preferred.values()]
        with open_path(self.locate(data), self.layout, names, plain_text=True) as table:
            present = set(map(column_key, table.columns))
            usable = {key: name for key, name in preferred.items() if column_key(name) in present}
            columns = _text_columns(table, {key: name or usable.get(key) for key, name in self.named.items()})
            rows = self._kept_rows(table, columns)
            yield table, ((row, _example(table, row, number, columns)) for number, row in rows)

    def read_texts(self, path: Data, preferred: Mapping[str, str] = {}) -> Iterator[Example]:
        """Stream the texts alone, for prediction."""
        with self.text_rows(path, preferred) as (table, rows):
            empty = []
            for row, example in rows:
                if example.text.strip():
                    yield example
                else:
                    empty.append(row.number)
            warn_of_skipped(table.name, empty, "an empty text")

    def labelled_rows(self, table: Table, columns: Columns) -> Iterator[tuple[Row, Example]]:
        """Each usable row, less its unused cells, with its example. Labels are mapped, and spelt as in the file."""
        used = [name for names in columns.values() for name in (names if isinstance(names, list) else [names])]
        rows, cells = [], {}
        empty: dict[str, list[int]] = {"text": [], "label": []}
        for number, row in self._kept_rows(table, columns):
            if table.agreed is not None and row.number not in table.agreed:
                continue
            if (example := _example(table, row, number, columns)).text.strip():
                rows.append((Row(row.number, {name: row.cells.get(name) for name in used}), example))
                cells[row.number] = table.agreed[row.number] if table.agreed else row.cells.get(columns["label"])
            else:
                empty["text"].append(row.number)
        labels = self.rules.label_rows(cells, table.name, columns["label"], self.training_labels)
        empty["label"] = [number for number, label in labels.items() if label == ""]
        for what, numbers in empty.items():
            warn_of_skipped(table.name, numbers, f"an empty {what}")
        if dropped := sum(label is None for label in labels.values()):
            messages.note(f"{table.name}: dropped {counted(dropped, 'row')} by label.")
        return ((row, replace(example, label=label)) for row, example in rows if (label := labels.get(row.number)))

    def _kept_rows(self, table: Table, columns: Columns) -> Iterable[tuple[int, Row]]:
        where = {require_column(table, "where", column): values for column, values in self.where.items()}
        left_out, formulas = 0, []
        for number, row in enumerate(table.rows, 1):
            cells = ((cell_text(row.cells.get(name), table.place(row), name), name) for name in where)
            if all(label_key(cell) in where[name] for cell, name in cells):
                if isinstance(row.cells.get(columns["text"]), Formula | ComputedNumber):
                    formulas.append(row.number)
                yield number, row
            else:
                left_out += 1
        if formulas:
            messages.note(
                f"{table.name}: the workbook has no saved text for the formula in {counted(len(formulas), 'text cell')}"
                f", so each is read as it was typed: row {listing(formulas)}."
            )
        if left_out:
            messages.note(f"{table.name}: `where` left out {counted(left_out, 'row')}.")


def _text_columns(table: Table, named: Mapping[str, str | None]) -> Columns:
    found: Columns = {"text": require_column(table, "text", named["text"])}
    for setting in ("text_pair", "id"):
        column = find_column(table, setting, named[setting])
        if column is not None and (named[setting] or column not in named.values()):
            found[setting] = column
    return found


def _example(table: Table, row: Row, number: int, columns: Columns) -> Example:
    place = table.place(row)

    def cell(setting: str) -> str:
        value = row.cells.get(columns[setting]) if setting in columns else None
        if isinstance(value, ComputedNumber) and setting.startswith("text"):
            return value.formula
        return cell_text(value, place, columns.get(setting, ""))

    return Example(
        cell("text"),
        id=cell("id").strip() or str(number),
        text_pair=cell("text_pair") or None,
        group=cell("group").strip() or None,
        place=place,
    )
