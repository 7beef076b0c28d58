"""Telling when two spellings are one label."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set, listing, not_one_of
from cadcon_plugin.data.example import Example

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d{1,2})?", re.IGNORECASE)


def tidy_label(label: str) -> str:
    label = " ".join(label.split())
    number = _WHOLE_NUMBER.fullmatch(label)
    return number[1] if number else label


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Equal for `Positive` and `positive `, for `1` and `1.0`, and for both ways to encode `é`."""
    return tidy_label(unicodedata.normalize("NFKC", label)).casefold()


def as_number(label: str) -> float | None:
    """With a decimal point or comma."""
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label.strip()) else None


def labels_of(examples: Iterable[Example]) -> list[str]:
    """The labels of the examples and their variants, in the order that a model numbers them."""
    return sorted({text.label for ex in examples for text in ex.texts if text.label is not None})


def unify_spellings(examples: Sequence[Example], source: str) -> list[Example]:
    """Give each label its commonest spelling, and tell the user where that joins several."""
    spellings = Counter(text.label for ex in examples for text in ex.texts if text.label is not None)
    by_key: defaultdict[str, list[str]] = defaultdict(list)
    for spelling, _ in spellings.most_common():
        by_key[label_key(spelling)].append(spelling)
    for same in by_key.values():
        if len(same) > 1:
            quoted = listing(f'"{spelling}"' for spelling in same)
            messages.note(f'{source}: the labels {quoted} are read as one, "{tidy_label(same[0])}".')
    chosen = {spelling: tidy_label(same[0]) for same in by_key.values() for spelling in same}
    return [_relabel(example, lambda label, _: chosen[label]) for example in examples]


def _relabel(example: Example, change: Callable[[str, str], str]) -> Example:
    def changed(label: str | None) -> str | None:
        return None if label is None else change(label, example.place or f"example {example.id}")

    variants = tuple(replace(variant, label=changed(variant.label)) for variant in example.variants)
    label = changed(example.label)
    return replace(example, label=label, variants=variants) if variants or label != example.label else example


def label_finder(labels: Sequence[str]) -> Callable[[str, str], str]:
    """A function from any spelling, and the place it was found, to the spelling in `labels`."""
    by_key = {label_key(label): label for label in labels}

    def find(label: str, place: str) -> str:
        if label in labels:
            return label
        try:
            return by_key[label_key(str(label))]
        except KeyError:
            raise CadconError(f"{place}: label {not_one_of(str(label), labels)}") from None

    return find


def align_labels(examples: Sequence[Example], labels: Sequence[str]) -> list[Example]:
    """Spell labels as training did. One that training never saw is an error."""
    find = label_finder(labels)
    respelled: dict[str, str] = {}

    def aligned(label: str, place: str) -> str:
        try:
            found = find(label, place)
        except CadconError as error:
            raise CadconError(
                f"{error} Those are the labels of the training data: correct this one, rename it with "
                f"{how_to_set('label_map')}, or drop its rows with {how_to_set('drop_labels', [label])}."
            ) from None
        if found != label:
            respelled[label] = found
        return found

    result = [_relabel(example, aligned) for example in examples]
    for label, found in respelled.items():
        messages.note(f'The label "{label}" is read as the training label "{found}".')
    return result
