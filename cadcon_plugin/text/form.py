"""A text's length and register, as numbers that say nothing of what it means.

Marks that show feeling, such as "!", capitals and emoji, are left out, since they are often the label itself.
"""

import math

import regex

from cadcon_plugin.data.example import Text

FORM = (
    ("shorter", "longer"),
    ("shorter words", "longer words"),
    ("fewer long words", "more long words"),
    ("fewer small words", "more small words"),
    ("fewer contractions", "more contractions"),
    ("fewer commas", "more commas"),
    ("no final full stop", "a final full stop"),
    ("no capital at the start", "a capital at the start"),
    ("fewer words shared with the first text", "more words shared with the first text"),
)
"""How texts read that have less of each measure, and more."""
_LETTERS = regex.compile(r"(?<![#@\w/.])\p{L}[\p{L}\p{M}]*")
_CONTRACTION = regex.compile(r"\p{L}['’]\p{L}")


def measure_form(example: Text) -> list[float]:
    """A number for each of `FORM`. Of a pair: the second text's, and the share of its words that the first has."""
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
