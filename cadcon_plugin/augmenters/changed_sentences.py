"""The `changed_sentences` augmenter."""

import re
from collections.abc import Iterator
from random import Random

import regex
from rapidfuzz import fuzz, process

from cadcon_plugin.augmenters.base import Augmenter
from cadcon_plugin.config.types import Count, Fraction
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.text.sentences import find_sentences

_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)


@Augmenter.register("changed_sentences")
class ChangedSentences(Augmenter):
    """Short labelled pairs cut from long ones: a sentence that a rewrite changed, before and after the change.

    What a label-flipping rewrite changed is evidence for the label, so each of the two sentences takes the label of
    its text. `pairs` are drawn for each original. Two sentences are a pair if each is the other's closest match and
    they are at least `min_similarity` alike, by characters. Texts of one sentence, and sentence pairs, give none.
    """

    refresh = "epoch"
    makes = ("extra",)

    def __init__(self, pairs: Count = 2, min_similarity: Fraction = 0.5) -> None:
        self.pairs = pairs
        self.min_similarity = min_similarity
        self._found: dict[tuple[str, str], list[tuple[str, str]]] = {}

    def augment(self, example: Example, rng: Random) -> Iterator[Variant]:
        if example.text_pair is not None:
            return
        candidates = [
            (before, after, rewrite.label)
            for rewrite in example.counterfactuals
            for before, after in self._changes(example.text, rewrite.text)
        ]
        for before, after, label in rng.sample(candidates, min(self.pairs, len(candidates))):
            yield Variant(before, label=example.label)
            yield Variant(after, label=label)

    def _changes(self, original: str, rewrite: str) -> list[tuple[str, str]]:
        if (original, rewrite) not in self._found:
            old, new = _sentences(original), _sentences(rewrite)
            changes = []
            if len(old) > 1 and new:
                alike = process.cdist(old, new, scorer=fuzz.ratio)
                closest_old = alike.argmax(0)
                changes = [
                    (old[row], new[column])
                    for row, column in enumerate(alike.argmax(1))
                    if closest_old[column] == row
                    and alike[row, column] >= 100 * self.min_similarity
                    and _words(old[row]) != _words(new[column])
                ]
            self._found[original, rewrite] = changes
        return self._found[original, rewrite]


def _sentences(text: str) -> list[str]:
    return [block[span.start : span.end] for block in _BREAK.split(text) for span in find_sentences(block)]


def _words(sentence: str) -> list[str]:
    return regex.findall(r"\w+", sentence.casefold())
