"""Values as the Jsonnet that a person would type."""

import json
import re
from collections.abc import Mapping
from typing import Any

_WIDTH = 120
_KEYWORDS = (
    "assert else error false for function if import importbin importstr in local null self super tailstrict then true"
)


def literal(value: Any) -> str:
    """A value as Jsonnet, on one line."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(key)}: {literal(item)}' for key, item in value.items())} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str) and value.isprintable() and not {"'", "\\"}.intersection(value):
        return f"'{value}'"
    return json.dumps(value).replace("e-0", "e-") if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) and key not in _KEYWORDS.split() else literal(key)


def entry(value: Any, key: str | None = None, indent: int = 2) -> str:
    """One line if it fits, and otherwise a line for each field."""
    start = " " * indent + ("" if key is None else f"{_key(key)}: ")
    if len(line := f"{start}{literal(value)},") <= _WIDTH or not isinstance(value, Mapping):
        return line
    fields = (entry(item, name, indent + 2) for name, item in value.items())
    return "\n".join([start + "{", *fields, " " * indent + "},"])
