"""The words and phrases that a model could use in place of meaning."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cadcon_plugin.audit.corpus import Corpus, excerpts
from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.evidence import MIN_REWRITES, Evidence
from cadcon_plugin.audit.findings import Finding, TermFinding
from cadcon_plugin.audit.reasons import Verdict
from cadcon_plugin.config.types import Count, Fraction
from cadcon_plugin.console import messages
from cadcon_plugin.text.terms import Style, TermClass, parse_term

_OVERLAP = 0.8
_MAX_RELATED = 5
_WHOLE_PHRASE = 4


@Detector.register("terms")
@dataclass(eq=False)
class TermDetector(Detector):
    """The `top` words, phrases and marks that go most with a label, and as many that rewrites or another domain clear.

    A term survives rewrites if they keep it `survival` times as often as a word with no tie to any label.
    """

    top: Count = 60
    survival: Fraction = 0.9

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        corpus = data.corpus
        ranked = _ranked(data.evidence, self.top, data.alpha, self.survival)
        ranked = [each for each in ranked if each.field == corpus.field]
        with messages.progress("judging terms", len(ranked), "term") as bar:
            for each in ranked:
                whole = each.term if each.term in data.hints.verdicts else _whole_phrase(corpus, each.term)
                counted = corpus.finding(whole)
                examples = counted.examples if whole != each.term and counted.examples else each.examples
                yield replace(each, term=whole, strength=counted.strength, examples=examples)
                bar.update()


@Detector.register("named")
class NamedTerms(Detector):
    """The words and phrases that the user gave a verdict on, so that later detectors allow for them."""

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        terms = [term for term in map(parse_term, data.hints.verdicts) if not isinstance(term, TermClass | Style)]
        return map(data.corpus.finding, terms)


def _whole_phrase(corpus: Corpus, term: str) -> str:
    """The term with the words that nearly always stand around it, if there are enough of those."""
    places = [(corpus.words[row], place) for row, place in corpus.places(term)]
    before, after = (corpus.neighbours.attached(places, side) for side in (-1, 1))
    words = [*reversed(before), *term.split(" "), *after]
    return " ".join(words) if sum(any(map(str.isalnum, word)) for word in words) >= _WHOLE_PHRASE else term


def _ranked(evidence: Evidence, top: int, alpha: float, survival: float) -> list[TermFinding]:
    """The suspects and then the real cues, up to `top` of each."""
    verdicts = evidence.verdicts(survival)
    # The exact test is slow, so it is left for terms that the normal approximation puts anywhere near alpha.
    near = (evidence.z > 0) & (np.minimum(1, special.ndtr(-evidence.z) * evidence.tests / 10) <= alpha)
    order = sorted(
        np.flatnonzero(near).tolist(),
        key=lambda index: (-round(evidence.z[index], 6), evidence.terms[index].count(" "), evidence.terms[index]),
    )

    def having(*wanted: Verdict) -> list[int]:
        return [index for index in order if verdicts[index] in wanted]

    # A term that the other domain lacks is as suspect as any. One that few rewrites cover is mostly just rare.
    suspects = having("shortcut") + having("unsure") if evidence.rewrites.any() else having("shortcut", "unsure")
    cues = _distinct(evidence, having("cue"), top, alpha)
    unclear = (index for index in suspects if verdicts[index] == "shortcut" or _echoed(evidence, index, cues) is None)
    chosen = _distinct(evidence, unclear, top, alpha) | cues
    return [_finding(evidence, index, verdicts[index], related) for index, related in chosen.items()]


def _distinct(evidence: Evidence, order: Iterable[int], top: int, alpha: float) -> dict[int, list[int]]:
    """The first `top` significant terms that say something new, each with those that only repeat it."""
    chosen: dict[int, list[int]] = {}
    for index in order:
        if (stronger := _echoed(evidence, index, chosen)) is not None:
            chosen[stronger].append(index)
        elif len(chosen) == top:
            break
        elif min(1, evidence.counts.p_value(index) * evidence.tests) <= alpha:
            chosen[index] = []
    return chosen


def _echoed(evidence: Evidence, index: int, chosen: Iterable[int]) -> int | None:
    words, rows = set(evidence.terms[index].split(" ")), evidence.rows(index)
    for other in chosen:
        if (
            words.intersection(evidence.terms[other].split(" "))
            and evidence.label_numbers[other] == evidence.label_numbers[index]
            and evidence.fields[other] == evidence.fields[index]
            and np.isin(rows, evidence.rows(other)).mean() >= _OVERLAP
        ):
            return other
    return None


def _finding(evidence: Evidence, index: int, verdict: Verdict, related: list[int]) -> TermFinding:
    term, field, label = evidence.terms[index], evidence.fields[index], evidence.labels[evidence.label_numbers[index]]
    examples, rewrites, other = evidence.examples, int(evidence.rewrites[index]), evidence.other
    by_rewrites = rewrites >= MIN_REWRITES or (rewrites > 0 and other is None)
    return TermFinding(
        term=term,
        label=label,
        field=field,
        **evidence.counts.tested(index, evidence.tests),
        rewrites=rewrites,
        survival=int(evidence.survived[index]) / rewrites if rewrites else None,
        other_domain=None if other is None else other.shares(index),
        survives_rewrites=verdict == "shortcut" if verdict != "unsure" and by_rewrites else None,
        holds_elsewhere=verdict == "cue" if verdict != "unsure" and not by_rewrites else None,
        related=[evidence.terms[at] for at in related[:_MAX_RELATED]],
        examples=excerpts((examples[row] for row in evidence.rows(index) if examples[row].label == label), field, term),
    )
