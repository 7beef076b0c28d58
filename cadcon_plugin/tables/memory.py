"""Tables that are Python objects. Their libraries are known by their methods, so none is imported."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cadcon_plugin.console.errors import CadconError, listing, shorten
from cadcon_plugin.tables.features import with_class_names
from cadcon_plugin.tables.json_rows import table_from_objects
from cadcon_plugin.tables.limits import MAX_DEPTH, too_deep
from cadcon_plugin.tables.table import Row, Table

Data = Any
"""A path, a pandas or Polars frame, an Arrow table, a Hugging Face `Dataset`, a list of dicts or a dict of columns."""

_KINDS = "Give a path, a data frame, a Dataset, a list of dicts or a dict of columns."


class Named(NamedTuple):
    """Data in memory, and what messages call it."""

    data: Data
    name: str


def path_of(data: Data) -> str | None:
    """None for data in memory."""
    if isinstance(data, Named):
        return path_of(data.data)
    return os.fspath(data) if isinstance(data, str | os.PathLike) else None


def name_of(data: Data) -> str:
    path = path_of(data)
    return path if path is not None else data.name if isinstance(data, Named) else "the data"


def table_in_memory(data: Data, columns: Sequence[str] | None = None, plain_text: bool = False) -> Table:
    """Rows count from 1. `columns` names the items of tuples. With `plain_text`, a row may be a bare text."""
    name = name_of(data)
    data = data.data if isinstance(data, Named) else data
    if hasattr(data, "collect_schema") and not hasattr(data, "iter_rows"):
        data = data.collect()
    if hasattr(data, "itertuples"):
        frame = data.reset_index() if set(data.index.names).isdisjoint([None, *data.columns]) else data
        table = _from_tuples(name, frame.columns, frame.itertuples(index=False, name=None))
        return replace(table, from_index=table.columns[: len(frame.columns) - len(data.columns)])
    if hasattr(data, "iter_rows"):
        return _from_tuples(name, data.columns, data.iter_rows())
    if isinstance(data, Mapping):
        return _from_columns(name, data)
    if hasattr(data, "with_format"):
        rows = table_from_objects(name, enumerate(map(_plain, data.with_format(None)), 1), 1)
        return with_class_names(rows, data.features.to_dict() if data.features else {})
    items = data.to_pylist() if hasattr(data, "to_pylist") else data
    # Labelled data may be read twice, and the second time a generator would be empty.
    if not isinstance(items, Iterable) or isinstance(items, bytes) or (isinstance(items, Iterator) and not plain_text):
        raise CadconError(f"{name} is of the type {type(data).__name__}, which is no table. {_KINDS}")
    records = [_record(item, f"{name}, row {number}", columns, plain_text) for number, item in enumerate(items, 1)]
    return table_from_objects(name, enumerate(records, 1), len(records))


def _record(item: Any, place: str, columns: Sequence[str] | None, plain_text: bool) -> dict[str, Any]:
    item = _plain(item._asdict() if hasattr(item, "_asdict") else item)
    if isinstance(item, dict):
        return item
    if columns and isinstance(item, list) and len(item) == len(columns):
        return dict(zip(columns, item, strict=True))
    if plain_text and (item is None or isinstance(item, str)):
        return {"text": item}
    raise CadconError(f"{place}: {shorten(repr(item))} does not name its columns. {_KINDS}")


def _from_columns(name: str, data: Mapping[Any, Any]) -> Table:
    if any(hasattr(column, "with_format") for column in data.values()):
        raise CadconError(f'{name} holds the splits {listing(data)}. Give one, as data["{next(iter(data))}"].')
    for key, column in data.items():
        if isinstance(column, str | Mapping) or not hasattr(column, "__len__"):
            raise CadconError(f'{name}: "{key}" is {shorten(repr(column))}, not a list with a value for each row.')
    if len({len(column) for column in data.values()}) > 1:
        lengths = listing((f'"{key}" has {len(column):,}' for key, column in data.items()), 10)
        raise CadconError(f"{name}: the columns differ in length: {lengths}. Give each a value for each row.")
    return _from_tuples(name, data, zip(*data.values(), strict=True))


def _from_tuples(name: str, columns: Iterable[Any], tuples: Iterable[Sequence[Any]]) -> Table:
    header = [str(column) for column in columns]
    rows = (Row(number, dict(zip(header, map(_plain, cells), strict=True))) for number, cells in enumerate(tuples, 1))
    return Table(name, header, rows)


def _plain(value: Any, depth: int = 0) -> Any:
    """Python's own value for one of NumPy, pandas or Arrow, and None for each of their marks of a missing one."""
    if type(value) in (str, int, bool):
        return value
    if depth > MAX_DEPTH:
        raise too_deep("A cell")
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "as_py"):
        value = value.as_py()
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item, depth + 1) for item in value]
    missing = type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    return None if missing else value
