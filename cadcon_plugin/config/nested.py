"""Nested JSON values, such as configs and metrics."""

from collections.abc import Mapping
from typing import Any


def flatten(values: Mapping[str, Any] | list[Any], prefix: str = "") -> dict[str, Any]:
    """Nested values by their dotted paths."""
    flat: dict[str, Any] = {}
    for key, value in values.items() if isinstance(values, Mapping) else enumerate(values):
        nested = isinstance(value, Mapping | list) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat
