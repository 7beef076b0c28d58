"""Comparing the words of two sets of texts, of which one is known only by counts that give no text back."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cadcon_plugin.text.terms import word_key
from cadcon_plugin.text.words import find_words

_FEWEST_BINS, _MOST_BINS = 64, 8192
# A text is unfamiliar from this many standard errors.
_UNFAMILIAR_FROM = 2.0


class WordShift(NamedTuple):
    p_value: float
    """The chance of so large a difference between two samples of the same traffic."""
    strangeness: np.ndarray
    """For each new text, how much more it resembles the other new texts than the old ones, in standard errors."""

    @property
    def unfamiliar(self) -> np.ndarray:
        return self.strangeness > _UNFAMILIAR_FROM


@dataclass(frozen=True)
class WordSketch:
    """Each word is hashed to a bin, and `counts` says how many of the `n` texts have a word of each bin.

    There are no more bins than distinct words, so most are filled, and each stands for any number of words.
    """

    n: int
    counts: list[int]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        words = list(map(_words, texts))
        bins = min(_MOST_BINS, max(_FEWEST_BINS, len(set().union(*words))))
        return cls(len(texts), _holds(words, bins).sum(0).astype(int).tolist())

    def most_texts_with(self, term: str) -> int:
        """An upper bound, since other words share a bin. The words of a phrase are set apart by spaces."""
        return min(self.counts[_bin(word, len(self.counts))] for word in term.split(" "))

    def compare(self, texts: Sequence[str]) -> WordShift:
        """A two-sample test of the mean (Chen and Qin 2010), on which bins a text fills, each bin standardised."""
        from scipy import stats

        new = _holds(list(map(_words, texts)), len(self.counts))
        old = np.array(self.counts, dtype=np.float32)
        size = len(texts)
        pooled = (old + new.sum(0)) / (self.n + size)
        # A bin that one text fills, or that all do, says nothing.
        varies = (old + new.sum(0) > 1) & (pooled < 1)
        if not varies.any():
            return WordShift(1.0, np.zeros(size))
        new = new[:, varies]
        old_share = old[varies] / self.n
        weights = 1 / (pooled * (1 - pooled))[varies]

        # Centred on the pooled mean, a product of two texts is about 0 unless they share words.
        centred = (new - pooled[varies]) * np.sqrt(weights)
        products = centred @ centred.T
        np.fill_diagonal(products, 0)
        to_old = centred @ ((old_share - pooled[varies]) * np.sqrt(weights))
        new_share = new.mean(0)
        # Each sample's own noise is taken out of the squared distance between the means.
        noise = new_share * (1 - new_share) / (size - 1) + old_share * (1 - old_share) / (self.n - 1)
        distance = float(weights @ ((new_share - old_share) ** 2 - noise))

        sampling = 1 / self.n + 1 / size
        spreads = _spread_of_products(new, weights)
        z = distance / max(np.sqrt(2 * spreads.mean()) * sampling, 1e-9)
        # One direction, such as length, may hold most of the variance. That gives the statistic its heaviest tail.
        p_value = float(stats.chi2.sf(1 + np.sqrt(2) * z, df=1))
        lead = products.sum(1) / (size - 1) - to_old
        return WordShift(p_value, lead / np.maximum(np.sqrt(spreads * sampling), 1e-9))


def _spread_of_products(new: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each text, the variance of its product with another text of the same sample."""
    centred = (new - new.mean(0)) * np.sqrt(weights)
    products = centred @ centred.T
    np.fill_diagonal(products, 0)
    return np.asarray((products**2).sum(1) / (len(new) - 1))


def _words(text: str) -> set[str]:
    return {word_key(word.text) for word in find_words(text)}


def _bin(word: str, bins: int) -> int:
    return zlib.crc32(word.encode(errors="replace")) % bins


def _holds(texts: Sequence[set[str]], bins: int) -> np.ndarray:
    holds = np.zeros((len(texts), bins), dtype=np.float32)
    for row, words in zip(holds, texts, strict=True):
        row[[_bin(word, bins) for word in words]] = 1
    return holds
