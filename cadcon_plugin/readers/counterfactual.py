"""The `counterfactual` reader."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.checks.supplied import apply_checks, warn_of_model_talk
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set, listing
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.data.labels import has_tags, label_finder, label_key, labels_of, require_one_label, unify_spellings
from cadcon_plugin.readers.base import DatasetReader, warn_of_skipped
from cadcon_plugin.readers.label_cells import unsaved_formula
from cadcon_plugin.readers.table import Columns, TableReader
from cadcon_plugin.tables.columns import column_key, find_column, require_column
from cadcon_plugin.tables.table import Formula, Row, Table, cell_text

Names = str | Sequence[str] | None
_REWRITE_SETTINGS = ("counterfactual", "counterfactual_pair", "counterfactual_label")


@DatasetReader.register("counterfactual")
class CounterfactualReader(TableReader):
    """A table of originals with their label-flipping rewrites.

    The rewrites are in a `counterfactual` column, or they are the later rows of each `group`. An original may have
    none or several: several columns, a JSON list in one cell, or repeated rows with the same id and text. Two-label
    data can leave out `counterfactual_label`. `rewrite_labels` keeps only the rewrites of originals with those labels.
    With `checks`, even `{}`, the training file's rewrites are cleaned and checked as `cadcon generate` does it.
    """

    pairs_required = True
    lenient = False

    def __init__(
        self,
        counterfactual: Names = None,
        counterfactual_pair: Names = None,
        counterfactual_label: Names = None,
        rewrite_labels: Sequence[str] | None = None,
        checks: Checks | None = None,
        **table_settings: Any,
    ) -> None:
        super().__init__(**table_settings)
        names = (counterfactual, counterfactual_pair, counterfactual_label)
        self.rewrite_columns = {
            setting: [name] if isinstance(name, str) else list(name or ())
            for setting, name in zip(_REWRITE_SETTINGS, names, strict=True)
        }
        self.rewrite_labels = rewrite_labels
        self.checks = checks

    def for_evaluation(self, labels: Sequence[str] = ()) -> Self:
        """A test file may lack the rewrites that the training file must have."""
        reader = self.for_another_file(labels)
        reader.lenient = True
        return reader

    def column_names(self) -> list[str]:
        return [*super().column_names(), *(name for names in self.rewrite_columns.values() for name in names)]

    def find_columns(self, table: Table) -> Columns:
        present = set(map(column_key, table.columns))
        pairing = self.rewrite_columns["counterfactual"] or list(filter(None, [self.named["group"]]))
        if self.lenient and pairing and not present & set(map(column_key, pairing)):
            messages.note(f'{table.name} has no column "{pairing[0]}", so it is read as originals alone.')
            plain = copy(self)
            plain.named = self.named | {"group": None}
            return TableReader.find_columns(plain, table)
        found = super().find_columns(table)
        for setting, names in self.rewrite_columns.items():
            if names:
                found[setting] = [require_column(table, setting, name) for name in names]
            elif column := find_column(table, setting, None):
                found[setting] = [column]
        if found.keys() & {"counterfactual", "counterfactual_pair", "group"}:
            return found
        if group := find_column(table, "group", None):
            return found | {"group": group}
        if self.pairs_required and not self.lenient:
            raise CadconError(
                f"{table.name} has no column of rewrites and no group column. Its columns: "
                f"{listing(table.columns, 30)}. Name one with {how_to_set('counterfactual')} or {how_to_set('group')}, "
                'write rewrites with `cadcon generate`, or use the reader "table".'
            )
        return found

    def examples(self, table: Table, columns: Columns) -> list[Example]:
        if "counterfactual" in columns or "counterfactual_pair" in columns:
            examples = self._from_columns(table, columns)
        elif "group" in columns:
            examples = self._from_groups(table, columns)
        else:
            return super().examples(table, columns)
        examples = unify_spellings(examples, table.name)
        if any(example.variants for example in examples):
            require_one_label(examples, table.name, "a label-flipping rewrite")
        examples = _flip_missing_labels(examples, self.training_labels)
        if self.rewrite_labels is not None and not self.lenient:
            find = label_finder(labels_of(examples))
            wanted = {find(label, "rewrite_labels") for label in self.rewrite_labels}
            examples = [example if example.label in wanted else replace(example, variants=()) for example in examples]
        if self.checks is not None and not self.lenient:
            examples = apply_checks(examples, self.checks, table.name)
        elif not self.lenient:
            warn_of_model_talk(examples, table.name)
        return _without_unflipped(examples, table.name)

    def _from_columns(self, table: Table, columns: Columns) -> list[Example]:
        originals: dict[tuple[str, str, str | None], Example] = {}
        rewrites: dict[tuple[str, str, str | None], list[Variant]] = {}
        for row, example in self.labelled_rows(table, columns):
            key = (example.id, example.text, example.text_pair)
            originals.setdefault(key, example)
            rewrites.setdefault(key, []).extend(self._rewrites(row, example, columns))
        return [replace(example, variants=tuple(rewrites[key])) for key, example in originals.items()]

    def _rewrites(self, row: Row, example: Example, columns: Columns) -> Iterable[Variant]:
        def cells(setting: str) -> list[str]:
            values = ((row.cells.get(column), column) for column in columns.get(setting, ()))
            return [
                cell_text(item, example.place, column)
                for value, column in values
                for item in (value if isinstance(value, list) else [value])
            ]

        for column in columns.get("counterfactual_label", ()):
            if isinstance(row.cells.get(column), Formula):
                raise unsaved_formula(row.cells[column], example.place, column)
        texts, pairs, labels = map(cells, _REWRITE_SETTINGS)
        texts = texts or [""] * len(pairs)
        for setting, values in (("counterfactual_pair", pairs), ("counterfactual_label", labels)):
            if len(values) <= 1:
                values[:] = (values or [""]) * len(texts)
            elif len(values) != len(texts):
                raise CadconError(
                    f"{example.place}: {counted(len(texts), 'rewrite')} but {len(values)} values of {setting}. "
                    "Give one for all, or one for each."
                )
        for text, pair, typed in zip(texts, pairs, labels, strict=True):
            label = self.rules.apply(typed, example.place) if typed.strip() else None
            if (text.strip() or pair.strip()) and (label is not None or not typed.strip()):
                text = text if text.strip() else example.text
                yield Variant(text, pair if pair.strip() else example.text_pair, label, role="negative")

    def _from_groups(self, table: Table, columns: Columns) -> list[Example]:
        first_row: dict[str, int] = {}

        def noting_first_rows(rows: Iterable[Row]) -> Iterable[Row]:
            for row in rows:
                group = cell_text(row.cells.get(columns["group"]), table.place(row), columns["group"])
                first_row.setdefault(group.strip(), row.number)
                yield row

        rows = list(self.labelled_rows(replace(table, rows=iter(noting_first_rows(table.rows))), columns))
        if self.rules.expects_tags(self.training_labels) or has_tags(example for _, example in rows):
            # Tags have no rewrites, so a group that the user names only keeps its rows on one side of a split.
            if self.named["group"]:
                return [example for _, example in rows]
            del columns["group"]
            return [replace(example, group=None) for _, example in rows]
        groups: dict[object, list[Example]] = {}
        orphans = []
        for row, example in rows:
            if example.group is None or first_row[example.group] == row.number:
                groups[example.group or row.number] = [example]
            elif example.group in groups:
                groups[example.group].append(example)
            else:
                orphans.append(row.number)
        if not self.groups_are_pairs(list(groups.values()), table.name, columns["group"]):
            del columns["group"]
            return [replace(example, group=None) for _, example in rows]
        _warn_if_slices(list(groups.values()), table.name, columns["group"])
        warn_of_skipped(table.name, orphans, "a rewrite whose original was left out")
        return [
            replace(first, variants=tuple(Variant(ex.text, ex.text_pair, ex.label, role="negative") for ex in rest))
            for first, *rest in groups.values()
        ]

    def groups_are_pairs(self, groups: list[list[Example]], source: str, column: str) -> bool:
        return True


def flip_share(groups: list[list[Example]]) -> float | None:
    """How many of the groups' later rows have another label than their first. None if there are no later rows."""
    flips = [label_key(ex.label or "") != label_key(first.label or "") for first, *rest in groups for ex in rest]
    return sum(flips) / len(flips) if flips else None


def _warn_if_slices(groups: list[list[Example]], source: str, column: str) -> None:
    rows, share = sum(map(len, groups)), flip_share(groups)
    if share is not None and (share < 2 / 3 or (share < 0.9 and rows > 5 * len(groups))):
        messages.warn(
            f'{source}: each "{column}" is read as an original and its rewrites, which leaves '
            f"{counted(len(groups), 'original')} of {rows:,} rows, but only {share:.0%} of the later rows flip the "
            f"label. If they are slices, leave out {how_to_set('group')}, and score each with `cadcon evaluate --by`."
        )


def _flip_missing_labels(examples: list[Example], training_labels: Sequence[str]) -> list[Example]:
    labels = labels_of(examples)
    if len(labels) == 1:
        labels += [label for label in training_labels if label_key(label) != label_key(labels[0])]

    def labelled(variant: Variant, example: Example) -> Variant:
        if variant.label is not None:
            return variant
        if len(labels) != 2:
            raise CadconError(
                f"{example.place}: the rewrite has no label, and it can be inferred only when there are two labels; "
                f"the data has {listing(labels)}. Give it in a counterfactual_label column."
            )
        return replace(variant, label=labels[labels[0] == example.label])

    return [replace(ex, variants=tuple(labelled(variant, ex) for variant in ex.variants)) for ex in examples]


def _without_unflipped(examples: list[Example], source: str) -> list[Example]:
    """Leave out rewrites that keep their original's label, and warn of those that keep its text."""

    def rows(places: list[str]) -> str:
        return listing(place.removeprefix(f"{source}, ") for place in dict.fromkeys(places))

    def flips(variant: Variant, example: Example) -> bool:
        return label_key(variant.label or "") != label_key(example.label or "")

    if unflipped := [ex.place for ex in examples for variant in ex.variants if not flips(variant, ex)]:
        messages.warn(
            f"{source}: left out {counted(len(unflipped), 'rewrite')} with the original's label: {rows(unflipped)}."
        )
        examples = [replace(ex, variants=tuple(each for each in ex.variants if flips(each, ex))) for ex in examples]
    same = [
        ex.place for ex in examples for each in ex.variants if (each.text, each.text_pair) == (ex.text, ex.text_pair)
    ]
    if same:
        messages.warn(f"{source}: {counted(len(same), 'rewrite')} with the text of the original: {rows(same)}.")
    return examples
