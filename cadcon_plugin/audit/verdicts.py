"""Every suspect of a data set, with its verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cadcon_plugin.audit.corpus import Corpus, count_in_all
from cadcon_plugin.audit.evidence import SURVIVAL, Evidence, Verdict, gather_evidence
from cadcon_plugin.audit.families import find_classes, find_style, find_synonyms
from cadcon_plugin.audit.judging import TermJudge
from cadcon_plugin.audit.meaning import NO_ENCODER, Embed, Meaning, encoder_for, load_embedder
from cadcon_plugin.audit.reasons import Says, tie
from cadcon_plugin.audit.shortcuts import ALPHA, Shortcut, rank_terms
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_finder, labels_of
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import CLASSES, FIELDS, NAMES, OR, STYLE, Field, class_of, field_text

JUDGED_TERMS = 60
_STRONG_ENOUGH_TO_HIDE = 0.1
_ORDER = ("shortcut", "unsure", "cue")


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says. `encoder` judges meaning: by default one for the texts' language, or "none"."""

    task: str | None = None
    label_names: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)
    encoder: str | None = None
    device: Device = "auto"

    def for_data(self, examples: Sequence[Example]) -> "Hints":
        """With its encoder chosen, and its labels checked and spelt as in the data."""
        find = label_finder(labels_of(examples))
        names = {find(label, "--label-names"): name for label, name in self.label_names.items()}
        return replace(self, label_names=names, encoder=self.encoder or encoder_for(examples))


class Verdicts(NamedTuple):
    suspects: list[Shortcut]
    """Shortcuts, then those that are unsure, then cues; within each, the strongest tie first."""
    evidence: Evidence


def judge_shortcuts(
    examples: Sequence[Example],
    hints: Hints = Hints(),
    other_domain: Sequence[Example] = (),
    top: int = JUDGED_TERMS,
    alpha: float = ALPHA,
    survival: float = SURVIVAL,
) -> Verdicts:
    """`top` words and phrases are judged, or more, and every class, group and style that goes with a label."""
    hints = hints.for_data(examples)
    evidence = gather_evidence(examples, other_domain)
    terms = [each for part in rank_terms(evidence, examples, max(top, JUDGED_TERMS), alpha, survival) for each in part]
    embed = load_embedder(hints.encoder, hints.device) if hints.encoder and hints.encoder != NO_ENCODER else None
    fields = [name for name in FIELDS if any(field_text(example, name) for example in examples)]
    suspects = []
    for name in fields:
        own = [term for term in terms if term.field == name]
        suspects += _FieldAudit(Corpus(examples, name), own, hints, embed, alpha).run(with_style=name == fields[-1])
    suspects += _beyond_the_sample(examples, fields, suspects, hints.verdicts)
    suspects = [_with_own_reason(suspect, hints.reasons) for suspect in suspects]
    return Verdicts(sorted(suspects, key=lambda each: (_ORDER.index(each.verdict), -each.z, each.term)), evidence)


def _beyond_the_sample(
    examples: Sequence[Example], fields: Sequence[Field], suspects: Sequence[Shortcut], said: Mapping[str, Verdict]
) -> list[Shortcut]:
    """A term that the user names may be too rare for the sample to have it."""
    cues = {each.term for each in suspects if each.verdict == "cue"} | {term for term in said if said[term] == "cue"}
    missing = sorted(said.keys() - cues.intersection(CLASSES) - {each.term for each in suspects})
    found = [each for name in fields if missing for each in count_in_all(examples, name, missing, cues)]
    for term in sorted(set(missing) - {each.term for each in found}):
        messages.warn(f'No text that was audited has "{term}", so the verdict on it does nothing. Is it misspelt?')
    return [_overruled(replace(each, reason=f"{tie(each)} {Says.UNSAMPLED}"), said) for each in found]


class _FieldAudit:
    """Words first, and then classes and style in what the words leave."""

    def __init__(self, corpus: Corpus, terms: list[Shortcut], hints: Hints, embed: Embed | None, alpha: float) -> None:
        self.corpus = corpus
        self.terms = terms
        self.hints = hints
        self.embed = embed
        self.alpha = alpha
        self.found: dict[str, Shortcut] = {}

    def run(self, with_style: bool) -> list[Shortcut]:
        corpus, said = self.corpus, self.hints.verdicts
        if len(corpus.labels) < 2:
            return self.terms
        tags = [each.term[1:] for each in self.terms if each.term.startswith("#") and each.kind == "word"]
        corpus.find([NAMES, *(each.term for each in self.terms), *tags, *said])
        self.judge = self._judge_of(corpus)
        self._add_terms()
        for term in set(self._having("shortcut")) - said.keys():
            own = [cue for cue in self._having("cue") if self.found[cue].label == self.found[term].label]
            self.found[term] = self.judge.beside_cues(self.found[term], own)
        self._add_synonyms()
        self._judge_again()
        self._settle_synonyms()
        self._add_named(term for term in said if term not in (STYLE, *CLASSES))
        cues = [*self._having("cue"), *(term for term in said if said[term] == "cue")]
        corpus.find(CLASSES, cues)
        # A class keeps its own members, since it is they that make it suspect.
        in_no_class = [term for term in self._having("shortcut") if not self.judge.class_noun(self.found[term])]
        for suspect in find_classes(corpus.scrubbed(in_no_class), self.embed, cues):
            self._add(suspect)
        self._add_named(term for term in CLASSES if term in said)
        if with_style:
            telling = [term for term in self.found if term.replace(OR, "").isalpha() and not is_grammar(term)]
            for suspect in find_style(corpus.scrubbed(self._having("shortcut")), telling, anyway=STYLE in said):
                self._add(suspect)
        return list(self.found.values())

    def _judge_of(self, corpus: Corpus) -> TermJudge:
        meaning = Meaning(corpus, self.embed, self.hints.label_names, self.hints.task) if self.embed else None
        return TermJudge(corpus, meaning, [each.term for each in self.terms])

    def _having(self, verdict: Verdict) -> list[str]:
        return [term for term, each in self.found.items() if each.verdict == verdict]

    def _add(self, suspect: Shortcut) -> None:
        if suspect.term not in self.found and (
            suspect.p_corrected <= self.alpha or suspect.term in self.hints.verdicts
        ):
            self.found[suspect.term] = _overruled(self.judge.judged(suspect), self.hints.verdicts)

    def _add_named(self, terms: Iterable[str]) -> None:
        for term in terms:
            if (holds := self.corpus.holds(term)).any():
                self._add(self.corpus.measured(self.corpus.record(term, holds)))

    def _add_terms(self) -> None:
        with messages.progress("judging terms", len(self.terms), "term") as bar:
            for suspect in self.terms:
                whole = suspect.term if suspect.term in self.hints.verdicts else self.judge.whole_phrase(suspect)
                if whole != suspect.term:
                    counted = self.corpus.record(whole, self.corpus.holds(whole))
                    suspect = replace(suspect, term=whole, kind="phrase", examples=counted.examples or suspect.examples)
                self._add(self.corpus.measured(suspect))
                bar.update()

    def _add_synonyms(self) -> None:
        """Not those with a member that rewrites, another domain or the user call a cue."""
        cues = {each.term for each in self.terms if each.verdict == "cue"}
        cues |= {term for term, verdict in self.hints.verdicts.items() if verdict == "cue"}
        for group in find_synonyms(self.corpus, self.embed) if self.embed else ():
            if group.term in self.hints.verdicts or not cues.intersection(group.term.split(OR)):
                self._add(group)

    def _settle_synonyms(self) -> None:
        """Planted synonyms vouch for one another as cues, so a group that is a shortcut takes its members' place.

        Any other group that has a member or a smaller group listed says nothing new.
        """
        for group in [each for each in self.found.values() if each.kind == "synonyms"]:
            members = set(group.term.split(OR))
            within = {term for term in self.found if term != group.term and members.issuperset(term.split(OR))}
            redundant = within if group.verdict == "shortcut" else {group.term} if within else set()
            for term in redundant - self.hints.verdicts.keys():
                self.found.pop(term, None)

    def _judge_again(self) -> None:
        """A verdict by meaning or by a capital must hold without the other shortcuts.

        Beside a strong one a real cue seems needless, and after one that opens the text it seems a name.
        """
        # Groups go first: a label's own cues are far likelier to make one than a planted shortcut is.
        shortcuts = sorted(self._having("shortcut"), key=lambda term: OR not in term)
        for term in shortcuts if sum(self.found[term].strength for term in shortcuts) >= _STRONG_ENOUGH_TO_HIDE else ():
            others = [other for other in self._having("shortcut") if not _overlap(other, term)]
            may_be_misled = self.found[term].reason.endswith((Says.MEANS_NOTHING, Says.NAME))
            if others and may_be_misled and term not in self.hints.verdicts:
                corpus = self.corpus.scrubbed(others)
                if corpus.holds(term).any():
                    self.found[term] = self._judge_of(corpus).judged(replace(self.found[term], verdict="unsure"))


def _overruled(suspect: Shortcut, verdicts: Mapping[str, Verdict]) -> Shortcut:
    of_its_class = verdicts.get(class_of(suspect.term) or "") if suspect.kind in ("word", "markup") else None
    wanted = verdicts.get(suspect.term, "cue" if of_its_class == "cue" else suspect.verdict)
    if wanted == suspect.verdict:
        return suspect
    # A topic that is merely unsure would still be evened out, which the user has now spoken against.
    entangled = suspect.entangled and wanted == "shortcut"
    reason = f"{Says.OVERRULED.format(suspect.verdict)} {suspect.reason}"
    return replace(suspect, verdict=wanted, reason=reason, entangled=entangled)


def _with_own_reason(suspect: Shortcut, reasons: Mapping[str, str]) -> Shortcut:
    own = reasons.get(suspect.term)
    return replace(suspect, reason=f"{suspect.reason} {Says.OWN_REASON} {own}") if own else suspect


def _overlap(term: str, other: str) -> bool:
    return not set(term.split(OR)).isdisjoint(other.split(OR))
