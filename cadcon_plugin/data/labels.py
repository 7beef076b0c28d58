"""Telling when two spellings are one label."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, how_to_set, listing, not_one_of
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.targets import NONE, is_set, renamed

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[+-]?\d{1,2})?", re.IGNORECASE)


def has_tags(examples: Iterable[Example]) -> bool:
    """Whether any text has several labels, or is known to have none."""
    return any(is_set(text.target) for example in examples for text in example.texts)


def require_one_label(examples: Iterable[Example], source: str, method: str) -> None:
    if has_tags(examples):
        raise CadconError(
            f"{source} has several labels a row, and {method} needs one. Take one tag against the rest, with "
            f"{how_to_set('one_vs_rest')}."
        )


def tidy_label(label: str) -> str:
    label = " ".join(label.split())
    if label.casefold() == NONE:
        return NONE
    number = _WHOLE_NUMBER.fullmatch(label)
    return number[1] if number else label


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """Equal for `Positive` and `positive `, for `1` and `1.0`, and for both ways to encode `é`."""
    return tidy_label(unicodedata.normalize("NFKC", label)).casefold()


def as_number(label: str) -> float | None:
    """With a decimal point or comma."""
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label.strip()) else None


def count_labels(examples: Iterable[Example]) -> Counter[str]:
    """How many of the examples and their variants have each label in their target."""
    return Counter(label for example in examples for text in example.texts for label in text.target or ())


def count_originals(examples: Iterable[Example]) -> Counter[str]:
    """How many of the examples have each label or tag."""
    return Counter(label for each in examples for label in ([each.label] if each.label else sorted(each.target or ())))


def labels_of(examples: Iterable[Example]) -> Labels:
    """The labels of the examples and their variants, in the order that a model numbers them."""
    examples = list(examples)
    return Labels(sorted(count_labels(examples)), has_tags(examples))


def unify_spellings(examples: Sequence[Example], source: str) -> list[Example]:
    """Give each label its commonest spelling, and tell the user where that joins several."""
    spellings = count_labels(examples)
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
    place = example.place or f"example {example.id}"

    def changed(text: Any) -> Any:
        target = text.target and renamed(text.target, lambda label: change(label, place))
        return text if target == text.target else replace(text, target=target)

    result: Example = changed(example)
    return replace(result, variants=tuple(map(changed, example.variants))) if example.variants else result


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
    """Spell labels as training did. One that training never saw is an error, unless it is "(none)"."""
    find = label_finder(labels)
    respelled: dict[str, str] = {}

    def aligned(label: str, place: str) -> str:
        try:
            found = NONE if label == NONE and NONE not in map(label_key, labels) else find(label, place)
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


def has_few_rows(train: Sequence[Example], each_label: int = 10) -> bool:
    """Too few for each label to fine-tune on, or to hold any out."""
    return not has_tags(train) and len(train) < each_label * len(count_labels(train))
