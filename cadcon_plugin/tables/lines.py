"""Files with a text on each line: fastText's, and those whose labels are on the same lines of another file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.tables.table import Row, Table

FASTTEXT_LABEL = "__label__"
# doccano sets a space and its comments after the text.
_FASTTEXT = re.compile(r"((?:__label__\S+[ \t]?)*) ?(.*?)(?: __comment__.*| )?", re.DOTALL)
_TEXT_IN_NAME = re.compile(r"(?<![a-z])(?:text|sentence)s?(?![a-z])")


def read_fasttext(name: str, lines: Iterable[str]) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            if line.strip() and (match := _FASTTEXT.fullmatch(line.rstrip("\r\n"))):
                yield Row(number, {"text": match[2], "label": match[1].replace(FASTTEXT_LABEL, "").split()})

    return Table(name, ["text", "label"], rows())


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
