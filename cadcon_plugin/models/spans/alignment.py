"""From characters to the words that a span model chooses among, and back."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import regex

from cadcon_plugin.data.example import Span
from cadcon_plugin.encoder.tokens import TextEncoder, Tokens

WordRange = tuple[int, int]
"""The numbers of a span's first and last word."""

# Byte-level vocabularies have one token for `".` or `),` and a span often ends between the two marks.
_BETWEEN_MARKS = regex.compile(r"(?<=([\p{P}\p{S}]))(?!\1)(?=[\p{P}\p{S}])")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
_INSIDE_WORD = regex.compile(rf"(?<={_LETTER})(?={_LETTER})", regex.VERSION1)
_ACCENTS = regex.compile(r"\p{M}*")


class TokenWord(NamedTuple):
    """A run of letters and digits, or a mark: its characters, and the numbers of its first and last token."""

    start: int
    end: int
    first: int
    last: int


@dataclass(frozen=True)
class Alignment:
    text: str
    words: list[TokenWord]
    windows: list[Tokens]
    """Overlapping inputs that cover the whole text. Most texts have one."""
    rows: list[int]
    """Each token's place in the windows laid end to end, in the window where it has most context."""

    def word_range(self, span: Span | None) -> WordRange | None:
        """The words that a span touches. So a span grows to whole words, and loses the spaces at its ends."""
        if span is None:
            return None
        first = bisect_right(self.words, span.start, key=lambda word: word.end)
        last = bisect_left(self.words, span.end, key=lambda word: word.start) - 1
        return (first, last) if first <= last else None

    def span(self, words: WordRange | None) -> Span | None:
        return None if words is None else Span(self.words[words[0]].start, self.words[words[1]].end)


def align(encoder: TextEncoder, texts: Sequence[str]) -> list[Alignment]:
    cuts = [[0, *(match.start() for match in _BETWEEN_MARKS.finditer(text)), len(text)] for text in texts]
    parts = [text[start:end] for text, own in zip(texts, cuts, strict=True) for start, end in pairwise(own)]
    encodings = iter(encoder.backend.encode_batch(parts, add_special_tokens=False))
    alignments = []
    for text, own in zip(texts, cuts, strict=True):
        ids: list[int] = []
        offsets: list[tuple[int, int]] = []
        for cut in own[:-1]:
            encoding = next(encodings)
            ids += encoding.ids
            offsets += [(cut + start, cut + end) for start, end in encoding.offsets]
        alignments.append(Alignment(text, _words(text, offsets), *_windows(encoder, ids)))
    return alignments


def _words(text: str, offsets: Iterable[tuple[int, int]]) -> list[TokenWord]:
    words: list[TokenWord] = []
    for token, (start, end) in enumerate(offsets):
        piece = text[start:end]
        if not piece.strip():
            continue
        start, end = end - len(piece.lstrip()), start + len(piece.rstrip())
        # An uncased tokenizer leaves a combining accent out of its letter's offsets.
        end += len(accents[0]) if (accents := _ACCENTS.match(text, end)) else 0
        if words and (start < words[-1].end or (start == words[-1].end and _INSIDE_WORD.match(text, start))):
            words[-1] = words[-1]._replace(end=max(end, words[-1].end), last=token)
        else:
            words.append(TokenWord(start, end, token, token))
    return words


def _windows(encoder: TextEncoder, ids: list[int]) -> tuple[list[Tokens], list[int]]:
    room = encoder.room()
    last_start = max(0, len(ids) - room)
    starts = [*range(0, last_start, room // 2), last_start]
    handovers = [0, *((earlier + room + later) // 2 for earlier, later in pairwise(starts)), len(ids)]
    windows: list[Tokens] = []
    rows: list[int] = []
    row = encoder.frame([[-1]]).ids.index(-1)
    for start, (first, end) in zip(starts, pairwise(handovers), strict=True):
        windows.append(encoder.frame([ids[start : start + room]]))
        rows += range(row + first - start, row + end - start)
        row += len(windows[-1].ids)
    return windows, rows


def overlap(one: WordRange | None, other: WordRange | None) -> bool:
    return one is not None and other is not None and one[0] <= other[1] and other[0] <= one[1]
