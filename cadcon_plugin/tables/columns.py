"""Finding a column by its name or by the names it usually has."""

import re
from collections.abc import Iterable
from contextlib import suppress

from cadcon_plugin.console.errors import CadconError, did_you_mean, flag_of, how_to_set, listing
from cadcon_plugin.tables.nested import nested_paths
from cadcon_plugin.tables.table import Table

# Likeliest first: a file with both "text" and "review" is read by "text".
USUAL_NAMES = {
    "text": (
        "text", "text_a", "sentence", "sentence1", "premise", "review", "review_text", "review_body", "original",
        "original_text", "body", "content", "comment", "comment_text", "tweet", "tweet_text", "message", "document",
        "utterance",
    ),
    "text_pair": ("text_pair", "text_b", "sentence2", "hypothesis"),
    "label": (
        "label", "labels", "gold_label", "original_label", "sentiment", "class", "target", "polarity", "category",
        "intent", "stars", "rating", "score", "cats",
    ),
    "id": ("id", "idx", "uid", "text_id", "sentence_id", "review_id", "example_id"),
    "counterfactual": ("counterfactual", "counterfactuals", "counterfactual_text", "rewrite", "rewrites", "cf"),
    "counterfactual_pair": ("counterfactual_pair", "rewrite_pair"),
    "counterfactual_label": ("counterfactual_label", "counterfactual_labels", "rewrite_label", "cf_label"),
    "group": ("group", "group_id", "pair_id", "batch_id"),
}  # fmt: skip


class MissingColumn(CadconError):
    pass


def column_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores or hyphens."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()


def header_keys(named: Iterable[str]) -> frozenset[str]:
    """The keys by which a row is known to be the header."""
    return frozenset(map(column_key, [*named, *(name for names in USUAL_NAMES.values() for name in names)]))


def find_column(table: Table, setting: str, named: str | None, required: bool = False) -> str | None:
    """The column that the user `named` for a setting or, if they named none, the one with a usual name."""
    if not named and setting in table.usual:
        return table.usual[setting]
    # A frame's index may say which row this is, but it is no text or label unless the user says so.
    candidates = [column for column in table.columns if named or setting == "id" or column not in table.from_index]
    keys = [column_key(column) for column in candidates]
    for name in [named] if named else USUAL_NAMES.get(setting, (setting,)):
        wanted = column_key(name)
        matches = [column for column, key in zip(candidates, keys, strict=True) if key == wanted]
        if named and matches.count(named) == 1:
            return named
        if len(matches) > 1:
            raise CadconError(f'{table.name}: {len(matches)} columns are called "{name}". Rename all but one.')
        if matches:
            return matches[0]
    if not (named or required):
        return None
    paths = []
    with suppress(CadconError):
        paths = [path for row in table.peek(1) for path in nested_paths(row.cells) if path not in table.columns]
    columns = listing((f'"{column}"' + " (the index)" * (column in table.from_index) for column in table.columns), 30)
    columns += f". Its nested fields: {listing(paths, 20)}" if paths else ""
    if named:
        hint = did_you_mean(named, [*table.columns, *paths])
        raise MissingColumn(f'{table.name} has no column "{named}". Its columns: {columns}.{hint}')
    elsewhere = f" If the labels are in another file, give it with {how_to_set('label_file')}."
    raise MissingColumn(
        f"{table.name}: no column has a usual name for the {setting}. Its columns: {columns}. Name one with "
        f"{how_to_set(setting)}. If the file has no header, name its columns in order with {how_to_set('columns')}."
        + elsewhere
        * (len(table.columns) == 1 and (setting == "label" or flag_of("label_file") is not None))
    )


def require_column(table: Table, setting: str, named: str | None) -> str:
    column = find_column(table, setting, named, required=True)
    assert column is not None
    return column
