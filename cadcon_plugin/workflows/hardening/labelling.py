"""Asking for answers in the terminal."""

import shutil
import string
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from cadcon_plugin.console.errors import CadconError, counted, one_line, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import Tags
from cadcon_plugin.workflows.hardening.answer_cells import AnswerCells
from cadcon_plugin.workflows.hardening.answers import TO_LABEL, read_answers_file
from cadcon_plugin.workflows.hardening.asking import Sheet, editing

_SKIP, _UNDO, _QUIT, _ENTER = "s ", "u\x7f\b", "q\x03\x04", "\r\n"
_KEYS = [key for key in "1234567890" + string.ascii_letters if key not in "suq"]
_SHOWN_CHARACTERS = 3000


def ask_for_labels(folder: Path, keys: Iterator[str], show: Callable[[str], None]) -> tuple[int, int]:
    """How many rows of to_label.csv have a label in the end, and how many there are. Each answer is saved at once."""
    path, record = folder / TO_LABEL, read_answers_file(folder)
    if not (record["labels"] and path.exists()):
        raise CadconError(f"{folder} has no texts to label. Run: cadcon harden FILE -s {folder} --target NEW_TEXTS")
    choices = _choices(record["labels"])
    tags = AnswerCells(Tags(record["labels"])) if record.get("multi_label") else None
    menu = "   ".join(f"[{key}] {one_line(record['names'].get(label, label))}" for key, label in choices.items())
    texts = [row.text for row in Sheet(path).rows if row.text and not row.label]
    given: list[str] = []
    while texts:
        if len(given) < len(texts):
            text = texts[len(given)]
            lines = (shorten(one_line(part), _SHOWN_CHARACTERS) for part in (text.text, text.text_pair) if part)
            parts = (textwrap.fill(line, min(100, shutil.get_terminal_size().columns)) for line in lines)
            show("\n".join([f"\nText {len(given) + 1} of {len(texts)}\n", *parts, f"\n{menu}"]))
            how = "A key adds or removes a tag.   [Enter] done, also with no tag   " if tags else ""
            show(f"{how}[s] skip   [u] undo   [q] quit")
        else:
            show("\nThat was the last text. [u] undo   [q] quit")
        if tags and len(given) < len(texts):
            key, answer = _next_tags(keys, choices, tags, show)
        else:
            key = _next_choice(keys, choices if len(given) < len(texts) else {}, show)
            answer = choices.get(key, "")
        if key in _QUIT:
            break
        if key not in _UNDO:
            given.append(answer)
            _save(path, texts[len(given) - 1], "", given[-1])
            show(f"-> {one_line(given[-1]) or 'skipped'}")
        elif given:
            _save(path, texts[len(given) - 1], given.pop(), "")
    rows = Sheet(path).rows
    return sum(bool(row.label) for row in rows), len(rows)


def _choices(labels: list[str]) -> dict[str, str]:
    """A label that is one digit is its own key. Past the keyboard's keys, each has a number."""
    if all(label in _KEYS[:10] for label in labels):
        return {label: label for label in labels}
    numbers = [f"{number:0{len(str(len(labels)))}}" for number in range(1, len(labels) + 1)]
    return dict(zip(_KEYS if len(labels) <= len(_KEYS) else numbers, labels, strict=False))


def _next_tags(
    keys: Iterator[str], choices: dict[str, str], cells: AnswerCells, show: Callable[[str], None]
) -> tuple[str, str]:
    """The key that ended the text, and its answer. Undo first takes back the tags that were chosen for this one."""
    chosen: set[str] = set()
    while (key := _next_choice(keys, choices, show, _ENTER)) in choices or (chosen and key in _UNDO):
        chosen = chosen ^ {choices[key]} if key in choices else set()
        show(f"   {one_line(', '.join(sorted(chosen))) or 'no tag'}")
    return key, cells.write(chosen) if key in _ENTER else ""


def _next_choice(keys: Iterator[str], choices: dict[str, str], show: Callable[[str], None], also: str = "") -> str:
    typed, width = "", max(map(len, choices), default=1)
    for key in keys:
        if key in _UNDO + _QUIT + also or (key in _SKIP and choices):
            return key
        if key in _ENTER:
            if not choices:
                break
        elif (typed := typed + key) in choices:
            return typed
        elif len(typed) >= width:
            show(f'"{one_line(typed)}" is none of those keys.')
            typed = ""
    return _QUIT[0]


def _save(path: Path, text: Example, old: str, new: str) -> None:
    """The file is read again each time, since harden or the user may have added to it."""
    with editing(path) as sheet:
        rows = [number for number, row in enumerate(sheet.rows) if row.text == text and row.label == old]
        if not rows:
            raise CadconError(f"{path} was changed meanwhile, in the row of this text. Run the command again.")
        sheet.answer(rows[0], new)


def describe_progress(folder: Path, answered: int, rows: int) -> str:
    return (
        f"{answered:,} of {counted(rows, 'text')} in {folder / TO_LABEL} have a label. To learn from them, run your "
        f"harden command again with --answers {folder / TO_LABEL}"
    )
