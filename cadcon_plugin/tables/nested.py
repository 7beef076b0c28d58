"""Nested fields as columns, named by a path such as `data.text` or `answers[0].label`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cadcon_plugin.tables.table import Row, Table

FOUND_WITHIN = 1000
_INDEX = re.compile(r"\[(-?\d+)\]")


def with_nested_columns(table: Table, paths: Mapping[str, str]) -> Table:
    """A new column for each name in `paths` whose path leads to a value in the first rows."""
    steps = {name: _steps(path, table.columns) for name, path in paths.items() if name not in table.columns}
    found = {
        name: own
        for name, own in steps.items()
        if len(own) > 1
        and own[0] in table.columns
        and any(_follow(row.cells, own) is not None for row in table.peek(FOUND_WITHIN))
    }

    def widened(row: Row) -> Row:
        return Row(row.number, {**row.cells, **{name: _follow(row.cells, own) for name, own in found.items()}})

    return replace(table, columns=[*table.columns, *found], rows=map(widened, table.rows)) if found else table


def _steps(path: str, columns: Iterable[str]) -> list[str]:
    """A column's own name may hold dots."""
    path = _INDEX.sub(r".\1", path)
    first = max((column for column in columns if path.startswith(f"{column}.")), key=len, default=None)
    return [path] if first is None else [first, *path[len(first) + 1 :].split(".")]


def _follow(value: Any, steps: list[str]) -> Any:
    """A name applies to each item of a list, and gives a list."""
    if not steps:
        return value
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, Mapping):
        return _follow(value.get(steps[0]), steps[1:])
    if not isinstance(value, list):
        return None
    if re.fullmatch(r"-?\d+", steps[0]):
        return _follow(value[int(steps[0])], steps[1:]) if -len(value) <= int(steps[0]) < len(value) else None
    each = [found for item in value if (found := _follow(item, steps)) is not None]
    items = [item for found in each for item in (found if isinstance(found, list) else [found])]
    return items[0] if len(items) == 1 else items or None


def nested_paths(value: Any, path: str = "") -> Iterator[str]:
    """The paths in a row that go below its columns, by way of the first item of each list."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from nested_paths(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value and isinstance(value[0], Mapping):
        yield from nested_paths(value[0], f"{path}.0")
    elif "." in path:
        yield path
