"""Which of many texts hold each word and phrase."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from cadcon_plugin.text.terms import kind_of, word_key
from cadcon_plugin.text.words import find_words

MAX_PHRASE_WORDS = 3
_BITS = 63
_SPACE_IN_MARKUP = re.compile(r"(</?[a-z][a-z0-9]{0,9}) (?=/?>)", re.IGNORECASE)


@dataclass(frozen=True)
class TermTable:
    terms: list[str]
    holds: sparse.csc_array
    """(texts, terms): 1 where the text has the term."""


def index_terms(
    texts: Sequence[str], min_texts: int, counted_texts: int | None = None, most_words: int = MAX_PHRASE_WORDS
) -> TermTable:
    """The words, marks and phrases that at least `min_texts` of the first `counted_texts` texts have.

    A phrase is up to `most_words` in a row with no punctuation or markup between them.
    """
    vocabulary, tokens, owners = _number_words(texts)
    may_join = np.array([kind_of(word) == "word" for word in vocabulary], dtype=bool)
    terms: list[str] = []
    blocks = []
    # Each round lengthens by one word only the terms that were common enough in the round before.
    ends, codes, names = np.arange(len(tokens), dtype=np.int32), tokens.astype(np.int64), None
    for size in range(1, most_words + 1):
        codes, ends = _sorted_by(codes, ends)
        starts_term, rows = _changes(codes), owners[ends]
        starts_cell = starts_term | _changes(rows)
        numbers = np.cumsum(starts_term, dtype=np.int32) - 1
        counted = starts_cell & (rows < (len(texts) if counted_texts is None else counted_texts))
        common = np.bincount(numbers[counted], minlength=starts_term.sum()) >= min_texts
        names = list(_names(codes[starts_term][common], names, vocabulary))
        terms += names
        kept = common[numbers]
        numbers, ends = (np.cumsum(common, dtype=np.int32) - 1)[numbers[kept]], ends[kept]
        rows, columns = rows[kept & starts_cell], numbers[starts_cell[kept]]
        bounds = np.searchsorted(columns, np.arange(len(names) + 1, dtype=np.int32)).astype(np.int32)
        blocks.append(sparse.csc_array((np.ones(len(rows), dtype=np.int32), rows, bounds), (len(texts), len(names))))
        if size == 1:
            joins = (may_join & common)[tokens]
            # Whether a phrase may go on from each word to the next.
            joins = np.r_[joins[:-1] & joins[1:] & (owners[:-1] == owners[1:]), False]
        grows = joins[ends]
        ends = ends[grows] + 1
        codes = numbers[grows].astype(np.int64) * len(vocabulary) + tokens[ends]
    return TermTable(terms, sparse.hstack(blocks, format="csc"))


def _sorted_by(codes: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By code and then by place. Sorting both as one number, where that fits, is ten times as quick as an argsort."""
    bits = int(places.max(initial=0)).bit_length()
    if int(codes.max(initial=0)).bit_length() + bits > _BITS:
        order = np.lexsort((places, codes))
        return codes[order], places[order]
    packed = codes << bits | places
    packed.sort()
    return packed >> bits, (packed & (1 << bits) - 1).astype(np.int32)


def _changes(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.r_[True, values[1:] != values[:-1]][: len(values)])


def _names(codes: np.ndarray, stems: list[str] | None, vocabulary: list[str]) -> Iterator[str]:
    for code in codes.tolist():
        stem, last = divmod(code, len(vocabulary))
        yield vocabulary[last] if stems is None else f"{stems[stem]} {vocabulary[last]}"


def _number_words(texts: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The vocabulary, the number of each word of each text in turn, and the text that each came from."""
    numbers: dict[str, int] = {}

    # The runs between spaces repeat so much that splitting each once saves most of the time.
    @cache
    def split(run: str) -> bytes:
        words = [run] if run.isascii() and run.isalpha() else (word.text for word in find_words(run))
        return array("i", [numbers.setdefault(word_key(word), len(numbers)) for word in words]).tobytes()

    tokens, bounds = array("i"), [0]
    for text in texts:
        tokens.frombytes(b"".join(map(split, _SPACE_IN_MARKUP.sub(r"\1", text).split())))
        bounds.append(len(tokens))
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(bounds))
    return list(numbers), np.array(tokens, dtype=np.int32), owners
