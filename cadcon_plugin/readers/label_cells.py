"""What a cell of the label column says: no label, one, or several."""

from collections.abc import Collection, Iterable
from typing import Any

from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.labels import as_number, label_key
from cadcon_plugin.readers.printed_lists import parsed
from cadcon_plugin.tables.features import ClassName
from cadcon_plugin.tables.table import Formula, cell_text

SEPARATORS = "#|;,/+"
# The others also occur in a single label, as in "Yes, often" beside "Yes".
_SELDOM_IN_A_LABEL = "#|;"
_ALWAYS_MISSING = {"#n/a", "<na>", "\\n"}
MAYBE_MISSING = {"na", "n/a", "nan", "null"}
_MISSING_AMONG_NUMBERS = MAYBE_MISSING | {"none", "nil", "?", "-", "."}


def tags_of(cell: Any, place: str, column: str, exact: bool = False) -> list[str]:
    """The labels in a cell, each once. Unless `exact`, a list that was saved as text is a list."""
    if isinstance(cell, Formula):
        raise unsaved_formula(cell, place, column)
    cell = cell if exact else parsed(cell)
    if isinstance(cell, dict) and "choices" in cell:
        cell = cell["choices"]
    elif isinstance(cell, dict) and all(value in (0, 1, None) for value in cell.values()):
        cell = [name for name, value in cell.items() if value]
    items = cell if isinstance(cell, list) else [cell]
    if any(isinstance(item, list | dict) for item in items):
        raise CadconError(
            f'{place}: "{column}" is {shorten(repr(cell))}, not a label. Name a field inside it by its path, '
            f"as {column}.NAME or {column}.0.NAME."
        )
    texts = [item if isinstance(item, ClassName) else cell_text(item, place, column) for item in items]
    return list(dict.fromkeys(text for text in texts if text.strip()))


def is_list(cell: Any) -> bool:
    """A list with no tag in it says that none fits, where a blank cell says nothing."""
    return isinstance(parsed(cell), list | dict)


def unsaved_formula(formula: str, place: str, column: str) -> CadconError:
    return CadconError(
        f'{place}: "{column}" holds the formula {shorten(formula)}, and the file has no value saved for it. '
        "Open the file in a spreadsheet program, see that the cell shows a label, and save it."
    )


def split_tags(label: str, separator: str) -> list[str]:
    parts = [part.strip() for part in label.split(separator)]
    return parts if all(parts) else [label]


def joined_labels(labels: Iterable[str], known: Collection[str]) -> dict[str, list[str]]:
    """The labels such as `billing#delivery` whose parts are labels too, with their parts. `known` are label keys."""
    own = [label for label in labels if label_key(label) not in known]
    alone = {*known, *map(label_key, own)}
    joined = {}
    for label in own:
        for separator in SEPARATORS:
            parts = split_tags(label, separator)
            enough = any if separator in _SELDOM_IN_A_LABEL else all
            if len(parts) > 1 and enough(label_key(part) in alone for part in parts):
                joined[label] = parts
    return joined


def missing_marks(labels: Iterable[str], known: Collection[str]) -> set[str]:
    """The labels that stand for none: `NA` does among numbers or truth values, and not among `EU` and `APAC`."""
    keys = {label: label_key(label) for label in labels}
    others = set(keys.values()) - _ALWAYS_MISSING - _MISSING_AMONG_NUMBERS
    numeric = others and all(key in ("true", "false") or as_number(key) is not None for key in others)
    marks = _ALWAYS_MISSING | _MISSING_AMONG_NUMBERS if numeric else _ALWAYS_MISSING
    return {label for label, key in keys.items() if key in marks and key not in known}
