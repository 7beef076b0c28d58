"""Finding the columns of a second file by what they hold, where their names say nothing."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import regex

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set, listing
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.readers.printed_lists import parsed
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.readers.tag_cells import split_cells
from cadcon_plugin.tables.columns import find_column
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.table import Table, cell_text

LABEL_SETTINGS = ("label_map", "drop_labels", "one_vs_rest", "exact_labels", "multi_label", "tag_separator")
"""Those that hold for any file with the same labels, however it is laid out."""
# Two words, or a stretch of a script that is written without spaces.
_PROSE = regex.compile(r"\p{L}\S*\s+\S*\p{L}|[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]{5}")
Values = Mapping[str, Counter[str]]


def settings_by_content(data: Data, settings: Mapping[str, Any], labels: Sequence[str]) -> dict[str, Any]:
    """Reader settings for `data`: its label column holds `labels`, and its text column free text.

    `settings` are those of the first file. A column with one of their names, or with a usual one, goes first.
    """
    own = {key: settings[key] for key in LABEL_SETTINGS if settings.get(key)}
    rules = TableReader.from_config(own, "options").rules
    known = set(map(label_key, labels))

    def is_label(value: str) -> bool:
        if not rules.expects_tags(labels):
            return is_one_label(value)
        items = parsed(value)
        if not isinstance(items, list):
            items = split_cells({0: [value]}, {0: value}, known, rules.tag_separator, exact=True)[0]
        return all(is_one_label(str(tag)) for tag in items)

    def is_one_label(value: str) -> bool:
        with suppress(CadconError):
            label = rules.apply(value, "")
            # Any text at all would pass for one of the rest.
            if rules.one_vs_rest is not None:
                return label == rules.one_vs_rest
            return label is None or label_key(label) in known
        return False

    least = 0.5 if rules.one_vs_rest is None else 0

    def look() -> tuple[Table, Values, str]:
        with messages.muted(), TableReader.from_config(own, "options").open(data) as table:
            values = _values(table)
        return table, values, _label_column(table, values, settings.get("label"), is_label, labels, least)

    table, values, label = look()
    if is_label(label):
        own["columns"] = [f"column {position}" for position in range(1, len(table.columns) + 1)]
        table, values, label = look()
    others = {column: counts for column, counts in values.items() if column != label}
    text = _named_column(table, "text", settings.get("text")) or _text_column(table.name, others)
    messages.note(f'{table.name}: "{text}" is read as the text, and "{label}", which has the labels, as the label.')
    return own | {"text": text, "label": label}


def _values(table: Table) -> Values:
    values: dict[str, Counter[str]] = {column: Counter() for column in table.columns}
    for row in table.rows:
        for column, counts in values.items():
            cell = row.cells.get(column)
            for item in cell if isinstance(cell, list) else [cell]:
                if not isinstance(item, list | dict | bytes) and (text := cell_text(item, table.place(row), column)):
                    counts[text] += 1
    return values


def _named_column(table: Table, setting: str, named: str | None) -> str | None:
    return named if named in table.columns else find_column(table, setting, None)


def _label_column(
    table: Table,
    values: Values,
    named: str | None,
    is_label: Callable[[str], bool],
    labels: Sequence[str],
    least: float,
) -> str:
    found = {column: [value for value in counts if is_label(value)] for column, counts in values.items()}
    shares = {
        column: sum(map(counts.__getitem__, found[column])) / max(1, counts.total())
        for column, counts in values.items()
    }
    usual = _named_column(table, "label", named)
    # A wrong label in a column called "label" is a fault to report, and no reason to take another column.
    if usual and shares[usual] > 0:
        return usual
    merits = {column: (len(found[column]) > 1, share == 1) for column, share in shares.items() if share > least}
    best = [column for column, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise CadconError(
            f'{table.name}: the columns {_quoted(best)} all hold the training labels. Rename the right one to "label".'
        )
    if not best:
        few = sorted((column for column in values if 1 < len(values[column]) <= 10), key=lambda c: len(values[c]))
        held = "".join(f' "{column}" has {listing(values[column])}.' for column in few[:3])
        raise CadconError(
            f"{table.name}: no column holds the training labels, {listing(labels)}.{held} "
            f"Spell the labels as the training data does, or map them to those with {how_to_set('label_map')}."
        )
    return best[0]


def _text_column(name: str, values: Values) -> str:
    """Templates and topics are words too, but they repeat."""
    prose = {
        column: len(counts)
        for column, counts in values.items()
        if 2 * sum(count for value, count in counts.items() if _PROSE.search(value[:200])) > counts.total()
    }
    best = [column for column, distinct in prose.items() if 2 * distinct > max(prose.values())] or list(values)
    if len(best) != 1:
        raise CadconError(
            f'{name}: which of the columns {_quoted(best)} holds the texts is not clear. Rename that one to "text".'
        )
    return best[0]


def _quoted(columns: Sequence[str]) -> str:
    return listing((f'"{column}"' for column in columns), 30)
