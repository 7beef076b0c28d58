"""Finding words in a text, and editing it without touching anything else."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import regex

_CLITIC = r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b"
# As in Unicode's rules for word boundaries, each character of these scripts is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}"
_LETTER = rf"[^\W{_UNSPACED}]"
_ALONE = regex.compile(rf"[{_UNSPACED}]\p{{M}}*")
_IN_WORD = regex.compile(r"\w")
_WORD = regex.compile(
    rf"""
    (?-i:[A-Za-z]{{2,}}+)(?![\w'’:-])      # most words, which the rules below would be slow to find
    | </?[a-z][a-z0-9]{{0,9}}\ ?/?>        # markup, such as <br />
    | https?://\S+
    | (?:\p{{L}}\.){{2,}}                  # U.S.
    | \d+(?:[.,:]\d+)+
    | (?<=\w){_CLITIC}
    | [@\#]\w(?:(?!{_CLITIC})[-'’]?\w)*
    | {_LETTER}(?:(?!{_CLITIC})[-'’]?{_LETTER})*
    | \.{{2,}} | -{{2,}}
    | (?=\S)\X
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


class Word(NamedTuple):
    text: str
    start: int
    end: int


# A named tuple's own constructor is written in Python, and would take as long as the search.
_new_word = partial(tuple.__new__, Word)


def find_words(text: str) -> list[Word]:
    """Words and punctuation marks, split as in the Penn Treebank: "don't" is "do" and "n't"."""
    return [_new_word((match[0], *match.span())) for match in _WORD.finditer(text)]


def count_words(text: str) -> int:
    """The runs between spaces, and each character of Chinese and Japanese, which have no spaces."""
    if text.isascii() or not _ALONE.search(text):
        return len(text.split())
    return sum(bool(_IN_WORD.match(word.text)) for word in find_words(text))


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Replace `text[start:end]` for each (start, end, replacement). The ranges must not overlap."""
    pieces, position = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])


def delete_words(text: str, words: Iterable[Word]) -> str:
    """Remove words, each with the space before it unless that would join its neighbours."""
    runs: list[list[int]] = []
    for word in sorted(words, key=lambda word: word.start):
        if runs and text[runs[-1][1] : word.start] in ("", " "):
            runs[-1][1] = word.end
        else:
            runs.append([word.start, word.end])
    edits = []
    for start, end in runs:
        before, after = text[start - 1 : start], text[end : end + 1]
        if before == " " and not _in_word(after):
            start -= 1
        elif start == 0 and after == " ":
            end += 1
        edits.append(
            (start, end, " " if _in_word(before) and _in_word(after) and not _ALONE.search(before + after) else "")
        )
    return splice(text, edits)


def _in_word(character: str) -> bool:
    return character != "_" and bool(_IN_WORD.match(character))


def match_case(new: str, old: str) -> str:
    if len(old) > 1 and old.isupper():
        return new.upper()
    return new[:1].upper() + new[1:] if old[:1].isupper() else new
