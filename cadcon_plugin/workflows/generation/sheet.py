"""A user's table, whole, with the columns that rewrites go into."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cadcon_plugin.checks.comparing import changed_words
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.checks import check_examples
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.labels import label_key, require_one_label, unify_spellings
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.table import Columns
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.tables.table import Row, Table, is_blank

CHANGES = "changed_words"


class Sheet:
    """`examples` are the usable rows by their numbers, and `open_rows` those of them that have no rewrite yet."""

    def __init__(self, path: Data, reader: AutoReader, changes: bool = False) -> None:
        with reader.open(path) as table:
            found = reader.find_columns(table)
            self.rows = list(table.rows)
        self.name = table.name
        self._rules = reader.rules
        if repeated := [column for column, count in Counter(table.columns).items() if count > 1]:
            raise CadconError(f"{self.name}: several columns are called {listing(repeated)}. Rename all but one.")
        labelled = list(reader.labelled_rows(replace(table, rows=iter(self.rows)), found))
        if not labelled:
            raise CadconError(
                f"{self.name} has no row with both a text and a label. Check the columns "
                f'"{found["text"]}" and "{found["label"]}".'
            )
        examples = unify_spellings([example for _, example in labelled], self.name)
        require_one_label(examples, self.name, "a rewrite")
        check_examples(examples, self.name, exact=reader.exact_labels)
        self.examples = {row.number: example for (row, _), example in zip(labelled, examples, strict=True)}
        self._refuse_paired_rows(reader, found)
        self._targets = self._rewrite_columns(found) | ({CHANGES: CHANGES} if changes else {})
        present = [*table.columns, *(column for row in self.rows for column in row.cells)]
        self.columns = list(dict.fromkeys([*present, *self._targets.values()]))
        given = [*found.get("counterfactual", ()), *found.get("counterfactual_pair", ())]
        self.open_rows = [row.number for row, _ in labelled if all(_is_empty(row.cells.get(name)) for name in given)]
        self.list_columns = {
            name for name in self._targets.values() if any(isinstance(row.cells.get(name), list) for row in self.rows)
        }

    def filled(self, rewrites: Mapping[int, Variant]) -> Table:
        """Every row and column of the input, with these rewrites in the rows of these numbers."""
        empty = {name: [] if name in self.list_columns else "" for name in self._targets.values()}

        def fill(row: Row) -> Row:
            cells = dict(row.cells) | {name: value for name, value in empty.items() if name not in row.cells}
            return Row(
                row.number, cells | (self._cells(row.number, rewrites[row.number]) if row.number in rewrites else {})
            )

        return Table(self.name, self.columns, map(fill, self.rows))

    def _cells(self, number: int, rewrite: Variant) -> dict[str, Any]:
        values = {
            "counterfactual": rewrite.text,
            "counterfactual_pair": rewrite.text_pair or "",
            "counterfactual_label": self._spelling(rewrite.label or ""),
        }
        if CHANGES in self._targets:
            values[CHANGES] = "; ".join(changed_words(self.examples[number], rewrite))
        return {
            name: [values[setting]] if name in self.list_columns else values[setting]
            for setting, name in self._targets.items()
        }

    def _spelling(self, label: str) -> str:
        """A spelling that the label map turns into `label`. Under a map such as 0=1,1=0, the label itself is none."""
        spellings = (old for old, new in self._rules.mapped.items() if new and label_key(new) == label_key(label))
        same = label_key(self._rules.mapped.get(label_key(label), label) or "") == label_key(label)
        return label if same else next(spellings, label)

    def _rewrite_columns(self, found: Columns) -> dict[str, str]:
        settings = ["counterfactual", *["counterfactual_pair"] * ("text_pair" in found), "counterfactual_label"]
        columns = {setting: found.get(setting, [setting])[0] for setting in settings}
        for setting in ("text", "text_pair", "label", "id"):
            if found.get(setting) in columns.values():
                raise CadconError(
                    f'{self.name}: "{found[setting]}" is read as the {setting}, but rewrites go there. Rename it.'
                )
        return columns

    def _refuse_paired_rows(self, reader: AutoReader, found: Columns) -> None:
        groups: dict[str, list[Example]] = {}
        for example in self.examples.values():
            if example.group:
                groups.setdefault(example.group, []).append(example)
        if "counterfactual" in found or all(len(group) == 1 for group in groups.values()):
            return
        if reader.groups_are_pairs(list(groups.values()), self.name, found["group"]):
            raise CadconError(
                f'{self.name} already has rewrites, as the later rows of each "{found["group"]}". '
                "Give a file of the originals alone."
            )


def _is_empty(cell: Any) -> bool:
    items: Sequence[Any] = cell if isinstance(cell, list) else [cell]
    return all(map(is_blank, items))
