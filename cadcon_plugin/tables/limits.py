"""The most that a table may hold. Each limit is checked before the memory is spent."""

from collections.abc import Iterable
from typing import Any

from cadcon_plugin.console.errors import CadconError

MAX_CELL_CHARACTERS = 2_000_000
MAX_LINE_CHARACTERS = 10 * MAX_CELL_CHARACTERS
MAX_COLUMNS = 10_000
MAX_DEPTH = 100
MAX_WHOLE_BYTES = 500_000_000
"""For the formats that are not read row by row."""
MAX_EXPANSION = 100
ANY_EXPANSION_BYTES = 64_000_000


def cell_too_long(place: str) -> CadconError:
    return CadconError(
        f"{place}: a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
        "Look for a quote that is never closed, or shorten the text."
    )


def too_deep(place: str) -> CadconError:
    return CadconError(f"{place} cannot be read: it is nested over the limit of {MAX_DEPTH} levels deep. Flatten it.")


def check_depth(value: Any, place: str) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        inside = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [item for items in inside for item in items]):
            return
    raise too_deep(place)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise CadconError(
            f"{name} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Save only those that are needed."
        )


def check_whole_size(name: str, size: int) -> None:
    if size > MAX_WHOLE_BYTES:
        raise CadconError(
            f"{name} holds over {MAX_WHOLE_BYTES // 10**6} MB, the limit for a format that is read whole. "
            "Save it as JSON Lines or CSV."
        )


def check_expansion(name: str, packed: int, part_sizes: Iterable[int]) -> None:
    """Stops at the first part that passes the limit."""
    unpacked = 0
    for size in part_sizes:
        unpacked += size
        if unpacked > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * packed):
            raise CadconError(
                f"{name} unpacks to over {ANY_EXPANSION_BYTES // 10**6} MB and over the limit of {MAX_EXPANSION} times "
                "its size. If that is meant, save it uncompressed, as JSON Lines or CSV."
            )
