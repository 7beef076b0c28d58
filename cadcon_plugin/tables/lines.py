"""Files with a text on each line: fastText's, and those whose labels are on the same lines of another file."""

import re
from collections.abc import Iterable
from pathlib import Path

from cadcon_plugin.console.errors import CadconError, counted, how_to_set, shorten
from cadcon_plugin.tables.table import Row, Table

_LABEL = r"__label__((?:(?!__label__)\S)+?)[,;|]?(?=\s|__label__|$)"
# fastText's own examples set a comma after each label.
_FIRST_LABELS = re.compile(rf"[ \t]*+(?:{_LABEL}(?:[ \t]+,(?=\s|$))?[ \t]*)+")
_LATER_LABEL = re.compile(rf"(?<![ \t])[ \t]++{_LABEL}")
# doccano sets a space and its comments after the text.
_COMMENTS = re.compile(r"(?: __comment__.*| )$", re.DOTALL)
_TEXT_IN_NAME = re.compile(r"(?<![a-z])(?:text|sentence)s?(?![a-z])")


def has_fasttext_label(line: str) -> bool:
    return bool(_FIRST_LABELS.match(line) or _LATER_LABEL.search(line))


def read_fasttext(name: str, lines: Iterable[str]) -> Table:
    """As in fastText, a label may stand anywhere in its line."""

    def row(number: int, line: str) -> Row:
        line = _COMMENTS.sub("", line.rstrip("\r\n"))
        first = match[0] if (match := _FIRST_LABELS.match(line)) else ""
        rest = line[len(first) :]
        labels = re.findall(_LABEL, first) + _LATER_LABEL.findall(rest)
        if unclear := [label for label in labels if "," in label]:
            raise CadconError(
                f"{name}, row {number}: __label__{shorten(unclear[0])} may be one label, two, or a label and a text. "
                f"Put a space after each label or, if this is a table, use {how_to_set('columns', ['label', 'text'])}."
            )
        return Row(number, {"text": _LATER_LABEL.sub("", rest).lstrip(" \t"), "label": labels})

    return Table(name, ["text", "label"], (row(number, line) for number, line in enumerate(lines, 1) if line.strip()))


def label_file_beside(path: str) -> str | None:
    """`train_labels.txt` for `train_text.txt`, if it exists."""
    file = Path(path)
    names = [_TEXT_IN_NAME.sub(word, file.name) for word in ("labels", "label")] if file.suffix == ".txt" else []
    others = (file.with_name(name) for name in names if name != file.name)
    return next((str(other) for other in others if other.expanduser().is_file()), None)


def side_by_side(texts: Table, labels: Table) -> Table:
    """Each text with the label in the same place. Both tables have one column."""
    own, given = list(texts.rows), list(labels.rows)
    longer, shorter = sorted((own, given), key=len, reverse=True)
    while len(longer) > len(shorter) and not any(longer[-1].cells.values()):
        longer.pop()
    if len(own) != len(given):
        raise CadconError(
            f"{texts.name} has {counted(len(own), 'text')}, but {labels.name} has {counted(len(given), 'label')}. "
            "Each label must be on the line of its text: look for a header, or a line break inside a text."
        )
    rows = (Row(text.number, {**text.cells, **label.cells}) for text, label in zip(own, given, strict=True))
    return Table(texts.name, [*texts.columns, *labels.columns], rows)
