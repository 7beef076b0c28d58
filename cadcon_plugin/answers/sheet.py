"""to_label.csv: reading what people typed in it, and bringing it up to date with the log."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from cadcon_plugin.answers.changes import AnswerFile, FileRow, record_version
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.log import TO_LABEL, AnswerLog
from cadcon_plugin.answers.matching import TextFinder
from cadcon_plugin.answers.scheme import SKIPPED, Answer
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.label_cells import unsaved_formula
from cadcon_plugin.readers.opening import open_path
from cadcon_plugin.tables.columns import find_column
from cadcon_plugin.tables.editing import DelimitedFile
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.table import Formula, Row, Table, cell_text, is_blank

COLUMNS = ("id", "text", "text_pair", "label")
NEW_LABEL, INSIST = "new:", "!"
_HEADER = b"id,text,label\n"
_OTHER_FORMATS = (b"PK\x03\x04", b"PAR1", b'{"', b"[{", b"[\n", b"\xff\xfe\0\0")


class SheetRow(NamedTuple):
    number: int
    text: Example | None
    """None where neither its text nor its id tells which is meant."""
    typed: str
    answer: Answer | None
    is_marked: bool
    """Whether its cell adds a label or insists, and so is to be written again plainly."""
    has_notes: bool


def row_text(table: Table, row: Row, columns: dict[str, str | None]) -> Example:
    """The id and the texts of a row, as they were saved."""
    place = table.place(row)
    cells = {key: cell_text(row.cells.get(columns[key] or ""), place, key) for key in COLUMNS[:3]}
    return Example(cells["text"], id=cells["id"].strip(), text_pair=cells["text_pair"] or None, place=place)


def typed_in(cell: Any, place: str) -> str:
    if isinstance(cell, Formula):
        raise unsaved_formula(cell, place, "label")
    if isinstance(cell, list):
        return json.dumps([cell_text(tag, place, "label") for tag in cell], ensure_ascii=False)
    return cell_text(cell, place, "label").strip()


def lost_text(place: str) -> CadconError:
    return CadconError(f"{place} has a label, but neither its text nor its id tells whose. Restore the text.")


def require_columns(table: Table, columns: dict[str, str | None]) -> None:
    if not columns["label"] or not (columns["text"] or columns["id"]):
        raise CadconError(
            f'{table.name} needs a column "label", and a column "text" or "id". Its columns: '
            f"{listing(table.columns, 30)}. Rename them."
        )


class Sheet:
    """The sheet as it is now. A label that a cell adds with "new:" is added to the log on reading."""

    def __init__(self, log: AnswerLog) -> None:
        self._log = log
        self.path = log.folder / TO_LABEL
        self.rows: list[SheetRow] = []
        self._content = self.path.read_bytes() if self.path.exists() else _HEADER
        self._header = ["id", "text", "label"]
        self._columns: dict[str, str | None] = {name: name for name in self._header} | {"text_pair": None}
        if self.path.exists():
            self._read()

    def _read(self) -> None:
        if self._content.startswith(_OTHER_FORMATS):
            raise CadconError(f"{self.path} is not CSV. Save it as CSV in UTF-8, or move it and pass it as answers.")
        with open_path(self.path, Layout(), COLUMNS) as table:
            self._header = list(table.columns)
            self._columns = {name: find_column(table, name, None) for name in COLUMNS}
            require_columns(table, self._columns)
            rows = list(table.rows)
        cells = [typed_in(row.cells.get(self._columns["label"] or ""), table.place(row)) for row in rows]
        for typed in cells:
            if name := self._new_label(typed):
                self._log.set_scheme(self._log.history.scheme.with_label(name))
        finder = TextFinder(self._log.history)
        for row, typed in zip(rows, cells, strict=True):
            text = finder.find(row_text(table, row, self._columns), in_sheet=True)
            if text is None and typed:
                raise lost_text(table.place(row))
            plain = self._unmarked(typed)
            answer = self._answer(text, plain, table.place(row)) if text and plain else None
            notes = [cell for name, cell in row.cells.items() if name not in self._columns.values()]
            self.rows.append(SheetRow(row.number, text, typed, answer, plain != typed, not all(map(is_blank, notes))))

    def _new_label(self, typed: str) -> str:
        is_new = typed.casefold().startswith(NEW_LABEL) and self._log.history.scheme.understood(typed) is None
        return typed[len(NEW_LABEL) :].strip() if is_new else ""

    def _unmarked(self, typed: str) -> str:
        if typed.endswith(INSIST) and self._log.history.scheme.understood(typed) is None:
            return typed.removesuffix(INSIST).strip()
        return self._new_label(typed) or typed

    def _answer(self, text: Example, typed: str, place: str) -> Answer:
        """An answer of the log may have a label that the training data has lost since."""
        history = self._log.history
        stored = history.answer_of(text_key(text))
        is_stored = stored is not None and typed == history.scheme.write(stored)
        return stored if stored is not None and is_stored else history.scheme.read(typed, place)

    def as_files(self) -> list[AnswerFile]:
        """Itself, or nothing if there is no sheet."""
        rows = [FileRow(row.text, row.answer, f"{self.path}, row {row.number}") for row in self.rows if row.text]
        insisted = [text_key(row.text) for row in self.rows if row.text and row.is_marked and row.typed[-1] == INSIST]
        return [AnswerFile.of(TO_LABEL, TO_LABEL, rows, self._log.history.scheme, insisted)] if rows else []

    def update(self) -> None:
        """Show the log's answers and open questions, and change nothing else. Its changes must have been taken."""
        history = self._log.history
        cells: dict[str, Answer | None] = {}
        typed: dict[int, str | None] = {}
        for row in self.rows:
            if row.text is not None:
                answer, typed[row.number] = self._wanted(history, row, text_key(row.text))
                if typed[row.number] is not None:
                    cells[text_key(row.text)] = answer
        missing = list(self._missing(history, cells))
        edited = {row.number: typed[row.number] for row in self.rows if typed.get(row.number, row.typed) != row.typed}
        if edited or missing:
            self._write(edited, missing)
            record_version(self._log, TO_LABEL, cells | {text_key(text): answer for text, answer in missing})

    def _wanted(self, history: History, row: SheetRow, key: str) -> tuple[Answer | None, str | None]:
        """A row's answer and its cell. With None for the cell, the row is to go."""
        scheme = history.scheme
        if (answer := history.answer_of(key)) is not None:
            is_current = row.answer == answer and not row.is_marked and not scheme.has_former_name(row.typed)
            return answer, row.typed if is_current else scheme.write(answer)
        if row.answer == SKIPPED and (history.replies.get(key)):
            return SKIPPED, scheme.skip_word if row.is_marked else row.typed
        is_asked = any(key in questions for questions in history.questions.values())
        if not is_asked or (key in history.questions[history.batch_id] and key not in history.in_training):
            return None, ""
        # A question of another batch is no longer open, but the user's notes on it are not ours to delete.
        return (SKIPPED, scheme.skip_word) if row.has_notes else (None, None)

    def _missing(self, history: History, cells: dict[str, Answer | None]) -> Iterator[tuple[Example, Answer | None]]:
        still_open = set(map(text_key, history.open_questions()))
        for key, question in history.questions[history.batch_id].items():
            if key not in cells and ((answer := history.answer_of(key)) is not None or key in still_open):
                yield question.text, answer

    def _write(self, edited: dict[int, str | None], missing: list[tuple[Example, Answer | None]]) -> None:
        file = DelimitedFile(self._content, COLUMNS)
        label = self._header.index(self._columns["label"] or "")
        for number, typed in edited.items():
            if typed is None:
                file.remove(number)
            else:
                file.set(number, label, typed)
        for name in ("text", "text_pair"):
            if not self._columns[name] and any(getattr(text, name) for text, _ in missing):
                self._columns[name] = name
                file.add_column(name, label)
                self._header.insert(label, name)
                label += 1
        for text, answer in missing:
            values = {"id": text.id, "text": text.text, "text_pair": text.text_pair or ""}
            values["label"] = "" if answer is None else self._log.history.scheme.write(answer)
            file.append({self._header.index(column): values[key] for key, column in self._columns.items() if column})
        file.save(self.path)
