"""The lists and objects that programs print into the cells of a table."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# Other fractions make a range, such as [0.5, 1.5], which is one label.
_VALUE = rf"{_STRING}|[01]\.0*+(?!\d)|-?\d++(?![.\d])|True|False"
_ITEM = re.compile(rf"np\.\w++\(({_VALUE})\)|({_VALUE})")
_ITEMS = rf"\s*+(?:(?:np\.\w++\((?:{_VALUE})\)|{_VALUE})[\s,]*+)*+"
# A number in brackets, such as (1) or (1,200), is no tuple.
_LIST = re.compile(rf"\[{_ITEMS}\]|\{{(?!\s*\}}){_ITEMS}\}}|\((?![-\d.]++(?:,\d++)*+\)){_ITEMS}\)")
_CALL = re.compile(r"""(?:array|frozenset)\((.*[\]}])(?:,\s*dtype=[^,]*)?\)|c(\(".*\))""", re.DOTALL)
QUOTES = "'\"‘’“”"
_EMPTY = ("set()", "frozenset()", "character(0)")
_BARE_LIST = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}|\([^()]*\)")


def parsed(cell: Any) -> Any:
    """The list or object that JSON, Python, NumPy or R printed into a cell, or else the cell.

    Tuples, sets and arrays become lists.
    """
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if text in _EMPTY:
        return []
    if call := _CALL.fullmatch(text):
        text = call[1] or call[2]
    if text.startswith(("[", "{", "(")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if _LIST.fullmatch(text):
                return [_literal(wrapped or plain) for wrapped, plain in _ITEM.findall(text)]
            value = _literal(text)
            if isinstance(value, dict) or (isinstance(value, list) and float not in map(type, value)):
                return value
    return cell


def with_bare_lists(cells: Mapping[int, Any]) -> Mapping[int, Any]:
    """PostgreSQL prints `{a,b}`, and Java `[a, b]`. It takes a whole column to tell them from labels in brackets."""
    if not all(_BARE_LIST.fullmatch(cell.strip()) for cell in cells.values() if isinstance(cell, str) and cell.strip()):
        return cells
    texts = {number: cell.strip() for number, cell in cells.items() if isinstance(parsed(cell), str) and cell.strip()}
    if not any("," in text and any(map(str.isalpha, text)) for text in texts.values()):
        return cells
    lists = {number: _bare_items(text[1:-1]) for number, text in texts.items()}
    if any(item.startswith(tuple(QUOTES)) for items in lists.values() for item in items):
        return cells
    return {**cells, **lists}


def _bare_items(text: str) -> list[str]:
    items = next(csv.reader([" ".join(text.split())], skipinitialspace=True))
    return [item.strip() for item in items]


def _literal(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    # Python warns of a backslash that starts no escape.
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)
