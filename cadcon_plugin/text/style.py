"""A text's length and register, as numbers that say nothing of what it means.

Marks that show feeling, such as "!", capitals and emoji, are left out, since they are often the label itself.
"""

import math
from typing import NamedTuple

import regex

from cadcon_plugin.data.example import Text


class Trait(NamedTuple):
    """A measure, and how texts read that have less of it, and more."""

    name: str
    less: str
    more: str


TRAITS = (
    Trait("words", "shorter", "longer"),
    Trait("letters_per_word", "shorter words", "longer words"),
    Trait("long_words", "fewer long words", "more long words"),
    Trait("small_words", "fewer small words", "more small words"),
    Trait("contractions", "fewer contractions", "more contractions"),
    Trait("commas", "fewer commas", "more commas"),
    Trait("final_full_stop", "no final full stop", "a final full stop"),
    Trait("first_capital", "no capital at the start", "a capital at the start"),
    Trait("shared_words", "fewer words shared with the first text", "more words shared with the first text"),
)
_LETTERS = regex.compile(r"[\p{Han}\p{Hiragana}]|(?<![#@\w/.])\p{L}[\p{L}\p{M}]*")
_CONTRACTION = regex.compile(r"\p{L}['’]\p{L}")


def measure_style(example: Text) -> list[float]:
    """A number for each of `TRAITS`, the length as its logarithm. Of a pair, the second text's."""
    text = (example.text_pair or example.text).strip()
    words = _LETTERS.findall(text.lower()) or [""]
    first = set(_LETTERS.findall(example.text.lower())) if example.text_pair else set()
    counts = [
        sum(map(len, words)),
        sum(len(word) >= 8 for word in words),
        sum(len(word) <= 3 for word in words),
        len(_CONTRACTION.findall(text)),
        text.count(","),
    ]
    ends = [text.endswith(".") and not text.endswith(".."), text[:1].isupper()]
    overlap = sum(word in first for word in words) / len(words)
    return [math.log(len(words)), *(count / len(words) for count in counts), *map(float, ends), overlap]
