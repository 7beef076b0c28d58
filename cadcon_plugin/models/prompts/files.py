"""OpenPrompt's template and verbalizer files."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.tables.documents import read_document

T = TypeVar("T")
LabelWords = Mapping[str, Sequence[str] | str] | Sequence[Sequence[str] | str]
"""The word or words of each label: by the label's name, or in the labels' order."""


def read_template(path: str, choice: int) -> str:
    """A file has one template a line."""
    return _choose(_lines(path), choice, path, "template").rstrip()


def read_label_words(path: str, choice: int) -> LabelWords:
    """A JSON file has one verbalizer or a list of them.

    Any other has a line of comma-separated words for each label, and an empty line between verbalizers.
    """
    lines = _lines(path)
    if Path(path).suffix.lower() not in (".json", ".jsonl"):
        rows = [_words(line, f"{path}, line {number}") for number, line in enumerate(lines, 1)]
        return _choose([list(group) for filled, group in groupby(rows, key=bool) if filled], choice, path, "verbalizer")
    try:
        content = json.loads("\n".join(lines))
    except json.JSONDecodeError as error:
        raise CadconError(f"{path}, line {error.lineno}: {error.msg}. The file must hold one JSON value.") from None
    try:
        words: LabelWords = TypeAdapter(LabelWords).validate_python(
            _choose(content if isinstance(content, list) else [content], choice, path, "verbalizer")
        )
    except ValidationError:
        raise CadconError(
            f'{path} does not hold label words. Write them like {{"negative": ["bad"], "positive": ["good"]}}.'
        ) from None
    return words


def _words(line: str, place: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip()], skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise CadconError(f"{place}: {error}. Check its quotes, or use a .json file.") from None
    words = [cell.strip() for cell in cells if cell.strip()]
    if any(re.search(r"\S[;\t]\s*\S", word) for word in words):
        raise CadconError(f"{place} has a semicolon or a tab between words. Separate them with commas.")
    return words


def _lines(path: str) -> list[str]:
    text = read_document(path)
    return re.split(r"\r\n?|\n", text.rstrip()) if text.strip() else []


def _choose(items: Sequence[T], choice: int, path: str, noun: str) -> T:
    if choice >= len(items):
        raise CadconError(f"{path} holds {counted(len(items), noun)}, and choice is {choice}. Choices count from 0.")
    return items[choice]
