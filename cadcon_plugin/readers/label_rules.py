"""The settings by which readers turn what a file says into labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set, listing, not_one_of
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import as_number, label_key
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.readers.label_cells import (
    MAYBE_MISSING,
    SEPARATORS,
    is_list,
    joined_labels,
    missing_marks,
    split_tags,
    tags_of,
)
from cadcon_plugin.readers.printed_lists import with_bare_lists
from cadcon_plugin.readers.tag_cells import NO_TAG, refuse_vectors, split_cells
from cadcon_plugin.tables.features import ClassName

RowLabels = dict[int, str | frozenset[str] | None]
"""For each row its label, or its set of tags. None if the row is dropped, and "" if it is not labelled."""


class LabelRules:
    def __init__(
        self,
        label_map: Mapping[str, str | None] | None,
        drop_labels: Sequence[str],
        one_vs_rest: str | None = None,
        exact: bool = False,
        multi_label: bool = False,
        tag_separator: str | None = None,
    ) -> None:
        if tag_separator == "":
            raise CadconError(f"The separator of tags is empty. Give one, as with {how_to_set('tag_separator', '|')}.")
        self.multi_label = multi_label or tag_separator is not None
        self.tag_separator = tag_separator
        self.label_map = label_map
        self.one_vs_rest = one_vs_rest
        self.exact = exact
        self.dropped = {label_key(str(label)) for label in drop_labels}
        kept = {label: label for label in (label_map or {}).values() if label is not None}
        self.mapped = {label_key(str(old)): new for old, new in [*kept.items(), *(label_map or {}).items()]}
        self._ranges = {key: bounds for key in self.mapped if (bounds := _range(key))}

    def apply(self, label: str, place: str) -> str | None:
        """The label to use, or None if rows with this one are dropped."""
        return self._combine([label], place)

    def label_rows(
        self, cells: Mapping[int, Any], source: str, column: str, training_labels: Sequence[str], partly: bool = False
    ) -> RowLabels:
        """Whether `NA` or `a#b` is a label shows only in the whole column. One that the user or training named is.

        Among joined tags a blank cell is a row with none, unless the file is only `partly` labelled.
        """
        known = self.known(training_labels)
        is_known = bool(known) and any(isinstance(cell, str) and label_key(cell) in known for cell in cells.values())
        cells = cells if self.exact or is_known else with_bare_lists(cells)

        def tags(number: int, cell: Any) -> list[str]:
            exact = self.exact or (bool(known) and isinstance(cell, str) and label_key(cell) in known)
            found = tags_of(cell, f"{source}, row {number}", column, exact)
            return [_name_or_number(tag, known) if isinstance(tag, ClassName) else tag for tag in found]

        rows = {number: tags(number, cell) for number, cell in cells.items()}
        refuse_vectors({number: cell for number, cell in cells.items() if rows[number] != [cell]}, source, column)
        listed = not training_labels and self.one_vs_rest is None and self._several(source, rows)
        if listed or self.expects_tags(training_labels):
            return self._tag_rows(rows, cells, source, training_labels, partly)
        counts = Counter(tag for own in rows.values() for tag in own)
        marks = set() if self.exact else missing_marks(counts, known)
        joined = {} if self.exact else joined_labels(counts.keys() - marks, known)
        unlabelled = {number for number, own in rows.items() if own and marks.issuperset(own)}
        self._tell_of_missing(source, sorted(unlabelled), marks, counts, known)
        rows = {
            number: [part for tag in own if tag not in marks for part in joined.get(tag, [tag])]
            for number, own in rows.items()
        }
        if self.one_vs_rest is None:
            self._refuse_several(source, rows, bool(training_labels))
        labels: RowLabels = {
            number: self._combine(own, f"{source}, row {number}") if own else self._untagged(cells[number])
            for number, own in rows.items()
            if number not in unlabelled
        }
        if not training_labels:
            self._require_wanted(source, rows, labels)
        return labels

    def expects_tags(self, training_labels: Sequence[str]) -> bool:
        return self.multi_label or Labels.of(training_labels).multi_label

    def _tag_rows(
        self,
        rows: Mapping[int, list[str]],
        cells: Mapping[int, Any],
        source: str,
        training_labels: Sequence[str],
        partly: bool,
    ) -> RowLabels:
        known = self.known(training_labels)
        blank = [number for number, own in rows.items() if not own and not is_list(cells[number])]
        # Among lists, no tag is written [].
        unlabelled = set(blank if partly or any(map(is_list, cells.values())) else ())
        rows = split_cells(rows, cells, known, self.tag_separator, source, self.exact)
        counts = Counter(tag for own in rows.values() for tag in own)
        marks = set() if self.exact else missing_marks(counts, known)
        nothing = {tag for tag in counts if not self.exact and label_key(tag) in set(NO_TAG) - known}
        nothing |= {tag for tag in counts if label_key(tag) == NONE}
        marks -= nothing
        marked = {number for number, own in rows.items() if own and marks.issuperset(own)}
        self._tell_of_missing(source, sorted(marked), marks, counts, known)
        typed = (number for number in rows if number not in unlabelled and not is_list(cells[number]))
        if untagged := [number for number in typed if nothing.issuperset(rows[number])]:
            messages.note(f"{source}: {counted(len(untagged), 'row')} read as having no tag: row {listing(untagged)}.")
        rows = {
            number: [tag for tag in own if tag not in marks and tag not in nothing]
            for number, own in rows.items()
            if number not in marked and number not in unlabelled
        }
        sets = {number: self._mapped(own, f"{source}, row {number}") for number, own in rows.items()}
        labels: RowLabels = dict.fromkeys(unlabelled, "")
        if (wanted := self.one_vs_rest) is not None:
            labels |= {n: "not " * (label_key(wanted) not in map(label_key, own)) + wanted for n, own in sets.items()}
        else:
            labels |= {number: frozenset(own) for number, own in sets.items()}
            if training_labels and not Labels.of(training_labels).multi_label:
                self._refuse_several(source, rows, held_out=True)
                return {number: "" if label == frozenset() else label for number, label in labels.items()}
            if not training_labels and sets and all(len(set(own)) == 1 for own in sets.values()):
                messages.warn(f"{source}: every row has just one tag, so a model of it gives each text one label.")
        if not training_labels:
            self._require_wanted(source, rows, labels)
        return labels

    def _require_wanted(self, source: str, rows: Mapping[int, list[str]], labels: RowLabels) -> None:
        every = Counter(tag for own in rows.values() for tag in own)
        if self.one_vs_rest is not None and every and self.one_vs_rest not in labels.values():
            raise CadconError(f"{source}: no row has the tag to train: {not_one_of(self.one_vs_rest, every)}")

    def as_stored(self, cell: Any, training_labels: Sequence[str]) -> Any:
        """A file cannot hold both the name and the number of a class, so it gets the one that is read."""
        if isinstance(cell, list):
            return [self.as_stored(item, training_labels) for item in cell]
        return _name_or_number(cell, self.known(training_labels)) if isinstance(cell, ClassName) else cell

    def known(self, training_labels: Sequence[str]) -> set[str]:
        """The keys of the labels that training or a setting names."""
        wanted = [] if self.one_vs_rest is None else [self.one_vs_rest]
        return {*map(label_key, [*training_labels, *wanted]), *self.mapped, *self.dropped}

    def _untagged(self, cell: Any) -> str:
        return f"not {self.one_vs_rest}" if self.one_vs_rest is not None and is_list(cell) else ""

    def _tell_of_missing(
        self, source: str, rows: list[int], marks: set[str], counts: Counter[str], known: set[str]
    ) -> None:
        if rows:
            messages.note(
                f"{source}: skipped {counted(len(rows), 'row')} as unlabelled, with {listing(sorted(marks))} for a "
                f"label: row {listing(rows)}. To keep that as a label, use {how_to_set('exact_labels', True)}."
            )
        doubtful = [tag for tag in counts.keys() - marks if label_key(tag) in MAYBE_MISSING - known]
        # Among codes in capitals, NA is one more.
        if doubtful and not self.exact and not all(map(str.isupper, counts)):
            messages.note(
                f"{source}: {listing(sorted(doubtful))} is read as a label, of "
                f"{counted(sum(counts[tag] for tag in doubtful), 'row')}. If it means that they have none, use "
                f"{how_to_set('drop_labels', sorted(doubtful))}."
            )

    def _several(self, source: str, rows: Mapping[int, list[str]]) -> dict[int, list[str]]:
        """The rows that have several labels even after the map."""
        lists = {number: self._mapped(own, f"{source}, row {number}") for number, own in rows.items() if len(own) > 1}
        return {number: own for number, own in lists.items() if len(set(map(label_key, own))) > 1}

    def _refuse_several(self, source: str, rows: Mapping[int, list[str]], held_out: bool) -> None:
        if lists := self._several(source, rows):
            several = list(lists)
            commonest = Counter(tag for own in lists.values() for tag in own).most_common(1)[0][0]
            fix = f"To learn them all, use {how_to_set('multi_label', True)}. Or"
            raise CadconError(
                f"{source} has several labels a row, in {counted(len(several), 'row')}: row {several[0]} has "
                f"{listing(rows[several[0]])}. {'The training data has one, so' if held_out else fix} train "
                f"one tag against the rest, as with {how_to_set('one_vs_rest', commonest)}. To take each "
                f"combination that is written as one text for a class, use {how_to_set('exact_labels', True)}."
            )

    def _combine(self, tags: Sequence[str], place: str) -> str | None:
        wanted = self.one_vs_rest
        if wanted is not None and list(map(label_key, tags)) == [label_key(f"not {wanted}")]:
            return f"not {wanted}"
        labels = self._mapped(tags, place)
        if wanted is None or not labels:
            return labels[0] if labels else None
        parts = (
            [] if self.exact else [part for each in labels for mark in SEPARATORS for part in split_tags(each, mark)]
        )
        return wanted if label_key(wanted) in map(label_key, [*labels, *parts]) else f"not {wanted}"

    def _mapped(self, tags: Sequence[str], place: str) -> list[str]:
        return [label for tag in tags if (label := self._map(tag, place)) is not None]

    def _map(self, label: str, place: str) -> str | None:
        key = label_key(label)
        if key in self.dropped:
            return None
        if key == NONE and key not in self.mapped:
            return NONE
        if self.label_map is None:
            return label
        if key not in self.mapped and (number := as_number(key)) is not None:
            # A number on the border of two ranges belongs to the upper one.
            inside = [name for name, (low, high) in self._ranges.items() if low <= number <= high]
            key = max(inside, key=self._ranges.__getitem__, default=key)
        if key not in self.mapped:
            raise CadconError(
                f"{place}: label {not_one_of(label, map(str, self.label_map))} Those are the keys of "
                f"{how_to_set('label_map')}: add this one, or drop its rows with {how_to_set('drop_labels', [label])}."
            )
        new = self.mapped[key]
        return None if new is None or label_key(new) in self.dropped else new


def _range(key: str) -> tuple[float, float] | None:
    low, dots, high = key.partition("..")
    bounds = (as_number(low) if low else -inf, as_number(high) if high else inf)
    return None if not dots or not (low or high) or bounds[0] is None or bounds[1] is None else (bounds[0], bounds[1])


def _name_or_number(name: ClassName, known: set[str]) -> str:
    return name.number if label_key(name) not in known and name.number in known else str(name)
