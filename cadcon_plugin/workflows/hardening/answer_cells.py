"""What a person types for an answer, and how we write it: a label or, of tags, any number of them in one cell."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import Tags, label_finder, label_key
from cadcon_plugin.data.targets import one_label
from cadcon_plugin.readers.label_cells import is_list, tags_of
from cadcon_plugin.readers.tag_cells import NO_TAG, split_cells


class AnswerCells:
    """`names` are other words for the `labels`, and `label_map` is that of the training data."""

    def __init__(
        self, labels: Sequence[str], names: Mapping[str, str] = {}, label_map: Mapping[str, str | None] = {}
    ) -> None:
        self.labels = labels
        self.takes_tags = isinstance(labels, Tags)
        words = {**label_map, **{name: label for label, name in names.items()}, **{label: label for label in labels}}
        self._meanings = {label_key(word): label for word, label in words.items() if label and label in labels}

    def read(self, typed: str, place: str = "") -> frozenset[str]:
        find = label_finder(self.labels)
        try:
            return frozenset(self._meanings.get(label_key(word)) or find(word, place) for word in self._words(typed))
        except CadconError as error:
            how = f' Join several tags with |, and write "{self.write(())}" if none fits.' if self.takes_tags else ""
            raise CadconError(f"{error}{how}") from None

    def write(self, labels: Collection[str]) -> str:
        """As a list only where tags that are joined would be read as others."""
        if len(own := sorted(labels)) == 1:
            return own[0]
        joined = "|".join(own) or NO_TAG[0]
        return joined if self._words(joined) == own else json.dumps(own, ensure_ascii=False)

    def understood(self, typed: str) -> frozenset[str] | None:
        try:
            return self.read(typed)
        except CadconError:
            return None

    def tidied(self, typed: str) -> str | None:
        return None if (labels := self.understood(typed)) is None else self.write(labels)

    def as_label(self, text: Example) -> Example:
        """With its cell for a label."""
        return replace(text, target=one_label(self.write(text.target or ()))) if self.takes_tags else text

    def _words(self, typed: str) -> list[str]:
        if not self.takes_tags or label_key(typed) in self._meanings:
            return [typed]
        if is_list(typed):
            return tags_of(typed, "An answer", "label")
        return [] if label_key(typed) in NO_TAG else split_cells({0: [typed]}, {0: typed}, self._meanings)[0] or [typed]
