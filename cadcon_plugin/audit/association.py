"""How strongly terms go with a label, from counts of texts."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special, stats


class Counts(NamedTuple):
    """A two-by-two table for each term and its label."""

    both: np.ndarray
    with_term: np.ndarray
    with_label: np.ndarray
    total: int

    def of(self, index: int) -> "Counts":
        return Counts(self.both[index], self.with_term[index], self.with_label[index], self.total)

    def z(self) -> np.ndarray:
        """The signed root of the likelihood-ratio statistic G. Pearson's z would overrate rare terms of rare labels."""
        both, term, label, total = self.both, self.with_term, self.with_label, self.total

        def entropy(*counts: np.ndarray | int) -> np.ndarray:
            return np.asarray(sum(special.xlogy(count, count) for count in counts))

        cells = entropy(both, term - both, label - both, total - term - label + both)
        g = 2 * (cells - entropy(term, total - term) - entropy(label, total - label) + entropy(total))
        return np.asarray(np.sign(both * float(total) - term * 1.0 * label) * np.sqrt(np.maximum(g, 0)))

    def p_value(self, index: int) -> float:
        """Fisher's exact test, one-sided."""
        table = self.total, self.with_label[index], self.with_term[index]
        return float(np.exp(stats.hypergeom.logsf(self.both[index] - 1, *table)))

    def shares(self, index: int) -> dict[str, Any]:
        both, with_term = int(self.both[index]), int(self.with_term[index])
        return {
            "count": with_term,
            "label_count": both,
            "label_share": both / with_term if with_term else None,
            "base_rate": int(self.with_label[index]) / self.total,
            "z": float(self.of(index).z()),
        }

    def tested(self, index: int, tests: int) -> dict[str, Any]:
        p_value = self.p_value(index)
        return self.shares(index) | {"p_value": p_value, "p_corrected": min(1.0, p_value * tests)}


def count_by_label(holds: sparse.csc_array | np.ndarray, labels: np.ndarray, label_count: int) -> np.ndarray:
    """(labels, terms): how many texts of each label have each term."""
    rows = np.arange(len(labels))
    members = sparse.csr_array((np.ones(len(rows), dtype=np.int32), (rows, labels)), shape=(len(rows), label_count))
    counts = (holds.T @ members).T
    return np.asarray(counts.toarray() if sparse.issparse(counts) else counts)


def strengths(by_label: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each term's mutual information with the label, over the label's entropy."""

    def spread(counts: np.ndarray) -> np.ndarray:
        return np.asarray(special.xlogy(counts.sum(0), counts.sum(0)) - special.xlogy(counts, counts).sum(0))

    return np.asarray(np.maximum(0, 1 - (spread(by_label) + spread(sizes[:, None] - by_label)) / spread(sizes)))


def strongest_labels(by_label: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each term, the label that it goes with most, against all the others."""
    return np.asarray(Counts(by_label, by_label.sum(axis=0), sizes[:, None], int(sizes.sum())).z().argmax(axis=0))


def counts_for(by_label: np.ndarray, sizes: np.ndarray, chosen: np.ndarray) -> Counts:
    return Counts(by_label[chosen, np.arange(len(chosen))], by_label.sum(axis=0), sizes[chosen], int(sizes.sum()))
