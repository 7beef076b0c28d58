"""Terms, and where they stand in a text.

A term is a word or phrase, several of those joined by " | ", a `TermClass`, or `Style`. The last two are spelt in
brackets, as "(hashtags)", which `parse_term` reads.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

import pydantic
import regex

from cadcon_plugin.data.example import Text
from cadcon_plugin.text.words import Word, find_words

Field = Literal["text", "text_pair"]
FIELDS: tuple[Field, ...] = ("text", "text_pair")

OR = " | "


class TermClass(StrEnum):
    HASHTAGS = "(hashtags)"
    HANDLES = "(handles)"
    URLS = "(urls)"
    MARKUP = "(markup)"
    NUMBERS = "(numbers)"
    NAMES = "(names)"

    @property
    def noun(self) -> str:
        """What one member is called."""
        return {"URLS": "link", "MARKUP": "piece of markup"}.get(self.name, self.name.lower()[:-1])

    @staticmethod
    @lru_cache(1 << 12)
    def of(word: str) -> "TermClass | None":
        """For the classes that a word shows by itself, which names do not."""
        return next((name for name, pattern in _PATTERNS.items() if pattern.match(word)), None)


class Style(StrEnum):
    """Length and register. It stands at no place in a text."""

    STYLE = "(style)"


NAMES = TermClass.NAMES
_BY_SPELLING = {str(term): term for term in (*TermClass, *Style)}
_PATTERNS = {
    TermClass.HASHTAGS: regex.compile(r"#\w*\p{L}"),
    TermClass.HANDLES: regex.compile(r"@\w"),
    TermClass.URLS: regex.compile(r"https?://"),
    TermClass.MARKUP: regex.compile(r"</?\w"),
    TermClass.NUMBERS: regex.compile(r"\d"),
}
_HAN, _HIRAGANA = regex.compile(r"\p{Han}"), regex.compile(r"\p{Hiragana}")
_ADDED_SPACE = regex.compile(r"(?<=[\p{Han}\p{Hiragana}]) | (?=[\p{Han}\p{Hiragana}])")
_LOOSE_CLITIC = regex.compile(r" (?=['’](?:s|re|ve|ll|d|m)\b)", regex.IGNORECASE)
_CAPITALISED = regex.compile(r"\p{Lu}[\p{L}\p{M}'’-]*\p{Ll}\p{M}*")
_WITHIN_NAMES = frozenset(["al", "and", "da", "de", "del", "di", "do", "el", "es", "la", "of", "van", "von"])


class Place(NamedTuple):
    term: str
    first: int
    stop: int
    """The words `words[first:stop]`."""


def field_text(text: Text, field: Field) -> str:
    return getattr(text, field) or ""


@lru_cache(1 << 16)
def word_key(word: str) -> str:
    """Equal for words that differ only in case or in the style of apostrophe."""
    return word.lower().replace("’", "'").replace(" ", "")


def parse_term(spelling: str) -> str:
    """The `TermClass` or `Style` that it spells, or else the words as they are."""
    return _BY_SPELLING.get(spelling, spelling)


def kind_of(words: str) -> Literal["word", "phrase", "punctuation", "markup"]:
    if " " in words:
        return "phrase"
    if len(words) > 2 and words[0] == "<":
        return "markup"
    return "word" if any(map(str.isalnum, words)) else "punctuation"


def length_in_words(phrase: str) -> float:
    """A word has about two Chinese characters, or three of hiragana, each of which a term sets apart."""
    words = [word for word in phrase.split(" ") if any(map(str.isalnum, word))]
    return sum(1 / 2 if _HAN.match(word) else 1 / 3 if _HIRAGANA.match(word) else 1 for word in words)


def unspaced(phrase: str) -> str:
    """Without the spaces that a term puts into Chinese and Japanese."""
    return _ADDED_SPACE.sub("", phrase)


def tidy_term(typed: str) -> str:
    """A term as a user typed it, in the spelling that the audit gives it."""
    if (lower := typed.strip().lower()) in _BY_SPELLING:
        return parse_term(lower)
    return OR.join(" ".join(map(word_key, _typed_words(part))) for part in typed.split(OR))


def _typed_words(phrase: str) -> list[str]:
    """A clitic such as "'m" is one word only after a letter, where a term writes a space."""
    return [word.text for word in find_words("a" + _LOOSE_CLITIC.sub("", f" {phrase}"))][1:]


Terms = Annotated[
    Sequence[Annotated[str, pydantic.AfterValidator(tidy_term), pydantic.Field(min_length=1)]],
    pydantic.Field(min_length=1),
]
"""As a setting."""


def starts_sentence(words: Sequence[Word], index: int) -> bool:
    before = words[index - 1].text if index else "."
    return before != "," and (not before[-1].isalnum() or before[0] in "@#" or "://" in before)


class TermFinder:
    """Finds many terms in one pass. Words in `keep` are no part of a class, and `ordinary` ones make no name."""

    def __init__(self, terms: Iterable[str], keep: Iterable[str] = (), ordinary: Iterable[str] = ()) -> None:
        self.ordinary = set(ordinary)
        self.terms = list(dict.fromkeys(map(parse_term, terms)))
        self.keep = {part for term in keep for part in term.split(OR)}
        self._classes = {term for term in self.terms if isinstance(term, TermClass)}
        self._by_first_word: defaultdict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for term in self.terms:
            for keys in (part.split(" ") for part in term.split(OR) if not isinstance(term, TermClass | Style)):
                self._by_first_word[keys[0]].append((term, keys))

    def places(self, words: Sequence[Word]) -> list[Place]:
        """In the order of the text. They may overlap."""
        keys = [word_key(word.text) for word in words]
        found = [
            Place(term, first, first + len(wanted))
            for first, key in enumerate(keys)
            if key in self._by_first_word
            for term, wanted in self._by_first_word[key]
            if keys[first : first + len(wanted)] == wanted
        ]
        if self._classes:
            marked = (at for at, key in enumerate(keys) if not key.isalpha() and (len(key) > 1 or key.isdigit()))
            members = [Place(TermClass.of(keys[at]) or "", at, at + 1) for at in marked]
            if NAMES in self._classes:
                members += [each for each in _names(words) if not self._is_ordinary(keys[each.first : each.stop])]
            found += [
                place
                for place in members
                if place.term in self._classes and " ".join(keys[place.first : place.stop]) not in self.keep
            ]
        return sorted(found, key=lambda place: (place.first, -place.stop))

    def _is_ordinary(self, keys: Sequence[str]) -> bool:
        return all(key in self.ordinary or key in _WITHIN_NAMES for key in keys)


def _names(words: Sequence[Word]) -> Iterator[Place]:
    """Runs of capitalised words, less a sentence's first. A text that is mostly capitalised, as a title, has none."""
    capitalised = [word.text[0].isupper() and bool(_CAPITALISED.fullmatch(word.text)) for word in words]
    capitalised += [False, False]
    if sum(capitalised) > max(4, len(words) / 2):
        return
    first = 0
    while first < len(words):
        stop = first + 1
        if capitalised[first] and not starts_sentence(words, first):
            while capitalised[stop] or (capitalised[stop + 1] and words[stop].text in _WITHIN_NAMES):
                stop += 1
            yield Place(NAMES, first, stop)
        first = stop


@lru_cache(256)
def _finder(term: str) -> TermFinder:
    return TermFinder([term])


# One text is searched for term after term.
_recent_words = lru_cache(16)(find_words)


def occurrences(text: str, term: str) -> list[list[Word]]:
    """The words of each place where `text` has the term."""
    # Finding words is slow, and most texts lack the term.
    squeezed = word_key(text).replace("ς", "σ")
    starts = (part.split(" ")[0].replace("ς", "σ") for part in term.split(OR))
    if not isinstance(parse_term(term), TermClass) and not any(start in squeezed for start in starts):
        return []
    words = _recent_words(text)
    return [words[place.first : place.stop] for place in _finder(term).places(words)]


def split_at_terms(text: str, terms: Sequence[str]) -> list[str]:
    """Every second piece is one of the terms."""
    edges = [0]
    words = find_words(text)
    for place in TermFinder(terms).places(words):
        if words[place.first].start >= edges[-1]:
            edges += [words[place.first].start, words[place.stop - 1].end]
    return [text[start:end] for start, end in pairwise([*edges, len(text)])]
