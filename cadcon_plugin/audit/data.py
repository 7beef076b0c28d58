"""What a detector is given: the texts, what the user says of them, and the means to measure a term there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.evidence import Evidence
from cadcon_plugin.audit.findings import ClassFinding, Finding, Shift, TermFinding
from cadcon_plugin.audit.meaning import NO_ENCODER, Embed, Meaning, encoder_for
from cadcon_plugin.audit.reasons import Verdict
from cadcon_plugin.audit.target_terms import measure_shift
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_finder, labels_of
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import OR, TermClass, tidy_term

F = TypeVar("F", bound=Finding)
# A rarer term has too few texts to show a trace.
_COMMON = 0.02


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says. `encoder` judges meaning: by default one for the texts' language, or "none"."""

    task: str | None = None
    label_names: Mapping[str, str] = field(default_factory=dict)
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """By label, a sentence that says what it means. Terms are compared with it beside the label's name."""
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)
    encoder: str | None = None
    device: Device = "auto"
    store_vectors: bool = False
    """Whether the texts' vectors are kept in the user's cache, for the next audit of them."""

    def embed(self) -> Embed | None:
        if self.encoder is None or self.encoder == NO_ENCODER:
            return None
        return Embed(self.encoder, self.device, self.store_vectors)

    def for_data(self, examples: Sequence[Example]) -> "Hints":
        """With its encoder chosen, and its labels checked and spelt as in the data."""
        find = label_finder(labels_of(examples))
        names = {find(label, "--label-names"): name for label, name in self.label_names.items()}
        described = {find(label, "--describe"): text for label, text in self.descriptions.items()}
        return replace(self, label_names=names, descriptions=described, encoder=self.encoder or encoder_for(examples))


@dataclass(frozen=True)
class AuditData:
    """One field of the training texts: a pair's two texts are audited in turn. `corpus` is a sample of them."""

    examples: Sequence[Example]
    target: Sequence[Example]
    corpus: Corpus
    evidence: Evidence
    hints: Hints
    embed: Embed | None
    alpha: float

    @property
    def texts(self) -> list[str]:
        """Those of the sample."""
        return self.corpus.texts

    @cached_property
    def meaning(self) -> Meaning | None:
        if self.embed is None:
            return None
        hints = self.hints
        return Meaning(self.corpus, self.embed, hints.label_names, hints.task, hints.descriptions)

    @cached_property
    def _target_corpus(self) -> Corpus | None:
        """None too if the target lacks this text of a pair."""
        corpus = Corpus(self.target, self.corpus.field) if self.target else None
        return corpus if corpus and any(corpus.texts) else None

    def _shift(self, finding: Finding) -> Shift | None:
        if finding.target or not (target := self._target_corpus):
            return finding.target
        ratio = target.mean_length / max(self.corpus.mean_length, 1)
        return measure_shift(self.corpus.holds(finding.term), target.holds(finding.term), ratio)

    def finding(self, *spellings: str) -> Finding:
        """For a word or phrase as the texts write it, or for several that count as one."""
        if not (terms := sorted(set(filter(None, map(tidy_term, spellings))))):
            raise CadconError("finding() needs a word or phrase. A detector that has found none yields nothing.")
        return self.corpus.finding(OR.join(terms))

    def find(self, terms: Sequence[str], keep: Sequence[str] = ()) -> None:
        """Look for terms here and in the target texts. Words in `keep` are no part of a class."""
        for corpus in filter(None, (self.corpus, self._target_corpus)):
            corpus.find(terms, keep)

    def without(self, terms: Sequence[str]) -> "AuditData":
        return replace(self, corpus=self.corpus.scrubbed(terms))

    def measured(self, finding: F) -> F:
        """With the signals that all findings of its type have."""
        corpus, term = self.corpus, finding.term
        if isinstance(finding, ClassFinding):
            return replace(finding, trace=corpus.context.trace(corpus.holds(term)), target=self._shift(finding))
        if not isinstance(finding, TermFinding):
            return finding
        holds, its_class = corpus.holds(term), self.class_of(finding)
        signals: dict[str, Any] = {
            "member_of": its_class,
            "is_tagged_word": corpus.is_tagged_word(term),
            "trace": corpus.context.trace(holds, term)
            if (holds.mean() >= _COMMON or its_class) and not is_grammar(term)
            else None,
            "nearest_cue": None,
            "target": self._shift(finding),
        }
        is_content = finding.kind != "punctuation" and not is_grammar(term)
        if self.meaning and is_content and finding.label in corpus.labels:
            own = corpus.targets == corpus.labels.index(finding.label)
            rates = float(holds[own].mean()), float(holds[~own].mean())
            signals |= {
                "sense": self.meaning.of(term, finding.label),
                "support": corpus.context.support(holds, own, term),
                "rates": rates,
            }
        return replace(finding, **signals)

    def class_of(self, finding: TermFinding) -> TermClass | None:
        """A number alone is judged as a word is."""
        if finding.kind in ("word", "markup") and (own := TermClass.of(finding.term)):
            return None if own is TermClass.NUMBERS else own
        return TermClass.NAMES if self.corpus.is_name(finding.term) else None
