"""The `table` reader."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from typing import Any, Literal, Self

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set, listing, shorten
from cadcon_plugin.data.example import Example, free_id
from cadcon_plugin.data.labels import as_number, label_key, unify_spellings
from cadcon_plugin.data.targets import as_target
from cadcon_plugin.readers.base import DatasetReader, warn_of_skipped
from cadcon_plugin.readers.exports import with_answers
from cadcon_plugin.readers.label_rules import LabelRules
from cadcon_plugin.readers.opening import open_path, with_label_file
from cadcon_plugin.readers.tag_columns import with_tag_columns, with_usual_tags
from cadcon_plugin.tables.columns import MissingColumn, column_key, find_column, require_column
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import ComputedNumber, Formula, Row, Table, cell_text

Columns = dict[str, Any]
"""The column, or columns, that each setting reads."""
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


@DatasetReader.register("table")
class TableReader(DatasetReader):
    """A labelled text a row, in CSV, TSV, JSON Lines, JSON, Parquet or xlsx, also inside .gz or .zip.

    `text`, `text_pair`, `label` and `id` name columns, and are found from the header when left out. Rows with the
    same value in the `group` column stay on one side of the validation split. `where` keeps the rows whose columns
    have one of the given values. `columns` names the columns of a file that has no header. `weight` names a column
    that says how much each row counts in training; a row of weight 0 is left out.

    A nested field is named by its path, as `data.text`. The exports of doccano, Label Studio, Argilla and Prodigy
    need no settings. `label_file` has the labels of a file of texts, line for line. Lists of labels are read as
    tags, of which a row has any number. So are, with `multi_label`, labels joined by | , ; or #, and columns of 0 and
    1. `tag_separator` says what joins them, and implies `multi_label`. `one_vs_rest` names one tag to detect
    instead. With `exact_labels`, `NA`, `a#b` and `0.13` are labels like any other.

    A line break in a cell, in the form of the file's own line ends, is read as a newline. Stray quotes that would join
    rows are an error, or a warning in a file of one column; `quoting: false` reads such a file.
    """

    reads_memory = True
    partly_labelled = False
    """Whether a blank cell of tags is a row that was skipped, and not one that has none."""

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
        weight: str | None = None,
        multi_label: bool = False,
        tag_separator: str | None = None,
    ) -> None:
        self.named = {"text": text, "text_pair": text_pair, "label": label, "id": id, "group": group, "weight": weight}
        self.rules = LabelRules(label_map, drop_labels, one_vs_rest, exact_labels, multi_label, tag_separator)
        self.exact_labels = exact_labels
        self.label_file = label_file
        self.where = {column: {label_key(str(value)) for value in values} for column, values in where.items()}
        self.layout = Layout(columns, delimiter, quoting, encoding, sheet, encoding_errors)

    def for_evaluation(self, labels: Sequence[str] = ()) -> Self:
        """Groups only guide the validation split, so a held-out file need not have them."""
        reader = self.for_another_file(labels)
        reader.named["group"] = None
        return reader

    def for_another_file(self, labels: Sequence[str]) -> Self:
        reader = copy(self)
        reader.training_labels = labels
        reader.label_file = None
        reader.named = self.named | {"weight": None}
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
            label, tags = self.named["label"], self.rules.expects_tags(self.training_labels)
            known = self.rules.known(self.training_labels)
            table = with_answers(
                table, label, self.rules.one_vs_rest, self.column_names(), tags, known, self.rules.tag_separator
            )
            table = table if label else with_usual_tags(table, tags)
            if tags:
                trained = () if self.rules.one_vs_rest else self.training_labels
                table = with_tag_columns(table, label, self.column_names(), trained, known, self.partly_labelled)
            yield table

    def read(self, path: Data) -> list[Example]:
        with self.open(path) as table:
            return self.examples(table, self.find_columns(table))

    def find_columns(self, table: Table) -> Columns:
        found = _text_columns(table, self.named) | {"label": require_column(table, "label", self.named["label"])}
        for setting in ("group", "weight"):
            if self.named[setting]:
                found[setting] = require_column(table, setting, self.named[setting])
        return found

    def used_columns(self, data: Data) -> Table:
        """Annotators' answers become the label that they agree on, and nested fields become columns."""
        with self.open(data) as table:
            found, rows = self.find_columns(table), list(table.rows)
        if "group" in found and not self.named["group"]:
            # Only reading shows whether the column pairs rows. If not, it is taken out of `found`.
            with suppress(CadconError):
                self.examples(replace(table, rows=iter(rows)), found)
        used = [*_names(found), *(require_column(table, "where", column) for column in self.where)]
        # Without the rest of an export, its columns are found only by their usual names.
        names = {column: column for column in used} | {
            column: setting for setting, column in table.usual.items() if not self.named[setting]
        }
        kept = []
        for number, row in enumerate(rows, 1):
            cells = {column: row.cells.get(column) for column in names}
            if table.agreed is not None:
                # In a plain table, a blank could be taken for no tag.
                if row.number not in table.agreed or (self.rules.multi_label and table.agreed[row.number] is None):
                    continue
                cells[found["label"]] = table.agreed[row.number]
            cells[found["label"]] = self.rules.as_stored(cells[found["label"]], self.training_labels)
            stored = {names[column]: cell for column, cell in cells.items()}
            # An id that is a row's number must outlast the rows that are left out.
            kept.append(Row(row.number, stored | ({"id": number} if table.agreed and "id" not in found else {})))
        return Table(table.name, list(kept[0].cells) if kept else [], iter(kept))

    def examples(self, table: Table, columns: Columns) -> list[Example]:
        return unify_spellings([example for _, example in self.labelled_rows(table, columns)], table.name)

    @contextmanager
    def text_rows(
        self, data: Data, preferred: Mapping[str, str] = {}
    ) -> Iterator[tuple[Table, Iterator[tuple[Row, Example]]]]:
        """Stream each row with its text, even an empty one.

        `preferred` names columns to use if the file has them. With a `text_pair` among them, it must have some pair.
        """
        names = [*self.column_names(), *preferred.values()]
        with open_path(self.locate(data), self.layout, names, plain_text=True) as table:
            present = {column_key(column) for column in table.columns}
            usable = {key: name for key, name in preferred.items() if column_key(name) in present}
            columns = _text_columns(table, {key: name or usable.get(key) for key, name in self.named.items()})
            if "text_pair" in preferred and "text_pair" not in columns:
                raise MissingColumn(
                    f'{table.name} has no column "{preferred["text_pair"]}", and the model reads pairs of texts. Its '
                    f"columns: {listing(table.columns, 30)}. Name that of the second with {how_to_set('text_pair')}."
                )
            # A later row may have this row's number for its id, so a blank id stays blank.
            rows = self._kept_rows(table, columns)
            yield table, ((row, _example(table, row, columns, "" if "id" in columns else str(at))) for at, row in rows)

    def read_texts(self, path: Data) -> Iterator[Example]:
        """Stream the texts alone, less the empty ones."""
        with self.text_rows(path) as (table, rows):
            empty = []
            for row, example in rows:
                if example.text.strip():
                    yield example
                else:
                    empty.append(row.number)
            warn_of_skipped(table.name, empty, "an empty text")

    def labelled_rows(self, table: Table, columns: Columns) -> Iterator[tuple[Row, Example]]:
        """Each usable row, less its unused cells, with its example. Labels are mapped, and spelt as in the file."""
        used, rows, cells, weightless = _names(columns), [], {}, 0
        empty: dict[str, list[int]] = {"text": [], "label": []}
        for number, row in self._kept_rows(table, columns):
            if table.agreed is not None and row.number not in table.agreed:
                continue
            if not (example := _example(table, row, columns)).text.strip():
                empty["text"].append(row.number)
            elif weight := _weight(table, row, columns.get("weight")):
                rows.append((Row(row.number, {name: row.cells.get(name) for name in used}), example, number, weight))
                cells[row.number] = table.agreed[row.number] if table.agreed else row.cells.get(columns["label"])
            else:
                weightless += 1
        partly = self.partly_labelled or table.agreed is not None
        labels = self.rules.label_rows(cells, table.name, columns["label"], self.training_labels, partly)
        empty["label"] = sorted(number for number, label in labels.items() if label == "")
        for what, numbers in empty.items():
            warn_of_skipped(table.name, numbers, f"an empty {what}")
        if dropped := sum(label is None for label in labels.values()):
            messages.note(f"{table.name}: dropped {counted(dropped, 'row')} by label.")
        if weightless:
            messages.note(f"{table.name}: left out {counted(weightless, 'row')} of weight 0.")
        targets = {number: as_target(label) for number, label in labels.items() if label is not None and label != ""}
        taken = {example.id for row, example, _, _ in rows if row.number in targets}
        return (
            (row, replace(example, id=example.id or free_id(number, taken), target=targets[row.number], weight=weight))
            for row, example, number, weight in rows
            if row.number in targets
        )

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


def _names(columns: Columns) -> list[str]:
    return [name for names in columns.values() for name in (names if isinstance(names, list) else [names])]


def _weight(table: Table, row: Row, column: str | None) -> float:
    if column is None:
        return 1.0
    value = row.cells.get(column)
    typed = cell_text(value, table.place(row), column).strip()
    if _THOUSANDS_OR_DECIMALS.fullmatch(typed):
        raise CadconError(
            f'{table.place(row)}: the weight "{typed}" may be {typed.replace(",", "")} or {typed.replace(",", ".")}. '
            "Write it in one of those ways."
        )
    weight = value if type(value) in (int, float) else as_number(typed)
    if weight is None or not 0 <= weight < math.inf:
        raise CadconError(
            f'{table.place(row)}: the weight in "{column}" is "{shorten(typed)}". Give a number, 0 or more.'
        )
    return weight


def _example(table: Table, row: Row, columns: Columns, default_id: str = "") -> Example:
    place = table.place(row)

    def cell(setting: str) -> str:
        value = row.cells.get(columns[setting]) if setting in columns else None
        if isinstance(value, ComputedNumber) and setting.startswith("text"):
            return value.formula
        return cell_text(value, place, columns.get(setting, ""))

    return Example(
        cell("text"),
        id=cell("id").strip() or default_id,
        text_pair=cell("text_pair") or None,
        group=cell("group").strip() or None,
        place=place,
    )
