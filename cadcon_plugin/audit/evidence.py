"""For every term of a data set: its tie to a label, and whether rewrites or another domain show it to be a real cue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from cadcon_plugin.audit.association import Counts, count_by_label, counts_for, strongest_labels
from cadcon_plugin.audit.corpus import sample_by_words
from cadcon_plugin.audit.term_index import index_terms
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.labels import has_tags, labels_of
from cadcon_plugin.text.terms import Field, field_text

MIN_TEXTS = 5
MIN_REWRITES = 5
MIN_OTHER_TEXTS = 10
# A term that is too rare to show in so many words is too rare to matter.
_MOST_WORDS = 2_500_000
_CLEAR_Z = 1.96
_CLEAR_P = 0.05


@dataclass(frozen=True)
class Evidence:
    """Each array has an entry for each term."""

    examples: Sequence[Example]
    """The originals that were counted: all, or a sample of a large file."""
    labels: list[str]
    terms: list[str]
    fields: list[Field]
    holds: sparse.csc_array
    """(originals, terms)"""
    label_numbers: np.ndarray
    counts: Counts
    z: np.ndarray
    rewrites: np.ndarray
    """How many rewrites there are of originals that have the term and its label."""
    survived: np.ndarray
    other: Counts | None
    other_examples: Sequence[Example]
    other_holds: sparse.csc_array

    @property
    def tests(self) -> int:
        """Each term is tested against each label."""
        return len(self.terms) * len(self.labels)

    def rows(self, index: int) -> np.ndarray:
        return np.asarray(self.holds.indices[self.holds.indptr[index] : self.holds.indptr[index + 1]])

    def usual_survival(self) -> float | None:
        """The share of rewrites that keep a word with no tie to any label: the median over such words."""
        neutral = (self.z < _CLEAR_Z) & (self.rewrites >= MIN_REWRITES)
        neutral &= np.array([" " not in term for term in self.terms], dtype=bool)
        return float(np.median(self.survived[neutral] / self.rewrites[neutral])) if neutral.any() else None

    def verdicts(self, survival: float) -> np.ndarray:
        """Rewrites decide where there are enough of them, and the other domain decides the rest.

        `survival` is relative to the usual, because a writer who paraphrases freely drops shortcuts along with cues.
        """
        needed = survival * (self.usual_survival() or 1)
        verdicts = np.full(len(self.terms), "unsure", dtype=object)
        if self.other is not None:
            verdicts[self.other.with_term >= MIN_OTHER_TEXTS] = "shortcut"
            verdicts[self.other.z() >= _CLEAR_Z] = "cue"
        verdicts[(self.rewrites >= MIN_REWRITES) & (self.survived >= needed * self.rewrites)] = "shortcut"
        # A cue is left out of the list, so a term must fall short by more than chance to be called one.
        verdicts[special.bdtr(self.survived, self.rewrites, needed) < _CLEAR_P] = "cue"
        return verdicts


def gather_evidence(examples: Sequence[Example], other_domain: Sequence[Example] = ()) -> Evidence:
    """Texts with tags are counted as if all had one label, and `TagAudit` then counts them for each tag."""
    tagged = has_tags(examples)
    labels = [""] if tagged else labels_of([*examples, *other_domain])
    examples, other_domain = (
        sample_by_words(each, len(each), _MOST_WORDS) if each else () for each in (examples, other_domain)
    )
    pairs = [(row, rewrite) for row, example in enumerate(examples) for rewrite in example.counterfactuals]
    texts: list[Text] = [*examples, *(rewrite for _, rewrite in pairs), *other_domain]
    used: list[Field] = ["text", "text_pair"] if any(example.text_pair for example in examples) else ["text"]
    tables = {name: index_terms([field_text(text, name) for text in texts], MIN_TEXTS, len(examples)) for name in used}
    holds = sparse.hstack([table.holds for table in tables.values()], format="csc")
    # Slicing copies, and most files have only originals.
    originals = holds if len(texts) == len(examples) else holds[: len(examples)]
    rewritten = holds[len(examples) : len(examples) + len(pairs)]
    elsewhere = holds[len(examples) + len(pairs) :]
    number = {label: index for index, label in enumerate(labels)}

    def tally(rows: sparse.csc_array, owners: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
        own = np.array([0 if tagged else number[example.label or ""] for example in owners], dtype=np.int32)
        return count_by_label(rows, own, len(labels)), np.bincount(own, minlength=len(labels))

    by_label, sizes = tally(originals, examples)
    chosen = strongest_labels(by_label, sizes)
    counts = counts_for(by_label, sizes, chosen)
    parents = [examples[row] for row, _ in pairs]
    before = originals[[row for row, _ in pairs]]
    return Evidence(
        examples=examples,
        labels=labels,
        terms=[term for table in tables.values() for term in table.terms],
        fields=[name for name, table in tables.items() for _ in table.terms],
        holds=originals,
        label_numbers=chosen,
        counts=counts,
        z=counts.z(),
        rewrites=counts_for(*tally(before, parents), chosen).both,
        survived=counts_for(*tally(before.multiply(rewritten), parents), chosen).both,
        other=counts_for(*tally(elsewhere, other_domain), chosen) if other_domain else None,
        other_examples=other_domain,
        other_holds=elsewhere,
    )
