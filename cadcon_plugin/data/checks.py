"""The checks on examples that read well and would train badly."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, how_to_set, listing
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.labels import as_number, count_labels, has_tags, labels_of

MAX_LABELS = 2000
_MOST_GRADES = 12
_MANY_LABELS = 20


def check_examples(examples: Sequence[Example], source: str, held_out: bool = False, exact: bool = False) -> None:
    """For all labelled data, as it is read. With `exact`, numbers are taken for classes, however many."""
    counts = count_labels(examples)
    tagged = has_tags(examples)
    if not (exact or tagged):
        _refuse_scores(counts, source)
    if len(counts) > MAX_LABELS:
        raise CadconError(
            f"{source} has {len(counts):,} labels ({listing(counts, 3)}), over the limit of {MAX_LABELS:,}. Name "
            f"the column of labels with {how_to_set('label')}, or join them into fewer."
        )
    if not held_out and (rare := [f'"{label}"' for label, count in counts.items() if count == 1]):
        messages.warn(f"{source}: only one example has the label {listing(rare)}. Is it misspelt?")
    by_text: defaultdict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_text[text_key(example)].append(example)

    def said(example: Example) -> str | None:
        return ", ".join(sorted(example.target or ())) if tagged else example.label

    if torn := [same for same in by_text.values() if len(same) > 1 and len(set(map(said, same))) > 1]:
        first = listing(f'{ex.place.removeprefix(f"{source}, ") or ex.id} is "{said(ex)}"' for ex in torn[0])
        what = "sets of tags" if tagged else "labels"
        messages.warn(f"{source}: {counted(len(torn), 'text')} with two {what} or more. In the first, {first}.")


def _refuse_scores(counts: Counter[str], source: str) -> None:
    numbers = sorted(number for label in counts if (number := as_number(label)) is not None)
    if len(numbers) < max(3, len(counts)):
        return
    mostly_once = len(numbers) > counts.total() / 2
    if all(number.is_integer() for number in numbers):
        scores = mostly_once and len(numbers) > _MANY_LABELS
    else:
        scores = len(numbers) > _MOST_GRADES or (mostly_once and not all((2 * each).is_integer() for each in numbers))
    if scores:
        middle = f"{0.5 if 0 <= numbers[0] < 0.5 < numbers[-1] <= 1 else numbers[len(numbers) // 2]:g}"
        bins = how_to_set("label_map", {f"..{middle}": "low", f"{middle}..": "high"})
        raise CadconError(
            f"{source}: the labels look like scores, and hardly classes: {len(numbers):,} labels in "
            f"{counted(counts.total(), 'row')}, from {numbers[0]:g} to {numbers[-1]:g}. Bin a continuous scale by "
            f"range, as with {bins}. If the column is the wrong one, name another with {how_to_set('label')}; if "
            f"each number is a class, use {how_to_set('exact_labels', True)}."
        )


def check_training(examples: Sequence[Example], source: str) -> None:
    labels = labels_of(examples)
    if len(labels) < 2 and has_tags(examples):
        fix = f"Train it against the rest, with {how_to_set('one_vs_rest', labels[0])}." if labels else ""
        raise CadconError(f"{source} has {counted(len(labels), 'tag')}. {fix or 'Check the label column.'}")
    if len(labels) == 1:
        raise CadconError(
            f'{source}: every example has the label "{labels[0]}", which is one class, and a classifier needs two or '
            "more. Check the label column, and any map or filter of labels."
        )


def warn_of_one_label(examples: Sequence[Example], source: str) -> None:
    """For data that is to choose between models."""
    if len(labels := labels_of(examples)) == 1 and not has_tags(examples):
        messages.warn(
            f'{source} has only one label, "{labels[0]}", in its {counted(len(examples), "row")}, so a model that '
            "always gives that answer scores best on it."
        )


def text_key(text: Text) -> str:
    """Equal for texts that differ only in case and spacing."""
    return " ".join(f"{text.text} {text.text_pair or ''}".casefold().split())


def text_hash(text: Text) -> str:
    """By which a run knows a text again without keeping it."""
    return sha256(text_key(text).encode(errors="surrogatepass")).hexdigest()[:16]


def text_hashes(examples: Iterable[Example]) -> list[str]:
    """Of the originals and their variants."""
    return [text_hash(text) for example in examples for text in example.texts]


def count_shared_texts(train: Sequence[Example], held_out: Sequence[Example]) -> int:
    """How many held-out originals and rewrites are also trained on."""
    seen = {text_key(text) for example in train for text in example.texts}
    return sum(text_key(text) in seen for example in held_out for text in example.texts)
