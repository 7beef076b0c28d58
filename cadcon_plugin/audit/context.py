"""What the other words of a text say: of whether it has a term, and of its label."""

import numpy as np
from scipy import stats

from cadcon_plugin.audit.term_index import TermTable

_FOLDS = 3
_ENOUGH_PAIRS = 200
_RIDGE_STEPS = 8


class Context:
    """Every score of a text is learnt from the other folds. An AUC is None if there are too few pairs to tell."""

    def __init__(self, vocabulary: TermTable, targets: np.ndarray) -> None:
        self._columns = {word: column for column, word in enumerate(vocabulary.terms)}
        self._words = vocabulary.holds.tocsr().astype(np.float32)
        self._texts = self._words.T.tocsr()
        self._anywhere = self._texts.sum(axis=1)
        self._targets = targets
        self._folds = np.random.default_rng(0).permutation(len(targets)) % _FOLDS
        self._seen = (self._folds[:, None] != np.arange(_FOLDS)).astype(np.float32)

    def trace(self, holds: np.ndarray, term: str = "") -> float | None:
        """How well a text's other words tell, among the texts of one label, which have the term that `holds` marks."""
        if not (kept := self._rest(holds, term, also_apart=True)).any():
            return None
        centred = holds - (np.bincount(self._targets, holds) / np.bincount(self._targets))[self._targets]
        return self._auc(self._ridge(kept, centred), holds, self._targets)

    def support(self, holds: np.ndarray, own: np.ndarray, term: str) -> float | None:
        """How well the other words of the term's texts speak for their label, whose rows `own` marks.

        Only words that favour it count: lacking another label's cues is no sign of this one.
        """
        kept = self._rest(holds, term, also_apart=False)
        sides = (self._seen * rows[:, None] for rows in (own, ~own))
        ours, theirs = ((self._texts @ rows + 1) / (rows.sum(0) + 2) for rows in sides)
        scores = self._words @ (np.log(ours / theirs).clip(min=0) * kept[:, None])
        return self._auc(scores, own & holds, (own & ~holds).astype(int))

    def _rest(self, holds: np.ndarray, term: str, also_apart: bool) -> np.ndarray:
        """The words that are no part of the term: not in most of its texts nor, as its opposite, in most of the rest.

        With `also_apart`, those that occur with it alone go too, as the members of its class do.
        """
        together, anywhere = self._texts @ holds.astype(np.float32), self._anywhere
        kept = (together < 0.8 * holds.sum()) & ((together > 0) | (anywhere < 0.8 * (~holds).sum()))
        kept[[self._columns[word] for word in term.split(" ") if word in self._columns]] = False
        return np.asarray(kept & ((together < anywhere) | (anywhere < 5) | (not also_apart)))

    def _ridge(self, kept: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """(texts, folds): a ridge regression on unit vectors of the `kept` words, by conjugate gradients.

        Each of sixty terms needs one for each fold, and scikit-learn would take longer to copy the matrix than this
        takes to solve them together.
        """
        columns = kept.astype(np.float32)[:, None]
        scale = np.maximum(self._words @ columns, 1) ** -0.5

        def centred(values: np.ndarray) -> np.ndarray:
            return np.asarray(self._seen * (values - (self._seen * values).sum(0) / self._seen.sum(0).clip(min=1)))

        def by_word(values: np.ndarray) -> np.ndarray:
            return np.asarray(columns * (self._texts @ (scale * centred(values))))

        step = residual = by_word(wanted.astype(np.float32)[:, None])
        weights = np.zeros_like(step)
        for _ in range(_RIDGE_STEPS):
            image, before = by_word(scale * (self._words @ step)) + step, (residual**2).sum(0) + 1e-20
            length = before / ((step * image).sum(0) + 1e-20)
            weights, residual = weights + length * step, residual - length * image
            step = residual + (residual**2).sum(0) / before * step
        return np.asarray(scale * (self._words @ weights))

    def _auc(self, scores: np.ndarray, wanted: np.ndarray, groups: np.ndarray) -> float | None:
        """How often a `wanted` row outscores another of its group and its fold."""
        cells = groups * _FOLDS + self._folds
        held_out = np.unique(scores[np.arange(len(cells)), self._folds], return_inverse=True)[1]
        sizes, counts = np.bincount(cells), np.bincount(cells, wanted)
        ranks = stats.rankdata(cells * len(cells) + held_out) - (np.cumsum(sizes) - sizes)[cells]
        wins, pairs = ranks[wanted].sum() - counts @ (counts + 1) / 2, counts @ (sizes - counts)
        return float(wins / pairs) if pairs >= _ENOUGH_PAIRS else None
