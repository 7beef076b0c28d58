"""The tags of each row, where a row may have any number."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from cadcon_plugin.console.errors import CadconError, how_to_set, one_line, shorten
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.readers.label_cells import is_list, joined_labels
from cadcon_plugin.readers.printed_lists import QUOTES, parsed

NO_TAG = ("none", "no tag", "no tags", "-", NONE)
"""What a person may type for a text that no tag fits, unless a tag is called so."""
# In the order in which they are trusted: "Yes, often" and "C#" may be tags, and so may "delivery (late, lost)".
_SEPARATORS = tuple(
    map(re.compile, (r"[|;；\r\n]", r"(?<![\s,])[\s,]*+#(?=\s*\w)(?<!\w#(?=\s))", r"[,，、](?![^()]{0,80}\))"))
)
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
# An apostrophe may start '90s, and end kids'.
_STRAY = re.compile(
    rf"""^[,;|\])}}]|[,;|]$|^\[\]$|^[{QUOTES}](?!\d)|^[^"]*"$|^[\[{{(].*[,{QUOTES}].*[\]}})]$|^\w+\([\[{{(]"""
)


def split_cells(
    rows: Mapping[int, list[str]],
    cells: Mapping[int, Any],
    known: Collection[str],
    separator: str | None = None,
    source: str | None = None,
    exact: bool = False,
) -> dict[int, list[str]]:
    """Each row's tags. `rows` has what `tags_of` found in the `cells` of `source`, by row number.

    The items of a list, and `known` label keys, stay whole. With no `separator`, it is found from the cells. Unless
    `exact`, a new tag with a stray bracket, quote or separator is an error.
    """
    typed = {number: own[0] for number, own in rows.items() if len(own) == 1 and not is_list(cells[number])}
    texts = {text for text in typed.values() if label_key(text) not in known}
    parts = {text: split_at(separator, text) for text in texts} if separator else _split_by_guess(texts, known)
    for number, text in () if exact else typed.items():
        for tag in parts.get(text, ()):
            if label_key(tag) not in known and _has_strays(tag):
                raise _stray_error(f"{source}, row {number}" if source else "Tags", text, tag)
    return {number: parts.get(typed[number], own) if number in typed else own for number, own in rows.items()}


def split_at(separator: str | re.Pattern[str], text: str) -> list[str]:
    parts = text.split(separator) if isinstance(separator, str) else separator.split(text)
    return [part.strip() for part in parts if part.strip()]


def _split_by_guess(texts: Collection[str], known: Collection[str]) -> dict[str, list[str]]:
    separator = next((each for each in _SEPARATORS if any(map(each.search, texts))), None)
    parts = {text: split_at(separator, text) if separator else [text] for text in texts}
    # People mix separators, which shows where the parts are tags too.
    joined = joined_labels({part for own in parts.values() for part in own}, known)
    return {text: [tag for part in own for tag in joined.get(part, [part])] for text, own in parts.items()}


def _has_strays(tag: str) -> bool:
    is_unbalanced = any(tag.count(opening) != tag.count(closing) for opening, closing in _BRACKETS.items())
    return is_unbalanced or bool(_STRAY.search(tag.strip()))


def _stray_error(place: str, cell: str, tag: str) -> CadconError:
    return CadconError(
        f"{place}: the cell {shorten(one_line(cell))} would give the tag {shorten(one_line(tag))}, which has a stray "
        f"bracket, quote or separator. Mend the cell, or say what stands between tags, as with "
        f"{how_to_set('tag_separator', '|')}. If the tag is spelt so, use {how_to_set('exact_labels', True)}."
    )


def refuse_vectors(cells: Mapping[int, Any], source: str, column: str) -> None:
    """Each [0, 1, 0] would be read as the tags 0 and 1."""
    lists = [items for cell in cells.values() if isinstance(items := parsed(cell), list)]
    alike = len({len(items) for items in lists}) == 1 and len(lists[0]) > 1
    if alike and all(label_key(str(item)) in ("0", "1", "true", "false") for items in lists for item in items):
        raise CadconError(
            f'{source}: "{column}" holds a list of {len(lists[0])} zeros and ones in each row, which names no tag. '
            f"List the names of a row's tags, or give each tag a column and use {how_to_set('multi_label', True)}."
        )
