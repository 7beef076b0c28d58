"""Which of many texts hold each word and phrase."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from scipy import sparse

from cadcon_plugin.text.terms import kind_of, word_key
from cadcon_plugin.text.words import find_words

MAX_PHRASE_WORDS = 3
_SPACE_IN_MARKUP = re.compile(r"(</?[a-z][a-z0-9]{0,9}) (?=/?>)", re.IGNORECASE)


@dataclass(frozen=True)
class TermTable:
    terms: list[str]
    holds: sparse.csc_array
    """(texts, terms): 1 where the text has the term."""


def index_terms(texts: Sequence[str], min_texts: int, counted_texts: int | None = None) -> TermTable:
    """The words, marks and phrases that at least `min_texts` of the first `counted_texts` texts have.

    A phrase is up to three words in a row with no punctuation or markup between them.
    """
    vocabulary, tokens, owners = _number_words(texts)
    may_join = np.array([kind_of(word) == "word" for word in vocabulary], dtype=bool)
    terms: list[str] = []
    blocks = []
    # Each round lengthens by one word only the terms that were common enough in the round before.
    ends, numbers, names = np.arange(len(tokens), dtype=np.int32), tokens, None
    codes = np.arange(len(vocabulary))
    for size in range(1, MAX_PHRASE_WORDS + 1):
        holds = sparse.csc_array(
            (np.ones(len(ends), dtype=bool), (owners[ends], numbers)), shape=(len(texts), len(codes))
        )
        common = holds[:counted_texts].sum(axis=0) >= min_texts
        names = list(_names(codes[common], names, vocabulary))
        terms += names
        blocks.append(holds[:, common])
        if size < MAX_PHRASE_WORDS:
            if size == 1:
                may_join &= common
            following = np.minimum(ends + 1, len(tokens) - 1)
            grows = common[numbers] & (following > ends) & (owners[following] == owners[ends])
            grows &= may_join[tokens[ends]] & may_join[tokens[following]]
            ends, stems = following[grows], (np.cumsum(common) - 1)[numbers[grows]]
            codes, numbers = np.unique(stems * len(vocabulary) + tokens[ends], return_inverse=True)
    return TermTable(terms, sparse.hstack(blocks, format="csc", dtype=np.int32))


def _names(codes: np.ndarray, stems: list[str] | None, vocabulary: list[str]) -> Iterator[str]:
    for code in codes.tolist():
        stem, last = divmod(code, len(vocabulary))
        yield vocabulary[last] if stems is None else f"{stems[stem]} {vocabulary[last]}"


def _number_words(texts: Sequence[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The vocabulary, the number of each word of each text in turn, and the text that each came from."""
    numbers: dict[str, int] = {}

    # The runs between spaces repeat so much that splitting each once saves most of the time.
    @cache
    def split(run: str) -> list[int]:
        return [numbers.setdefault(word_key(word.text), len(numbers)) for word in find_words(run)]

    tokens, bounds = array("i"), [0]
    for text in texts:
        tokens.extend(chain.from_iterable(map(split, _SPACE_IN_MARKUP.sub(r"\1", text).split())))
        bounds.append(len(tokens))
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(bounds))
    return list(numbers), np.array(tokens, dtype=np.int32), owners
