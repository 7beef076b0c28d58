"""The tags of each row, where a row may have any number."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from cadcon_plugin.console.errors import CadconError, how_to_set
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.readers.label_cells import is_list, joined_labels, parsed

NO_TAG = ("none", "no tag", "no tags", "-")
"""What a person may type for a text that no tag fits, unless a tag is called so."""
# In the order in which they are trusted: "Yes, often" and "C#" may be tags.
_SEPARATORS = tuple(map(re.compile, (r"[|;]", r"[\s,]*#(?=\s*\w)(?<!\w#(?=\s))", ",")))


def split_cells(
    rows: Mapping[int, list[str]], cells: Mapping[int, Any], known: Collection[str]
) -> dict[int, list[str]]:
    """`rows` has what `tags_of` found in the `cells`. The items of a list, and `known` label keys, stay whole."""
    typed = {own[0] for number, own in rows.items() if len(own) == 1 and not is_list(cells[number])}
    parts = {text: [text] for text in typed if label_key(text) not in known}
    if separator := next((each for each in _SEPARATORS if any(map(each.search, parts))), None):
        parts = {text: [part.strip() for part in separator.split(text) if part.strip()] for text in parts}
    # People mix separators, which shows where the parts are tags too.
    joined = joined_labels({part for own in parts.values() for part in own}, known)
    parts = {text: [tag for part in own for tag in joined.get(part, [part])] for text, own in parts.items()}
    return {
        number: parts.get(own[0], own) if own and not is_list(cells[number]) else own for number, own in rows.items()
    }


def refuse_vectors(cells: Mapping[int, Any], source: str, column: str) -> None:
    """Each [0, 1, 0] would be read as the tags 0 and 1."""
    lists = [items for cell in cells.values() if isinstance(items := parsed(cell), list)]
    alike = len({len(items) for items in lists}) == 1 and len(lists[0]) > 1
    if alike and all(label_key(str(item)) in ("0", "1", "true", "false") for items in lists for item in items):
        raise CadconError(
            f'{source}: "{column}" holds a list of {len(lists[0])} zeros and ones in each row, which names no tag. '
            f"List the names of a row's tags, or give each tag a column and use {how_to_set('multi_label', True)}."
        )
