"""The labels that an answer may have, and how one is typed in a cell."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_finder, label_key, tidy_label
from cadcon_plugin.data.targets import NONE, renamed
from cadcon_plugin.readers.label_cells import is_list, tags_of
from cadcon_plugin.readers.tag_cells import NO_TAG, split_cells

SKIP = "(skip)"
Answer = frozenset[str]
"""One label, which may be `NONE`; any number of tags; or `SKIPPED`."""
SKIPPED: Answer = frozenset([SKIP])


@dataclass(frozen=True)
class Scheme:
    """The labels of the training data, with what the user has added and renamed since."""

    trained: Sequence[str] = ()
    takes_tags: bool = False
    label_names: Mapping[str, str] = field(default_factory=dict)
    label_map: Mapping[str, str | None] = field(default_factory=dict)
    """That of the training data, whose keys are other words for the labels."""
    added: Mapping[str, str] = field(default_factory=dict)
    """Each with its description, which may be empty."""
    renames: Mapping[str, str] = field(default_factory=dict)
    """From each former name to today's."""

    @cached_property
    def labels(self) -> Labels:
        """Today's, without `NONE`."""
        labels = sorted({self.current(label) for label in (*self.trained, *self.added)} - {NONE})
        return Labels(labels, multi_label=self.takes_tags)

    @property
    def names(self) -> dict[str, str]:
        """A label that was renamed goes by its new name."""
        return {label: name for label, name in self.label_names.items() if label in self.labels}

    @property
    def descriptions(self) -> dict[str, str]:
        return {self.current(label): words for label, words in self.added.items() if words}

    @property
    def none(self) -> Answer:
        """The answer that no label fits."""
        return frozenset() if self.takes_tags else frozenset([NONE])

    def current(self, label: str) -> str:
        return self.renames.get(label, label)

    def updated(self, answer: Iterable[str]) -> Answer:
        """An earlier answer in today's names."""
        labels = frozenset(map(self.current, answer))
        return labels - {NONE} or self.none

    def knows(self, answer: Answer) -> bool:
        """Whether a model with today's labels could give it."""
        return answer == self.none or (answer <= set(self.labels) and (self.takes_tags or len(answer) == 1))

    def renamed(self, examples: Iterable[Example]) -> list[Example]:
        """The examples and their variants, in today's names."""

        def changed(text: Any) -> Any:
            return replace(text, target=renamed(text.target, self.current)) if text.target else text

        if not self.renames:
            return list(examples)
        return [replace(changed(each), variants=tuple(map(changed, each.variants))) for each in examples]

    def with_label(self, name: str, description: str = "") -> Self:
        """With one more label. One that is there already only gets the description."""
        name = _checked_name(name)
        known = {label_key(label): label for label in (*self.labels, *self.renames)}
        name = known.get(label_key(name), name)
        if name in known.values() and not description:
            return self
        return replace(self, added={**self.added, name: description})

    def with_rename(self, old: str, new: str, answered: Iterable[str] = ()) -> Self:
        """Renaming a label to another one joins the two. A rename that was made already changes nothing.

        `old` may also be among the labels that were `answered` with, and that the training data has lost since.
        """
        new = _checked_name(new)
        former = {label_key(label): label for label in self.renames}
        if label_key(old) in former:
            return self._repeating(former[label_key(old)], new)
        labels = {label_key(label): label for label in (*map(self.current, answered), *self.labels)}
        if label_key(old) not in labels or label_key(old) in (NONE, SKIP):
            raise CadconError(f"The label to rename, {not_one_of(old, self.labels)}")
        old = labels.pop(label_key(old))
        new = labels.get(label_key(new), new)
        if label_key(new) in former and self.renames[former[label_key(new)]] != old:
            raise CadconError(f'"{new}" is the former name of another label, and old answers use it. Choose another.')
        renames = {before: new if now == old else now for before, now in self.renames.items()} | {old: new}
        return replace(self, renames={before: now for before, now in renames.items() if before != now})

    def _repeating(self, old: str, new: str) -> Self:
        if label_key(self.current(new)) != label_key(self.renames[old]):
            raise CadconError(f'"{old}" is called "{self.renames[old]}" now. Rename that.')
        return self

    def read(self, typed: str, place: str = "") -> Answer:
        """The answer in a cell that is not blank. A word that means no label is an error."""
        if label_key(typed) in (SKIP, self.skip_word):
            return SKIPPED
        find = label_finder(self.labels)
        try:
            return self.updated(self._meanings.get(label_key(word)) or find(word, place) for word in self._words(typed))
        except CadconError as error:
            join = " Join several tags with |." if self.takes_tags else ""
            none = self.write(self.none)
            raise CadconError(f'{error}{join} Write "{none}" if none fits, or "{self.skip_word}" to skip.') from None

    def understood(self, typed: str) -> Answer | None:
        try:
            return self.read(typed)
        except CadconError:
            return None

    def has_former_name(self, typed: str) -> bool:
        former = set(map(label_key, self.renames))
        return bool(former) and any(label_key(word) in former for word in self._words(typed))

    def write(self, answer: Collection[str]) -> str:
        """The cell for an answer: a list only where tags that are joined would be read as others."""
        labels = sorted(answer)
        if not labels:
            return NONE if NO_TAG[0] in self._meanings else NO_TAG[0]
        joined = "|".join(labels)
        return joined if len(labels) == 1 or self._words(joined) == labels else json.dumps(labels, ensure_ascii=False)

    @property
    def skip_word(self) -> str:
        return SKIP if "s" in self._meanings else "s"

    @cached_property
    def _meanings(self) -> dict[str, str]:
        """Of two meanings of a word, the later one here holds."""
        words = {**self.label_map, **{name: label for label, name in self.label_names.items()}, **self.renames}
        meanings = {label_key(word): self.current(label) for word, label in words.items() if label}
        meanings |= {label_key(label): label for label in self.labels}
        known = set(self.labels)
        meanings = {word: label for word, label in meanings.items() if label in known}
        return meanings if self.takes_tags else meanings | {NONE: NONE}

    def _words(self, typed: str) -> list[str]:
        if not self.takes_tags or label_key(typed) in self._meanings:
            return [typed]
        if is_list(typed):
            return tags_of(typed, "An answer", "label")
        if label_key(typed) in (*NO_TAG, NONE):
            return []
        return split_cells({0: [typed]}, {0: typed}, self._meanings, exact=True)[0] or [typed]


def _checked_name(name: str) -> str:
    name = tidy_label(name)
    if not name or label_key(name) in (NONE, SKIP):
        raise CadconError(f'"{name}" cannot be the name of a label. Choose another.')
    return name
