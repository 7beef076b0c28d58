"""Tables that have a column for each tag."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set, listing, shorten
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.readers.label_cells import is_list
from cadcon_plugin.tables.columns import column_key, find_column, require_column
from cadcon_plugin.tables.table import Row, Table, is_blank

_MARKS = dict.fromkeys(("1", "true", "yes", "x"), True) | dict.fromkeys(("0", "false", "no"), False)
_MOSTLY = 0.9


def with_usual_tags(table: Table, multi_label: bool) -> Table:
    """A column called "tags" has the labels if no other does, and it holds lists or the user asks for tags."""
    if find_column(table, "label", None) or not (column := find_column(table, "tags", None)):
        return table
    wanted = multi_label or any(is_list(row.cells.get(column)) for row in table.peek(100))
    return replace(table, usual={**table.usual, "label": column}) if wanted else table


def with_tag_columns(
    table: Table, named: str | None, taken: Iterable[str], tags: Sequence[str], known: Collection[str], partly: bool
) -> Table:
    """With one more column, of each row's tags, if the table has them as columns of 0 and 1.

    Its name is theirs, joined by commas, which is also how the setting `label` names them. `taken` are the columns of
    other settings, `tags` those of training, and `known` the keys of all labels that are expected. A row with no mark
    has no tag or, in a file that is only `partly` labelled, no answer.
    """
    if table.agreed is not None or (named and ("," not in named or named in table.columns)):
        return table
    rows = list(table.rows)
    table = replace(table, rows=iter(rows))
    others = [*taken, *(find_column(table, setting, None) or "" for setting in ("text", "text_pair", "id", "group"))]
    free = [column for column in table.columns if column_key(column) not in set(map(column_key, others))]
    columns = [column for column in free if _is_marks(rows, column) and (not tags or label_key(column) in known)]
    if not named:
        if not columns or find_column(table, "label", None) not in (None, *columns) or (len(columns) < 2 and not tags):
            return table
        messages.note(
            f"{table.name}: each of {listing(columns, 30)} is read as a tag. To choose among them, use "
            f"{how_to_set('label', ','.join(columns[:2]))}."
        )
    elif named != ",".join(columns):
        columns = [require_column(table, "label", name.strip()) for name in named.split(",")]
    present = {label_key(column) for column in table.columns}
    # With a map of labels, a tag's column may have another name.
    if not named and len(known) == len(tags) and (lost := [tag for tag in tags if label_key(tag) not in present]):
        messages.warn(f"{table.name} has no column for {listing(lost)}, so no row is taken to have that tag.")
    name = named or ",".join(columns)

    def gathered(row: Row) -> Row:
        marks = {column: _mark(row.cells.get(column)) for column in columns if not is_blank(row.cells.get(column))}
        if wrong := [column for column, mark in marks.items() if mark is None]:
            raise CadconError(
                f'{table.place(row)}: "{wrong[0]}" is "{shorten(str(row.cells[wrong[0]]))}". Write 1 where the tag '
                "fits, and 0 where it does not."
            )
        own = [column for column, mark in marks.items() if mark] if marks or not partly else None
        return Row(row.number, {**row.cells, name: own})

    columns_now = [*table.columns, *[name] * (name not in table.columns)]
    return replace(table, columns=columns_now, rows=map(gathered, rows), usual={**table.usual, "label": name})


def _mark(cell: Any) -> bool | None:
    return _MARKS.get(label_key(str(cell)))


def _is_marks(rows: Sequence[Row], column: str) -> bool:
    """A few other values are slips to report, and no reason to pass over a tag."""
    marks = [_mark(cell) for row in rows if not is_blank(cell := row.cells.get(column))]
    return bool(marks) and marks.count(None) <= (1 - _MOSTLY) * len(marks)
