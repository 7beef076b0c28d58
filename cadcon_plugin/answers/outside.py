"""Answers from outside the folder: files and frames in any form that the training reader takes."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from cadcon_plugin.answers.changes import AnswerFile, FileRow
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.matching import TextFinder
from cadcon_plugin.answers.scheme import SKIPPED, Answer, Scheme
from cadcon_plugin.answers.sheet import COLUMNS, lost_text, require_columns, row_text, typed_in
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.readers.base import knowing_labels, warn_of_skipped
from cadcon_plugin.readers.label_cells import missing_marks, tags_of
from cadcon_plugin.readers.matching import LABEL_SETTINGS, settings_by_content
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.readers.target import holds_predictions
from cadcon_plugin.tables.columns import column_key, find_column
from cadcon_plugin.tables.memory import Data, name_of, path_of
from cadcon_plugin.tables.table import Row, Table

Columns = dict[str, str | None]


def read_answer_file(data: Data, settings: Mapping[str, Any], history: History) -> AnswerFile:
    """`settings` are those of the training reader. A row may give the id of a known text in place of the text."""
    scheme, finder = history.scheme, TextFinder(history)
    rows, rejected = [], []
    with _opened(data, settings, scheme) as (reader, table, columns):
        for row in table.rows:
            place = table.place(row)
            try:
                answer = _answer(reader, table, row, columns, scheme)
            except _Rejected:
                answer = None
                rejected.append(row.number)
            if text := finder.find(row_text(table, row, columns)):
                rows.append(FileRow(text, answer, place))
            elif answer is not None:
                raise lost_text(place)
    warn_of_skipped(table.name, rejected, "a rejected label, which does not say what the right one is")
    if all(row.answer is None for row in rows):
        messages.warn(f'{table.name} has no answer in its column "{columns["label"]}".')
    path = path_of(data)
    who = os.path.abspath(path) if path and os.path.exists(path) else name_of(data)
    return AnswerFile.of(who, who, rows, scheme)


class _Rejected(Exception):
    """Prodigy's "not X", among more than two labels."""


@contextmanager
def _opened(data: Data, settings: Mapping[str, Any], scheme: Scheme) -> Iterator[tuple[TableReader, Table, Columns]]:
    """The columns are those with the training file's names or with usual ones, or else are found by what they hold."""
    own = {key: settings[key] for key in LABEL_SETTINGS if key in settings}
    with messages.muted(), _reader(own, scheme).open(data) as table:
        if holds_predictions(table):
            raise CadconError(
                f"{table.name} was written by `cadcon predict`, and a model's predictions are no answers. If people "
                "have checked every label in it, delete its columns of probabilities."
            )
        present = set(map(column_key, table.columns))
        own |= {key: name for key in COLUMNS if (name := settings.get(key)) and column_key(name) in present}
        columns = {key: find_column(table, key, own.get(key)) for key in COLUMNS}
    try:
        require_columns(table, columns)
    except CadconError as missing:
        try:
            own = settings_by_content(data, settings, scheme.labels)
        except CadconError:
            raise missing from None
    reader = _reader(own, scheme)
    with reader.open(data) as table:
        yield reader, table, {key: find_column(table, key, own.get(key)) for key in COLUMNS}


def _reader(settings: Mapping[str, Any], scheme: Scheme) -> TableReader:
    reader = knowing_labels(TableReader.from_config(settings, "options"), scheme.labels)
    reader.partly_labelled = True
    return reader


def _answer(reader: TableReader, table: Table, row: Row, columns: Columns, scheme: Scheme) -> Answer | None:
    """A cell is read as one of the sheet, and if that fails by the training reader's rules."""
    place, column = table.place(row), columns["label"] or ""
    cell = row.cells.get(column) if table.agreed is None else table.agreed.get(row.number)
    words = tags_of(cell, place, column)
    if isinstance(cell, list | dict):
        cell = words if scheme.takes_tags or len(words) > 1 else next(iter(words), None)
    if not (typed := typed_in(cell, place)):
        return None
    if (answer := scheme.understood(typed)) is not None:
        return answer
    if missing_marks([typed, *scheme.labels], set(map(label_key, scheme.labels))):
        return None
    if table.agreed is not None and (rejected := scheme.understood(typed.removeprefix("not "))) is not None:
        if len(scheme.labels) != 2 or scheme.takes_tags:
            raise _Rejected
        return frozenset(scheme.labels) - rejected
    try:
        with messages.muted():
            ruled = reader.rules.label_rows({row.number: cell}, table.name, column, scheme.labels, True)
    except CadconError:
        return scheme.read(typed, place)
    label = ruled.get(row.number, "")
    if label is None:
        return SKIPPED
    if label == "":
        return None
    return scheme.read(label if isinstance(label, str) else scheme.write(label), place)
