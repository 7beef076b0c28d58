"""Splitting running English text into sentences, with offsets and without a download."""

import re
from functools import cache
from itertools import pairwise
from typing import Any

from cadcon_plugin.data.example import Span

# One line end may be mere wrapping. A blank line, a list item or a Markdown heading starts afresh.
# So does what follows the full stop of another script, which Punkt does not know.
_BLOCK_START = re.compile(
    r"(?:\r\n|\r(?!\n)|\n)(?=[^\S\r\n]*(?:[\r\n]|(?:[-*•]|#+|\d{1,2}[.)])[ \t]))|[\f\u2029]|[。！？।؟۔]+[」』”）]*"
)
_ABBREVIATIONS = (
    "mr mrs ms dr prof sr jr st mt gen gov sen rep rev lt col sgt capt messrs inc corp co ltd bros dept vs v etc e.g "
    "i.e cf al fig vol approx a.m p.m u.s u.k u.n e.u d.c ph.d jan feb aug sep sept oct nov dec"
)
# After an abbreviation, one of these with a capital begins a new sentence.
_STARTERS = "if had were but and the this that it he she we they you there then however"


@cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    parameters.sent_starters = set(_STARTERS.split())
    return PunktSentenceTokenizer(parameters)


def find_sentences(text: str) -> list[Span]:
    """Every character but the spaces between sentences is in one of them."""
    sentences = []
    for start, end in pairwise([0, *(match.end() for match in _BLOCK_START.finditer(text)), len(text)]):
        block = text[start:end]
        for first, last in _punkt().span_tokenize(block):
            sentence = block[first:last]
            if sentence.strip():
                sentences.append(Span(start + last - len(sentence.lstrip()), start + first + len(sentence.rstrip())))
    return sentences
