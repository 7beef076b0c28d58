"""How much a model's answers depend on a term: take the term out of texts, put it into others, and count the flips."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.audit.subjects import Subject
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.storage.files import seed_from
from cadcon_plugin.text.terms import Field, field_text, occurrences
from cadcon_plugin.text.words import delete_words

ROWS = 100
# A term planted later than this could be cut off by a short max_length, and look harmless.
_PLANT_WITHIN_WORDS = 20

Edit = tuple[Example, Example]


class Suspect(NamedTuple):
    term: str
    label: str
    field: Field = "text"


def measure_reliance(
    model: Subject,
    examples: Sequence[Example],
    shortcuts: Sequence[Suspect | Finding],
    rows: int = ROWS,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """`{"term", "label", "field", "removed", "planted"}` for each shortcut, in order.

    The term is removed from up to `rows` originals that have it, and planted in up to `rows` originals of other labels
    that lack it. Each gives `{"n", "flips", "flip_rate", "probability_change"}`: the last is the mean change in the
    probability of the term's label, and it and the rate are None when n is 0. The edits depend on the examples and
    the seed alone, so all models are measured on the same ones.
    """
    if not model.labels:
        raise CadconError("Reliance is measured on a classifier, and this model gives no labels. Use another run.")
    find_label = label_finder(model.labels)
    shuffled = [replace(example, variants=()) for example in Random(seed).sample(examples, len(examples))]
    known: dict[Example, Prediction] = {}

    def flips(edits: list[Edit], label: str) -> dict[str, Any]:
        new = list(dict.fromkeys(text for edit in edits for text in edit if text not in known))
        known.update(zip(new, model.predict(new), strict=True))
        return _summary([(known[before], known[after]) for before, after in edits], label)

    results = []
    with messages.progress("measuring reliance", len(shortcuts), "term") as bar:
        for shortcut in shortcuts:
            term, field = shortcut.term, shortcut.field
            label = find_label(shortcut.label, f'the term "{term}"')
            removed = list(islice(_removals(shuffled, term, field), rows))
            others = [
                example
                for example in shuffled
                if shortcut.label not in ([example.label] if example.label else example.target or ())
            ]
            planted = list(islice(_plantings(others, term, _spelling(removed, term, field), field, seed), rows))
            record = {"term": term, "label": shortcut.label, "field": field}
            results.append(record | {"removed": flips(removed, label), "planted": flips(planted, label)})
            bar.update()
    return results


def _with_text(example: Example, field: Field, text: str) -> Example:
    return replace(example, text=text) if field == "text" else replace(example, text_pair=text)


def _removals(examples: Sequence[Example], term: str, field: Field) -> Iterator[Edit]:
    for example in examples:
        text = field_text(example, field)
        words = {word for place in occurrences(text, term) for word in place}
        if words and (rest := delete_words(text, words)).strip():
            yield example, _with_text(example, field, rest)


def _spelling(removed: Sequence[Edit], term: str, field: Field) -> str:
    """As the data most often writes it, since "spielberg" is not "Spielberg" to a cased model."""
    texts = (field_text(example, field) for example, _ in removed)
    spellings = Counter(text[place[0].start : place[-1].end] for text in texts for place in occurrences(text, term))
    return spellings.most_common(1)[0][0] if spellings else term


def _plantings(examples: Sequence[Example], term: str, spelling: str, field: Field, seed: int) -> Iterator[Edit]:
    for example in examples:
        text = field_text(example, field)
        if text.strip() and not occurrences(text, term):
            starts = islice(re.finditer(r"(?<!\S)(?!/?>)\S", text), _PLANT_WITHIN_WORDS)
            start = Random(seed_from(seed, text)).choice([match.start() for match in starts] or [0])
            yield example, _with_text(example, field, f"{text[:start]}{spelling} {text[start:]}")


def _summary(pairs: Sequence[tuple[Prediction, Prediction]], label: str) -> dict[str, Any]:
    def probability(prediction: Prediction) -> float:
        return (prediction.probabilities or {}).get(label, float(prediction.guess == label))

    def answer(prediction: Prediction) -> str | bool | None:
        """Of tags, only whether it has this one."""
        guess = prediction.guess
        return label in guess if isinstance(guess, list) else guess

    flips = sum(answer(before) != answer(after) for before, after in pairs)
    change = sum(probability(after) - probability(before) for before, after in pairs)
    return {
        "n": len(pairs),
        "flips": flips,
        "flip_rate": flips / len(pairs) if pairs else None,
        "probability_change": change / len(pairs) if pairs else None,
    }
