"""Texts to predict for, whether they come as a list or as a table."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.example import Example, free_id
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.readers.base import warn_of_skipped
from cadcon_plugin.readers.pairs import require_pairs
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.tables.memory import Data, name_of, path_of

Settings = Mapping[str, Any] | None


def is_table(data: Any) -> bool:
    """Iterating over a frame or a dict gives the names of its columns, which must not be taken for texts."""
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    marks = ("collect_schema", "itertuples", "column_names")
    return isinstance(data, Mapping | os.PathLike) or any(hasattr(type(data), name) for name in marks)


def as_examples(texts: Iterable[Any]) -> list[Example]:
    """From a text, or from texts, pairs of texts and Examples."""
    items = [texts] if isinstance(texts, str) else list(texts)
    taken = {item.id for item in items if isinstance(item, Example)}
    return [_as_example(item, number, free_id(number, taken)) for number, item in enumerate(items, 1)]


def _as_example(item: Any, number: int, identifier: str) -> Example:
    if isinstance(item, Example) and isinstance(item.text, str) and isinstance(item.text_pair, str | None):
        return item if item.id else replace(item, id=identifier)
    item = item.tolist() if hasattr(item, "tolist") else item
    parts = [item] if isinstance(item, str) else item
    if not isinstance(parts, tuple | list) or len(parts) not in (1, 2) or not all(isinstance(p, str) for p in parts):
        shown = "NaN" if isinstance(item, float) and item != item else shorten(repr(item))
        raise CadconError(f"Item {number} is {shown}. Give a text, a pair of texts or an Example.")
    return Example(parts[0], id=identifier, text_pair=parts[1] if len(parts) == 2 else None)


def open_texts(data: Data, settings: Settings, trained_with: Mapping[str, Any]) -> AbstractContextManager[Any]:
    """The table, and each row with its text. A column that is called as in the training data comes first."""
    preferred = {key: name for key in ("text", "text_pair", "id") if isinstance(name := trained_with.get(key), str)}
    return TableReader.from_config(settings or {}, "options").text_rows(data, preferred)


def table_texts(data: Data, settings: Settings, trained_with: Mapping[str, Any]) -> list[Example]:
    """An example for every row, even one with no text."""
    with open_texts(data, settings, trained_with) as (table, rows):
        pairs = list(rows)
    warn_of_skipped(table.name, [row.number for row, example in pairs if not example.text.strip()], "an empty text")
    return [example for _, example in pairs]


def filled_texts(data: Data, settings: Settings, trained_with: Mapping[str, Any]) -> list[Example]:
    """The texts that are not empty, of a path, a table or a list."""
    is_file = path_of(data) is not None or is_table(data)
    texts = table_texts(data, settings, trained_with) if is_file else as_examples(data)
    require_pairs(texts, trained_with.get("text_pair"), name_of(data))
    return [each for each in texts if each.text.strip()]


def predict_filled(
    predict: Callable[[Sequence[Example]], list[Prediction]], examples: Sequence[Example]
) -> list[Prediction]:
    """An empty text keeps its place, with no label."""
    answers = iter(predict([example for example in examples if example.text.strip()]))
    return [next(answers) if each.text.strip() else Prediction(id=each.id, text=each.text) for each in examples]
