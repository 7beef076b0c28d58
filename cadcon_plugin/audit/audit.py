"""The audit: detectors give findings, a policy judges each, and the user has the last word."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self, get_args

from cadcon_plugin.audit.corpus import Corpus, count_in_all
from cadcon_plugin.audit.corrections import own_words
from cadcon_plugin.audit.data import AuditData, Hints
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.evidence import Evidence, gather_evidence
from cadcon_plugin.audit.findings import Finding, StyleFinding
from cadcon_plugin.audit.policy import VerdictPolicy
from cadcon_plugin.audit.reasons import Reason, Rule, Ruling, Verdict
from cadcon_plugin.audit.tags import TagAudit, with_one_tag
from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.loading import ConfigSource, Overrides, load_config
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import has_tags
from cadcon_plugin.text.terms import FIELDS, Field, TermClass, field_text

ALPHA = 0.05
DETECTORS = ("terms", "near_cues", "synonyms", "asides", "recheck", "overlaps", "named", "classes", "style")
_VERDICTS = get_args(Verdict)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would search the texts' words again and again, and they are in no cycle."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class AuditResult(NamedTuple):
    findings: list[Finding]
    """Shortcuts, then those that are unsure, then cues; within each, the strongest tie first."""
    evidence: Evidence


class Audit(Configurable):
    """Each part is an object, or its config. lib/audit.libsonnet spells out the defaults."""

    def __init__(
        self, detectors: Sequence[Detector] | None = None, verdict_policy: VerdictPolicy | None = None
    ) -> None:
        chosen = DETECTORS if detectors is None else detectors
        self.detectors = [Detector.from_config(each, "detectors") for each in chosen]
        self.verdict_policy = VerdictPolicy.from_config(verdict_policy or {}, "verdict_policy")

    def to_config(self) -> dict[str, Any]:
        detectors = [each.to_config() for each in self.detectors]
        return {"detectors": detectors, "verdict_policy": self.verdict_policy.to_config()}

    @classmethod
    def load(cls, config: ConfigSource | None = None, overrides: Overrides = None) -> Self:
        """From the two keys of a config, which may be one for harden."""
        defaults = {"detectors": [{"type": name} for name in DETECTORS], "verdict_policy": {}}
        given = {} if config is None else load_config(config)
        name = "options" if config is None or isinstance(config, Mapping) else str(config)
        if given and given.keys().isdisjoint(defaults):
            raise CadconError(f'{name} has neither "detectors" nor "verdict_policy". Give a config for harden.')
        whole = load_config(defaults | given, overrides)
        return cls.from_config({key: whole[key] for key in whole if key in defaults or key not in given}, name)

    @_collector_paused()
    def run(
        self, examples: Sequence[Example], hints: Hints = Hints(), target: Sequence[Example] = (), alpha: float = ALPHA
    ) -> AuditResult:
        """`target` holds texts that the model will meet. If some have labels, real cues must hold in those too.

        A finding is kept if its corrected p-value is at most `alpha`, or if the user named it. With several labels a
        row, a term has the finding of a tag that it is a cue for, or else of its strongest, with its `other_tags`.
        """
        hints = hints.for_data(examples)
        labelled, tagged = [each for each in target if each.target is not None], has_tags(examples)
        if len({each.label or each.target for each in labelled}) == 1:
            messages.note("The labelled target texts all have one label, so only their words are compared.")
            labelled = []
        evidence = gather_evidence(examples, labelled)
        if len(evidence.examples) < len(examples):
            messages.note(
                f"Terms are counted in a sample of {len(evidence.examples):,} of the {len(examples):,} texts."
            )
        embed = hints.embed()
        fields = [name for name in FIELDS if any(field_text(example, name) for example in examples)]
        findings: list[Finding] = []
        for name in fields if tagged or len(evidence.labels) > 1 else ():
            corpus = Corpus(evidence.examples, name)
            data = AuditData(examples, target, corpus, evidence, hints, embed, alpha)
            if tagged:
                findings += (_with_users_word(each, hints) for each in TagAudit(data).findings(self._detect))
            else:
                findings += self._detect(data)
        plain = with_one_tag(examples) if tagged and hints.verdicts else examples
        return AuditResult(in_order([*findings, *_beyond_the_sample(plain, fields, findings, hints)]), evidence)

    def _detect(self, data: AuditData) -> Found:
        by_term: dict[str, Finding] = {}
        found = Found(by_term)
        for detector in self.detectors:
            for finding in detector.detect(data, found) or ():
                if not isinstance(finding, Finding):
                    raise CadconError(f"{detector.title()} gave {shorten(repr(finding))}. Yield data.finding(term).")
                is_wanted = finding.p_corrected <= data.alpha or finding.term in data.hints.verdicts
                if finding.redundant:
                    by_term.pop(finding.term, None)
                elif finding.ruling:
                    by_term[finding.term] = self._judged(finding, data.hints)
                elif is_wanted and (finding.count or isinstance(finding, StyleFinding)) and finding.term not in by_term:
                    by_term[finding.term] = self._judged(data.measured(finding), data.hints)
        return found

    def _judged(self, finding: Finding, hints: Hints) -> Finding:
        ruling = self.verdict_policy.judge(finding)
        if not (isinstance(ruling, Ruling) and ruling.verdict in _VERDICTS and isinstance(ruling.reason, Reason)):
            raise CadconError(
                f"{self.verdict_policy.title()} gave {shorten(repr(ruling))}. "
                'Return Ruling(verdict, Reason("...")), with the verdict "shortcut", "unsure" or "cue".'
            )
        return _with_users_word(replace(finding, ruling=ruling), hints)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (_VERDICTS.index(each.verdict), -each.z, each.term))


def _with_users_word(finding: Finding, hints: Hints) -> Finding:
    """To call a class a cue is to call its members so."""
    its_class = TermClass.of(finding.term) if finding.kind in ("word", "markup") else None
    inherited: Verdict | None = "cue" if its_class and hints.verdicts.get(its_class) == "cue" else None
    finding = replace(finding, user_verdict=hints.verdicts.get(finding.term, inherited), user_reason="")
    finding = replace(finding, other_tags=[_with_users_word(each, hints) for each in finding.other_tags] or ())
    return replace(finding, user_reason=own_words(hints.reasons.get(finding.term, ""), finding.reason))


def _beyond_the_sample(
    examples: Sequence[Example], fields: Sequence[Field], findings: Sequence[Finding], hints: Hints
) -> Iterator[Finding]:
    """A term that the user names may be too rare for the sample to have it."""
    said = hints.verdicts
    cues = {each.term for each in findings if each.verdict == "cue"} | {term for term in said if said[term] == "cue"}
    missing = sorted(said.keys() - cues.intersection(TermClass) - {each.term for each in findings})
    found = [each for name in fields if missing for each in count_in_all(examples, name, missing, cues)]
    for term in sorted(set(missing) - {each.term for each in found}):
        messages.warn(f'No text that was audited has "{term}", so the verdict on it does nothing. Is it misspelt?')
    return (_with_users_word(replace(each, ruling=Ruling("unsure", Reason(Rule.UNSAMPLED))), hints) for each in found)
