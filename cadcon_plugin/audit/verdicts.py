"""Every suspect of a data set, with its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cadcon_plugin import messages
from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.evidence import SURVIVAL, Evidence, Verdict, gather_evidence
from cadcon_plugin.audit.families import find_classes, find_style, find_synonyms
from cadcon_plugin.audit.judging import TermJudge
from cadcon_plugin.audit.meaning import NO_ENCODER, Embed, Meaning, encoder_for, load_embedder
from cadcon_plugin.audit.shortcuts import ALPHA, BY_THE_USER, Shortcut, rank_terms
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import label_finder, labels_of
from cadcon_plugin.devices import Device
from cadcon_plugin.text.terms import CLASSES, FIELDS, NAMES, OR, STYLE, field_text

JUDGED_TERMS = 60
_ORDER = ("shortcut", "unsure", "cue")


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says. `encoder` judges meaning: by default one for the texts' language, or "none"."""

    task: str | None = None
    label_names: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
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
        suspects += _judge_field(Corpus(examples, name), own, hints, embed, alpha, with_style=name == fields[-1])
    for term in hints.verdicts.keys() - {suspect.term for suspect in suspects}:
        messages.warn(f'No text that was audited has "{term}", so the verdict on it does nothing. Is it misspelt?')
    return Verdicts(sorted(suspects, key=lambda each: (_ORDER.index(each.verdict), -each.z, each.term)), evidence)


def _judge_field(
    corpus: Corpus, terms: list[Shortcut], hints: Hints, embed: Embed | None, alpha: float, with_style: bool
) -> list[Shortcut]:
    if len(corpus.labels) < 2:
        return terms
    tags = [each.term[1:] for each in terms if each.term.startswith("#") and each.kind == "word"]
    corpus.find([NAMES, *(each.term for each in terms), *tags, *hints.verdicts])
    meaning = Meaning(corpus, embed, hints.label_names, hints.task) if embed else None
    judge = TermJudge(corpus, meaning, [each.term for each in terms])
    found: dict[str, Shortcut] = {}

    def add(suspect: Shortcut) -> None:
        if suspect.term not in found and (suspect.p_corrected <= alpha or suspect.term in hints.verdicts):
            found[suspect.term] = _overruled(judge.judged(suspect), hints.verdicts)

    def having(verdict: Verdict) -> list[str]:
        return [term for term, each in found.items() if each.verdict == verdict]

    with messages.progress("judging terms", len(terms), "term") as bar:
        for suspect in terms:
            whole = suspect.term if suspect.term in hints.verdicts else judge.whole_phrase(suspect)
            if whole != suspect.term:
                counted = corpus.record(whole, corpus.holds(whole))
                suspect = replace(suspect, term=whole, kind="phrase", examples=counted.examples or suspect.examples)
            add(corpus.measured(suspect))
            bar.update()
    for suspect in find_synonyms(corpus, embed) if embed else ():
        if not set(having("cue")).intersection(suspect.term.split(OR)):
            add(suspect)
    cues = [*having("cue"), *(term for term, verdict in hints.verdicts.items() if verdict == "cue")]
    corpus.find(CLASSES, cues)
    for term in hints.verdicts:
        if term not in (STYLE, *CLASSES) and corpus.holds(term).any():
            add(corpus.measured(corpus.record(term, corpus.holds(term))))
    # A class keeps its own members, since it is they that make it suspect.
    for suspect in find_classes(
        corpus.scrubbed([t for t in having("shortcut") if not judge.class_noun(found[t])]), embed, cues
    ):
        add(suspect)
    for term in hints.verdicts.keys() & set(CLASSES):
        if corpus.holds(term).any():
            add(corpus.measured(corpus.record(term, corpus.holds(term))))
    if with_style:
        for suspect in find_style(corpus.scrubbed(having("shortcut")), anyway=STYLE in hints.verdicts):
            add(suspect)
    return list(found.values())


def _overruled(suspect: Shortcut, verdicts: Mapping[str, Verdict]) -> Shortcut:
    wanted = verdicts.get(suspect.term, suspect.verdict)
    if wanted == suspect.verdict:
        return suspect
    # A topic that is merely unsure would still be evened out, which the user has now spoken against.
    entangled = suspect.entangled and wanted == "shortcut"
    reason = f'{BY_THE_USER} The audit said "{suspect.verdict}": {suspect.reason}'
    return replace(suspect, verdict=wanted, reason=reason, entangled=entangled)
