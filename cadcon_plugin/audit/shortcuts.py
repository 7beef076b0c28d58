"""Ranking the words and phrases that a model could use in place of meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import special

from cadcon_plugin.audit.association import Counts
from cadcon_plugin.audit.evidence import SURVIVAL, Evidence, Verdict, gather_evidence
from cadcon_plugin.audit.terms import Kind, kind_of
from cadcon_plugin.data.example import Example
from cadcon_plugin.text.terms import Field, field_text, occurrences

ALPHA = 0.05
BY_THE_USER = "You said so."
_OVERLAP = 0.8
_MAX_RELATED = 5
_MAX_EXAMPLES = 3
_CONTEXT = 40


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """A term that goes with a label. Counts are of originals, however often each has the term."""

    term: str
    label: str
    field: Field
    kind: Kind
    verdict: Verdict
    count: int
    label_count: int
    label_share: float
    base_rate: float
    z: float
    p_value: float
    p_corrected: float
    rewrites: int
    survival: float | None
    other_domain: dict[str, Any] | None
    related: list[str]
    """Weaker terms that share a word with this one and stand in much the same texts."""
    examples: list[dict[str, str]]
    reason: str = ""
    strength: float = 0.0
    """The share of the uncertainty about the label that it takes away."""
    entangled: bool = False
    """Of a shortcut or a topic: the rest of a text shows that it is there, so taking it out would leave its trace."""

    @property
    def is_overruled(self) -> bool:
        return self.reason.startswith(BY_THE_USER)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def find_shortcuts(
    examples: Sequence[Example],
    top: int = 20,
    other_domain: Sequence[Example] = (),
    alpha: float = ALPHA,
    survival: float = SURVIVAL,
) -> list[Shortcut]:
    """The suspects, most suspect first. There may be none: each must be significant at `alpha`, after correction."""
    return rank_terms(gather_evidence(examples, other_domain), examples, top, alpha, survival)[0]


def rank_terms(
    evidence: Evidence, examples: Sequence[Example], top: int, alpha: float, survival: float
) -> tuple[list[Shortcut], list[Shortcut]]:
    """The suspects and the real cues, up to `top` of each."""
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

    def records(chosen: dict[int, list[int]]) -> list[Shortcut]:
        return [_record(evidence, examples, index, verdicts[index], related) for index, related in chosen.items()]

    return records(_distinct(evidence, unclear, top, alpha)), records(cues)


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


def _record(
    evidence: Evidence, examples: Sequence[Example], index: int, verdict: Verdict, related: list[int]
) -> Shortcut:
    term, field, label = evidence.terms[index], evidence.fields[index], evidence.labels[evidence.label_numbers[index]]
    counts, rewrites = evidence.counts, int(evidence.rewrites[index])
    p_value = counts.p_value(index)
    shown = [examples[row] for row in evidence.rows(index) if examples[row].label == label][:_MAX_EXAMPLES]
    other_domain = None
    if (other := evidence.other) is not None:
        other_domain = shares(other, index) | {"z": float(other.of(index).z())}
    return Shortcut(
        term=term,
        label=label,
        field=field,
        kind=kind_of(term),
        verdict=verdict,
        **shares(counts, index),
        z=float(evidence.z[index]),
        p_value=p_value,
        p_corrected=min(1.0, p_value * evidence.tests),
        rewrites=rewrites,
        survival=int(evidence.survived[index]) / rewrites if rewrites else None,
        other_domain=other_domain,
        related=[evidence.terms[other] for other in related[:_MAX_RELATED]],
        examples=[{"id": example.id, "text": excerpt(field_text(example, field), term)} for example in shown],
    )


def shares(counts: Counts, index: int) -> dict[str, Any]:
    both, with_term = int(counts.both[index]), int(counts.with_term[index])
    return {
        "count": with_term,
        "label_count": both,
        "label_share": both / with_term if with_term else None,
        "base_rate": int(counts.with_label[index]) / counts.total,
    }


def excerpt(text: str, term: str) -> str:
    start, end = next(((words[0].start, words[-1].end) for words in occurrences(text, term)), (0, 0))
    start, end = max(0, start - _CONTEXT), end + _CONTEXT
    return ("..." if start else "") + text[start:end] + ("..." if end < len(text) else "")
