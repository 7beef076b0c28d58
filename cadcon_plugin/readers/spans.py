"""The `spans` and `semeval_spans` readers."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.example import Example, Span, free_id
from cadcon_plugin.readers.base import DatasetReader, warn_of_skipped
from cadcon_plugin.readers.opening import open_path
from cadcon_plugin.tables.columns import find_column, require_column
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import Row, Table, cell_text, is_blank

TASK_NAMES = ("antecedent", "consequent")
TASK_OFFSETS = tuple(f"{name}_{side}id" for name in TASK_NAMES for side in ("start", "end"))

Spans = dict[str, Span | None]
_WHOLE_NUMBER = re.compile(r"\s*(-?[0-9]{1,12})(?:\.0*)?\s*")
_FORM = 'Write it as {"NAME": {"start": 0, "end": 5}}, with null for a span that is absent.'


@DatasetReader.register("spans")
class SpanReader(DatasetReader):
    """A text a row with at most one span of each name, in JSON Lines as `cadcon predict` writes them.

    A row is {"text": ..., "spans": {NAME: {"start", "end"} or null}}, or has a list of {"label", "start", "end"}.
    Offsets count characters and the end is exclusive. A span's own "text", if given, must match its offsets. The
    other settings are those of the reader "table".
    """

    form: Literal["json", "task", "either"] = "json"
    reads_memory = True

    def __init__(
        self,
        text: str | None = None,
        id: str | None = None,
        group: str | None = None,
        columns: Sequence[str] | None = None,
        delimiter: str | None = None,
        quoting: bool = True,
        encoding: str | None = None,
        sheet: str | None = None,
        encoding_errors: Literal["strict", "replace"] = "strict",
    ) -> None:
        self.named = {"text": text, "id": id, "group": group}
        self.layout = Layout(columns, delimiter, quoting, encoding, sheet, encoding_errors)

    def for_evaluation(self, labels: Sequence[str] = ()) -> "SpanReader":
        """A model learns the same from both forms, so either may score it."""
        reader = copy(self)
        reader.form = "either"
        return reader

    def read(self, path: Data, texts: Mapping[str, str] | None = None) -> list[Example]:
        """`texts` gives the text of each id, for a file that has only ids and offsets."""
        examples, empty = [], []
        with self._open(path) as table:
            columns, parse, rows = self._columns(table, texts is None), self._parser(table), list(table.rows)
            taken = {_cell(row, columns["id"], table.place(row)).strip() for row in rows}
            for number, row in enumerate(rows, 1):
                place = table.place(row)
                text, identifier, group = (_cell(row, column, place) for column in columns.values())
                identifier = identifier.strip() or free_id(number, taken)
                if texts is not None and not columns["text"]:
                    if identifier not in texts:
                        raise CadconError(f'{place}: no gold text has the id "{shorten(identifier)}". Check the files.')
                    text = texts[identifier]
                if not text.strip():
                    empty.append(row.number)
                    continue
                spans = parse(row, text, place)
                examples.append(Example(text, id=identifier, spans=spans, group=group.strip() or None, place=place))
            warn_of_skipped(table.name, empty, "an empty text")
        absent: Spans = {name: None for example in examples for name in example.spans or {}}
        return [replace(example, spans={**absent, **(example.spans or {})}) for example in examples]

    def used_columns(self, data: Data) -> Table:
        with self._open(data) as table:
            of_spans = (find_column(table, name, None) for name in ("spans", *TASK_OFFSETS, *TASK_NAMES))
            used = list(filter(None, [*self._columns(table, True).values(), *of_spans]))
            rows = [Row(row.number, {column: row.cells.get(column) for column in used}) for row in table.rows]
        return Table(table.name, used, iter(rows))

    def _open(self, data: Data) -> AbstractContextManager[Table]:
        return open_path(data, self.layout, [*filter(None, self.named.values()), "spans", *TASK_OFFSETS])

    def _columns(self, table: Table, needs_text: bool) -> dict[str, str | None]:
        return {
            "text": find_column(table, "text", self.named["text"], required=needs_text),
            "id": find_column(table, "id", self.named["id"]),
            "group": self.named["group"] and find_column(table, "group", self.named["group"]),
        }

    def _parser(self, table: Table) -> Callable[[Row, str, str], Spans]:
        has_offsets = any(find_column(table, column, None) for column in TASK_OFFSETS)
        if self.form == "task" or (self.form == "either" and has_offsets):
            offsets = {column: require_column(table, column, column) for column in TASK_OFFSETS}
            return partial(_task_spans, offsets | {name: find_column(table, name, None) for name in TASK_NAMES})
        if has_offsets and not find_column(table, "spans", None):
            raise CadconError(f'{table.name} has the columns of SemEval-2020 Task 5. Use the reader "semeval_spans".')
        return partial(_json_spans, require_column(table, "spans", "spans"))


@DatasetReader.register("semeval_spans")
class SemevalSpanReader(SpanReader):
    """The CSV files of SemEval-2020 Task 5's second subtask, whose ends are inclusive and where -1, -1 is no span.

    The columns `antecedent` and `consequent`, if present, must match their offsets.
    """

    form = "task"


def _cell(row: Row, column: str | None, place: str) -> str:
    return cell_text(row.cells.get(column), place, column) if column else ""


def _task_spans(columns: Mapping[str, str | None], row: Row, text: str, place: str) -> Spans:
    spans: Spans = {}
    for name in TASK_NAMES:
        start, last = (
            _offset(_cell(row, columns[column], place), column, place)
            for column in (f"{name}_startid", f"{name}_endid")
        )
        quoted = _cell(row, columns[name], place)
        quoted = "" if quoted.strip() in ("", "{}") else quoted
        if (start, last) != (-1, -1):
            spans[name] = _checked(text, start, last, quoted if columns[name] else None, f"{place}: {name}", True)
        elif quoted:
            raise CadconError(f'{place}: {name} is "{shorten(quoted)}", but its offsets are -1, -1. Correct one.')
        else:
            spans[name] = None
    return spans


def _json_spans(column: str, row: Row, text: str, place: str) -> Spans:
    value = row.cells.get(column)
    if is_blank(value):
        raise CadconError(f'{place}: "{column}" is missing. For a text with no span, write {{}}.')
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise CadconError(f'{place}: "{column}" is not JSON. {_FORM}') from None
    if isinstance(value, dict):
        items = list(value.items())
    elif isinstance(value, list) and all(isinstance(item, dict) and "label" in item for item in value):
        items = [(cell_text(item["label"], place, "label"), item) for item in value]
    else:
        raise CadconError(f'{place}: "{column}" is {shorten(repr(value))}. {_FORM}')
    spans: Spans = {}
    for name, item in items:
        if not name.strip():
            raise CadconError(f"{place}: a span has no name. {_FORM}")
        if name in spans:
            raise CadconError(f'{place}: two spans are named "{name}", and a text may have one. Split the text.')
        if item is None:
            spans[name] = None
        elif isinstance(item, dict):
            start, end = (_offset(item.get(side), f"{name}.{side}", place) for side in ("start", "end"))
            quoted = None if item.get("text") is None else cell_text(item["text"], place, f"{name}.text")
            spans[name] = _checked(text, start, end, quoted, f"{place}: {name}", False)
        else:
            raise CadconError(f"{place}: {name} is {shorten(repr(item))}. {_FORM}")
    return spans


def _offset(value: Any, name: str, place: str) -> int:
    if number := _WHOLE_NUMBER.fullmatch(str(value)):
        return int(number[1])
    raise CadconError(
        f"{place}: {name} is {'empty' if is_blank(value) else shorten(repr(value))}. Give a whole number."
    )


def _checked(text: str, start: int, given_end: int, quoted: str | None, what: str, inclusive: bool) -> Span:
    end = given_end + inclusive
    rule = f"Offsets count characters from 0, and the end is {'inclusive' if inclusive else 'exclusive'}."
    if quoted and quoted in text and text[start:end] != quoted:
        found = min((match.start() for match in re.finditer(re.escape(quoted), text)), key=lambda at: abs(at - start))
        rule += f" Did you mean {found}, {found + len(quoted) - inclusive}?"
    if not 0 <= start < end <= len(text) or not text[start:end].strip():
        raise CadconError(
            f"{what} has the offsets {start}, {given_end}, which mark no words within its text of {len(text):,} "
            f"characters. {rule}"
        )
    if quoted is not None and _plain(text[start:end]) not in (_plain(quoted), _plain(quoted).strip()):
        raise CadconError(
            f'{what} is "{shorten(quoted)}", but its offsets {start}, {given_end} mark "{shorten(text[start:end])}". '
            f"{rule}"
        )
    return Span(start, end)


def _plain(text: str) -> str:
    """Two spellings that differ only in the kind of space look the same, and mark the same words."""
    return re.sub(r"\s", " ", text)
