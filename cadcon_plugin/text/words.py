"""Finding words in a text, and editing it without touching anything else."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

_CLITIC = r"(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b"
_WORD = regex.compile(
    rf"""
    </?[a-z][a-z0-9]{{0,9}}\ ?/?>          # markup, such as <br />
    | https?://\S+
    | (?:\p{{L}}\.){{2,}}                  # U.S.
    | \d+(?:[.,:]\d+)+
    | (?<=\w){_CLITIC}
    | [@\#]?\w(?:(?!{_CLITIC})[-'’]?\w)*
    | \.{{2,}} | -{{2,}}
    | (?=\S)\X
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


class Word(NamedTuple):
    text: str
    start: int
    end: int


def find_words(text: str) -> list[Word]:
    """Words and punctuation marks, split as in the Penn Treebank: "don't" is "do" and "n't"."""
    return [Word(match[0], match.start(), match.end()) for match in _WORD.finditer(text)]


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
        if before == " " and not after.isalnum():
            start -= 1
        elif start == 0 and after == " ":
            end += 1
        edits.append((start, end, " " if before.isalnum() and after.isalnum() else ""))
    return splice(text, edits)


def match_case(new: str, old: str) -> str:
    if len(old) > 1 and old.isupper():
        return new.upper()
    return new[:1].upper() + new[1:] if old[:1].isupper() else new
