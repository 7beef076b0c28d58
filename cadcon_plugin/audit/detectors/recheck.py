"""Detectors that measure a shortcut again, in the light of the other findings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.findings import Finding, SynonymsFinding, TermFinding
from cadcon_plugin.audit.reasons import Rule
from cadcon_plugin.config.types import Fraction
from cadcon_plugin.text.terms import OR


@Detector.register("near_cues")
class NearCues(Detector):
    """Measures how close each shortcut is in meaning to a cue of its label, which may spare it."""

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        for each in found.called("shortcut"):
            cues = [cue.term for cue in found.called("cue") if cue.label == each.label]
            if cues and type(each) is TermFinding and not each.user_verdict and data.meaning:
                yield replace(each, nearest_cue=data.meaning.nearest(each.term, cues))


@Detector.register("recheck")
@dataclass(eq=False)
class Recheck(Detector):
    """Measures each shortcut that rests on its meaning or on a capital again, without the strong shortcuts.

    Beside one of `min_strength` a real cue seems needless, and after one that opens the text it seems a name.
    """

    min_strength: Fraction = 0.1

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        # Groups go first: a label's own cues are far likelier to make one than a planted shortcut is.
        for each in sorted(found.called("shortcut"), key=lambda each: not isinstance(each, SynonymsFinding)):
            own = set(each.term.split(OR))
            strong = (other.term for other in found.called("shortcut") if other.strength >= self.min_strength)
            others = [term for term in strong if own.isdisjoint(term.split(OR))]
            may_be_misled = each.ruling and each.ruling.reason.rule in (Rule.MEANS_NOTHING, Rule.NAME)
            if others and may_be_misled and not each.user_verdict:
                rest = data.without(others)
                if rest.corpus.holds(each.term).any():
                    yield rest.measured(each)
