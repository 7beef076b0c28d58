"""How the texts that a model will meet differ from those that it is trained on."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from cadcon_plugin.audit.association import Counts
from cadcon_plugin.audit.corpus import excerpt
from cadcon_plugin.audit.findings import Shift
from cadcon_plugin.audit.term_index import TermTable, index_terms
from cadcon_plugin.data.example import Example
from cadcon_plugin.evaluation.reference import whole_text
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import kind_of

_CLEAR_P = 0.05
_VANISHED_RATE, _SPREAD_ODDS = 1 / 3, 2.0
_NEW_RATE, _FEWEST_TEXTS = 10, 3


class NewTerm(NamedTuple):
    term: str
    texts: int
    """How many target texts have it."""
    share: float
    training_texts: int
    example: str


def measure_shift(in_training: np.ndarray, in_target: np.ndarray, length_ratio: float = 1.0) -> Shift:
    """From which texts have a term. Exact tests ask if its rate fell below a third, or its odds more than doubled.

    Target texts that are `length_ratio` times as long have fewer or more of every term, which counts for neither.
    """
    old, new, old_texts, new_texts = int(in_training.sum()), int(in_target.sum()), len(in_training), len(in_target)
    exposure = _VANISHED_RATE * min(1, length_ratio) * new_texts
    fell = stats.binom.cdf(new, old + new, exposure / (exposure + old_texts))
    odds = _SPREAD_ODDS * max(1, length_ratio)
    rose = stats.nchypergeom_fisher.sf(new - 1, old_texts + new_texts, new_texts, old + new, odds) if new else 1
    change: Any = "vanished" if fell < _CLEAR_P else "spread" if rose < _CLEAR_P else None
    return Shift(old / old_texts, new / new_texts, new, change)


def find_new_terms(training: Sequence[Example], target: Sequence[Example], top: int = 20) -> list[NewTerm]:
    """Words and phrases that are common in the target texts, the commonest first.

    Each is at most a tenth as common in training, and significantly rarer there after correction.
    """
    if not target:
        return []
    texts = list(map(whole_text, (*target, *training)))
    table = index_terms(texts, _FEWEST_TEXTS, len(target))
    return _new_terms(table, texts[: len(target)], table.holds[len(target) :].sum(axis=0), len(training), top)


def find_terms_new_to(count: Callable[[str], int], size: int, texts: Sequence[str], top: int) -> list[NewTerm]:
    """The same, where the earlier texts are gone. `count` gives how many of them, out of `size`, had a term."""
    table = index_terms(texts, _FEWEST_TEXTS)
    return _new_terms(table, texts, np.array(list(map(count, table.terms)), dtype=int), size, top)


def _new_terms(table: TermTable, texts: Sequence[str], old: np.ndarray, old_size: int, top: int) -> list[NewTerm]:
    """`texts` are the first rows of the table."""
    new = table.holds[: len(texts)].sum(axis=0)
    counts = Counts(new, new + old, np.full(len(new), len(texts)), len(texts) + old_size)
    rare = np.flatnonzero(_NEW_RATE * old * len(texts) <= new * old_size).tolist()
    found: list[NewTerm] = []
    listed: set[str] = set()
    # Of a word and a phrase in the same texts, the phrase says more.
    for at in sorted(rare, key=lambda at: (-new[at], -table.terms[at].count(" "), table.terms[at])):
        term, words = table.terms[at], table.terms[at].split(" ")
        is_content = kind_of(term) != "punctuation" and not is_grammar(words[0]) and not is_grammar(words[-1])
        if len(found) < top and is_content and listed.isdisjoint(words) and counts.p_value(at) * len(new) <= _CLEAR_P:
            example = excerpt(texts[table.holds[:, [at]].indices.min()], term)
            found.append(NewTerm(term, int(new[at]), int(new[at]) / len(texts), int(old[at]), example))
            listed.update(words)
    return found
