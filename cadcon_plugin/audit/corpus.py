"""A sample of labelled texts, and what can be measured of any term in it."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse, special, stats

from cadcon_plugin.audit.association import counts_for, strengths, strongest_labels
from cadcon_plugin.audit.context import Context
from cadcon_plugin.audit.findings import Finding, new_finding
from cadcon_plugin.audit.term_index import TermTable, index_terms
from cadcon_plugin.augmenters.deal import SWAPPED, Deal
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.text.casing import Casing
from cadcon_plugin.text.language import capitalises_nouns
from cadcon_plugin.text.neighbours import Neighbours, place_key
from cadcon_plugin.text.terms import (
    OR,
    Field,
    Place,
    TermClass,
    TermFinder,
    field_text,
    occurrences,
    parse_term,
    unspaced,
    word_key,
)
from cadcon_plugin.text.words import Word, delete_words, find_words

_MOST_TEXTS = 10_000
_MOST_WORDS = 300_000
_FOLDS = 3
_EXAMPLES, _CONTEXT = 3, 40
_FREE_OF_LABELS = (
    "words", "keys", "neighbours", "vocabulary", "shows_names", "_positions", "_class_places", "_in_names",
    "_spellings", "_places",
)  # fmt: skip


def sample_by_words(examples: Sequence[Example], texts: int | None = None, words: int = _MOST_WORDS) -> list[Example]:
    """A fixed sample, which has two labels if the examples have."""
    length = sum(each.text.count(" ") + (each.text_pair or "").count(" ") + 1 for each in examples) / len(examples)
    if (size := min(texts or _MOST_TEXTS, int(words / max(1, length)) + 1)) >= len(examples):
        return list(examples)
    sample = fixed_sample(examples, size)
    if len({each.label for each in sample}) == 1:
        sample += islice((each for each in examples if each.label != sample[0].label), len(sample))
    return sample


def excerpt(text: str, term: str) -> str:
    start, end = next(((words[0].start, words[-1].end) for words in occurrences(text, term)), (0, 0))
    start, end = max(0, start - _CONTEXT), end + _CONTEXT
    return ("..." if start else "") + text[start:end] + ("..." if end < len(text) else "")


def excerpts(examples: Iterable[Example], field: Field, term: str) -> list[dict[str, str]]:
    return [{"id": each.id, "text": excerpt(field_text(each, field), term)} for each in islice(examples, _EXAMPLES)]


def count_in_all(
    examples: Sequence[Example], field: Field, terms: Iterable[str], keep: Iterable[str]
) -> Iterator[Finding]:
    """The findings of those terms that any text has. The words of so many texts are too big to keep."""
    whole, finder = Corpus(examples, field, sampled=False), TermFinder(terms, keep)
    holds = {term: np.zeros(len(examples), dtype=bool) for term in finder.terms}
    for row, text in enumerate(whole.texts):
        for place in finder.places(find_words(text)):
            holds[place.term][row] = True
    return (whole.finding(term, rows) for term, rows in holds.items() if rows.any())


class Corpus:
    """One field of the texts. Each array has an entry for each of `examples`. With a `tag`, every finding is of it."""

    def __init__(self, examples: Sequence[Example], field: Field, sampled: bool = True, tag: str | None = None) -> None:
        self.tag = tag
        self.examples = sample_by_words(examples) if sampled else examples
        self.field = field
        self.texts = [field_text(example, field) for example in self.examples]
        labels, self.targets = np.unique([example.label or "" for example in self.examples], return_inverse=True)
        self.labels: list[str] = labels.tolist()
        self.sizes = np.bincount(self.targets)
        self._places: dict[str, list[tuple[int, Place]]] = {}
        self._scrubbed: dict[frozenset[str], Corpus] = {}

    def for_tag(self, tag: str, examples: Sequence[Example]) -> "Corpus":
        """The same texts as `examples`, labelled for one tag. What does not depend on labels is worked out once."""
        other = Corpus(examples, self.field, sampled=False, tag=tag)
        vars(other).update({name: getattr(self, name) for name in _FREE_OF_LABELS})
        return other

    @cached_property
    def words(self) -> list[list[Word]]:
        return list(map(find_words, self.texts))

    @cached_property
    def mean_length(self) -> float:
        return sum(map(len, self.words)) / len(self.words)

    @cached_property
    def keys(self) -> list[list[str]]:
        return [[word_key(word.text) for word in words] for words in self.words]

    @cached_property
    def _positions(self) -> dict[str, list[tuple[int, int]]]:
        positions: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for row, keys in enumerate(self.keys):
            for at, key in enumerate(keys):
                positions[key].append((row, at))
        return positions

    @cached_property
    def neighbours(self) -> Neighbours:
        neighbours = Neighbours()
        for words in self.words:
            neighbours.add(words)
        return neighbours

    @cached_property
    def _class_places(self) -> list[tuple[int, Place]]:
        finder = TermFinder(TermClass, ordinary=Casing(self.words).ordinary_words())
        return [(row, place) for row, words in enumerate(self.words) for place in finder.places(words)]

    def find(self, terms: Iterable[str], keep: Iterable[str] = ()) -> None:
        """Words in `keep` are no part of a class."""
        kept = {part for term in keep for part in term.split(OR)}
        for term in map(parse_term, terms):
            if isinstance(term, TermClass):
                own = ((row, place) for row, place in self._class_places if place.term is term)
                self._places[term] = [(row, at) for row, at in own if place_key(self.words[row], at) not in kept]
            elif term not in self._places:
                places = {each for part in term.split(OR) for each in self._occurrences(part.split(" "))}
                self._places[term] = [(row, Place(term, first, stop)) for row, first, stop in sorted(places)]

    def _occurrences(self, wanted: list[str]) -> Iterator[tuple[int, int, int]]:
        rarest = min(wanted, key=lambda key: len(self._positions[key]))
        before = wanted.index(rarest)
        for row, at in self._positions[rarest]:
            if (first := at - before) >= 0 and self.keys[row][first : first + len(wanted)] == wanted:
                yield row, first, first + len(wanted)

    def places(self, term: str) -> list[tuple[int, Place]]:
        if term not in self._places:
            self.find([term])
        return self._places[term]

    def holds(self, term: str) -> np.ndarray:
        holds = np.zeros(len(self.texts), dtype=bool)
        holds[[row for row, _ in self.places(term)]] = True
        return holds

    def members(self, term: TermClass) -> list[tuple[int, str]]:
        """Each with its row."""
        return [(row, place_key(self.words[row], place)) for row, place in self.places(term)]

    @cached_property
    def shows_names(self) -> bool:
        return not capitalises_nouns(self.texts)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        counts = Counter(word.text for words in self.words for word in words[1:])
        return {word_key(word): word for word, _ in reversed(counts.most_common())}

    def as_written(self, terms: Iterable[str]) -> list[str]:
        """For an encoder, which knows a German noun by its capital and reads Chinese without spaces."""
        usual = {} if self.shows_names else self._spellings
        return [unspaced(" ".join(usual.get(word, word) for word in term.split(" "))) for term in terms]

    @cached_property
    def _in_names(self) -> set[tuple[int, int]]:
        places = ((row, place) for row, place in self._class_places if place.term is TermClass.NAMES)
        return {(row, at) for row, place in places for at in range(place.first, place.stop)}

    def is_name(self, term: str) -> bool:
        """Whether it is written as one in most places where that would show."""
        ends = [{(row, place.first), (row, place.stop - 1)} for row, place in self.places(term) if place.first]
        return self.shows_names and sum(each <= self._in_names for each in ends) >= max(3, 0.7 * len(ends))

    def is_tagged_word(self, term: str) -> bool:
        """Whether it is a hashtag of a word that the texts also use, mostly in lower case."""
        if not term.startswith("#") or term[1:] not in self.vocabulary.terms:
            return False
        spellings = [self.words[row][place.first].text for row, place in self.places(term[1:])]
        return 2 * sum(map(str.islower, spellings)) >= len(spellings)

    def without(self, term: str, rows: Iterable[int]) -> list[str]:
        doomed: defaultdict[int, set[Word]] = defaultdict(set)
        for row, place in self.places(term):
            doomed[row].update(self.words[row][place.first : place.stop])
        return [delete_words(self.texts[row], doomed[row]) for row in rows]

    def scrubbed(self, terms: Sequence[str]) -> "Corpus":
        """Without the terms and what stands with them, which would otherwise show up again as a style or as names."""
        moving = frozenset(term for term in terms if parse_term(term) not in SWAPPED and self.places(term))
        if not moving:
            return self
        if moving not in self._scrubbed:
            places = [each for term in sorted(moving) for each in self.places(term)]
            deal, examples, words = Deal(sorted(moving)), list(self.examples), list(self.words)
            deal.attach(self.neighbours, [(words[row], at) for row, at in places if not isinstance(at.term, TermClass)])
            for row in {row for row, _ in places}:
                change: Any = {self.field: deal.without(self.texts[row], words[row])}
                examples[row], words[row] = replace(examples[row], **change), find_words(change[self.field])
            self._scrubbed[moving] = rest = Corpus(examples, self.field, sampled=False, tag=self.tag)
            rest.words = words
        return self._scrubbed[moving]

    @cached_property
    def vocabulary(self) -> TermTable:
        """The plain words that two or more texts have."""
        table = index_terms(self.texts, 2, most_words=1)
        plain = [number for number, term in enumerate(table.terms) if term.isalpha()]
        return TermTable([table.terms[number] for number in plain], table.holds[:, plain])

    @cached_property
    def context(self) -> Context:
        return Context(self.vocabulary, self.targets)

    def finding(self, term: str, holds: np.ndarray | None = None, tests: int = 1) -> Finding:
        """The counts and strength of a term, or of the rows that `holds` marks. It is one of so many `tests`."""
        holds = self.holds(term) if holds is None else holds
        by_label = np.bincount(self.targets, holds, len(self.labels)).astype(int)[:, None]
        chosen = np.array([self.labels.index(self.tag)]) if self.tag else strongest_labels(by_label, self.sizes)
        shown = (self.examples[row] for row in np.flatnonzero(holds & (self.targets == chosen[0])).tolist())
        return new_finding(
            term,
            label=self.labels[chosen[0]],
            field=self.field,
            **counts_for(by_label, self.sizes, chosen).tested(0, tests * len(self.labels)),
            strength=self.strength(holds),
            examples=excerpts(shown, self.field, term),
        )

    def strength(self, holds: np.ndarray) -> float:
        """The mutual information with the label, over the label's entropy."""
        return float(strengths(np.bincount(self.targets, holds, len(self.labels))[:, None], self.sizes)[0])

    def strength_of_words(self) -> float:
        """That of all the words together, on texts that were held out."""
        from sklearn.linear_model import LogisticRegression

        words = sparse.csr_matrix(self.vocabulary.holds, dtype=float)
        return self._foretold(words, LogisticRegression(tol=1e-3))[0] if words.shape[1] else 0.0

    def foretelling(self, term: str, holds: np.ndarray, features: Any, regression: Any) -> tuple[Finding, np.ndarray]:
        """A finding by how well `features` foretell the label, and each text's log-odds for its own label by them.

        Its label is the one that they foretell best, and its texts are those that they point to that label.
        """
        strength, lift = self._foretold(features, regression)
        own = lift[np.arange(len(lift)), self.targets]
        gains = np.bincount(self.targets, own * holds) / np.sqrt(self.sizes)
        finding = self.finding(term, holds & (lift[:, self.labels.index(self.tag) if self.tag else gains.argmax()] > 0))
        z = float(np.sqrt(2 * len(lift) * strength * stats.entropy(self.sizes)))
        p_value = float(special.ndtr(-z))
        corrected = min(1.0, p_value * (len(TermClass) + 1))
        return replace(finding, strength=strength, z=z, p_value=p_value, p_corrected=corrected), own

    def _foretold(self, features: Any, regression: Any) -> tuple[float, np.ndarray]:
        """The strength of any features, on rows that the regression did not see; and its log-odds for those rows."""
        from sklearn.model_selection import KFold, cross_val_predict

        folds = KFold(_FOLDS, shuffle=True, random_state=0)
        # A fold may lack a rare label, and must still have two.
        if np.sort(self.sizes)[-2] < 2 * _FOLDS:
            return 0.0, np.zeros((len(self.texts), len(self.labels)))
        prior = self.sizes / len(self.texts)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Number of classes in training fold")
            chances = cross_val_predict(regression, features, self.targets, cv=folds, method="predict_proba")
        lift = np.log(0.98 * chances / prior + 0.02)
        return max(0.0, float(lift[np.arange(len(lift)), self.targets].mean() / stats.entropy(prior))), lift
