"""A text's spelling as a vector: TF-IDF of its runs of two to four characters."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from cadcon_plugin.data.example import Text

SIZE = 2048
# Runs are counted by their hash, so that a model holds no piece of a user's text.
_BUCKETS = 32 * SIZE
_MOST_CHARACTERS = 600


def count_runs(texts: Sequence[Text]) -> Any:
    """A sparse matrix with a row for each text."""
    return _vectorizer().transform([f"{each.text} {each.text_pair or ''}"[:_MOST_CHARACTERS] for each in texts])


def rarities(counts: Any) -> np.ndarray:
    """The inverse document frequency of each run."""
    texts_with_run = np.bincount(counts.indices, minlength=_BUCKETS)
    return np.asarray(1 + np.log((1 + counts.shape[0]) / (1 + texts_with_run)), dtype=np.float32)


def spelling_vectors(counts: Any, rarity: np.ndarray) -> np.ndarray:
    """(texts, SIZE), each of about unit length. Runs that share a column have alternate signs, and so cancel out."""
    from scipy.sparse import csr_array

    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    values = (1 + np.log(counts.data)) * rarity[counts.indices]
    values /= np.sqrt(np.bincount(rows, values**2))[rows]
    turns, columns = np.divmod(counts.indices, SIZE)
    signed = np.where(turns % 2, -values, values)
    return np.asarray(csr_array((signed, columns, counts.indptr), shape=(counts.shape[0], SIZE)).toarray())


@cache
def _vectorizer() -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), n_features=_BUCKETS, alternate_sign=False, norm=None, dtype=np.float32
    )
