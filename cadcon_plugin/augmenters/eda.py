"""Easy data augmentation."""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import Annotated, Literal, get_args

import regex
from pydantic import Field

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.config.types import Count
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.text.nltk_data import require_nltk_data
from cadcon_plugin.text.words import Word, delete_words, find_words, match_case, splice

Operation = Literal["replace", "insert", "swap", "delete"]
_WORD_START = regex.compile(r"[@#'’]?\w")
# In text that is already tokenised, as in "one man 's quest".
_LOOSE_CLITIC = regex.compile(r"(?<= ['’])(?:s|re|ve|ll|d|m)\b", regex.IGNORECASE)


@Augmenter.register("eda")
class Eda(Augmenter):
    """Easy data augmentation (Wei and Zou 2019): one random edit of a few words, with the label kept.

    With n = max(1, floor(rate × words)), the `operations` are: `replace` n words by WordNet synonyms, `insert` n
    synonyms, `swap` n pairs of words, and `delete` each word with probability `rate`. Stop words get no synonyms.
    It is for English, and needs NLTK's downloads wordnet and stopwords.

    Our own choices: capitals and all text outside the edit are kept, both texts of a pair are edited, and a variant
    that came out unchanged is dropped. WordNet knows no context, so a synonym may not fit.
    """

    makes = ("extra",)
    takes_tags = True

    def __init__(
        self,
        rate: Annotated[float, Field(gt=0, le=1)] = 0.1,
        variants: Count = 1,
        operations: Annotated[Sequence[Operation], Field(min_length=1)] = get_args(Operation),
    ) -> None:
        self.rate = rate
        self.variants = variants
        self.operations = operations

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        if {"replace", "insert"}.intersection(self.operations):
            _stop_words()

    def augment(self, example: Example, rng: Random) -> Iterator[Variant]:
        if example.text.strip():
            for _ in range(self.variants):
                text = self._edit(example.text, rng)
                yield Variant(text, example.text_pair and self._edit(example.text_pair, rng), example.label)

    def _edit(self, text: str, rng: Random) -> str:
        operation, words = rng.choice(self.operations), _whole_words(text)
        if operation == "delete":
            return _delete(text, words, self.rate, rng)
        edit = {"replace": _replace, "insert": _insert, "swap": _swap}[operation]
        # Without the small term, 0.29 × 100 would round down to 28.
        return edit(text, words, max(1, int(self.rate * len(words) + 1e-9)), rng)


def _replace(text: str, words: list[Word], count: int, rng: Random) -> str:
    known = [word for word in words if _synonyms(word.text.lower())]
    chosen = rng.sample(known, min(count, len(known)))
    return splice(
        text,
        [(word.start, word.end, match_case(rng.choice(_synonyms(word.text.lower())), word.text)) for word in chosen],
    )


def _insert(text: str, words: list[Word], count: int, rng: Random) -> str:
    choices = [synonyms for word in words if (synonyms := _synonyms(word.text.lower()))]
    if not choices:
        return text
    places = [rng.choice(words).start for _ in range(count)]
    return splice(text, [(place, place, f"{rng.choice(rng.choice(choices))} ") for place in places])


def _swap(text: str, words: list[Word], count: int, rng: Random) -> str:
    if len(words) < 2:
        return text
    order = [word.text for word in words]
    for _ in range(count):
        first, second = rng.sample(range(len(order)), 2)
        order[first], order[second] = order[second], order[first]
    return splice(text, [(word.start, word.end, new) for word, new in zip(words, order, strict=True)])


def _delete(text: str, words: list[Word], rate: float, rng: Random) -> str:
    doomed = [word for word in words if rng.random() < rate]
    if doomed and len(doomed) == len(words):
        doomed.remove(rng.choice(doomed))
    return delete_words(text, doomed)


def _whole_words(text: str) -> list[Word]:
    """Words without punctuation and markup. "don't" is one, so that no edit strands its "n't"."""
    words: list[Word] = []
    for word in find_words(text):
        if not _WORD_START.match(word.text):
            continue
        start = word.start - 1 if _LOOSE_CLITIC.match(text, word.start) else word.start
        if words and words[-1].end == start:
            start = words.pop().start
        words.append(Word(text[start : word.end], start, word.end))
    return words


@cache
def _stop_words() -> frozenset[str]:
    from nltk.corpus import stopwords

    for name in ("wordnet", "stopwords"):
        require_nltk_data(f"corpora/{name}", "eda needs both wordnet and stopwords.")
    return frozenset(stopwords.words("english"))


@cache
def _synonyms(word: str) -> tuple[str, ...]:
    from nltk.corpus import wordnet

    if word in _stop_words() or not word.replace("-", "").isalpha():
        return ()
    names = {name.replace("_", " ").lower() for synset in wordnet.synsets(word) for name in synset.lemma_names()}
    return tuple(sorted(names - {word}))
