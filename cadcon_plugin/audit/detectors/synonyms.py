"""Groups of near-synonyms, each of which may be too weak a sign by itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.findings import Finding, SynonymsFinding, TermFinding
from cadcon_plugin.config.types import Fraction
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import OR

_MOST_WORDS = 2500
_GROUP_SIZES = range(3, 21)


@Detector.register("synonyms")
@dataclass(eq=False)
class Synonyms(Detector):
    """Groups words by their meaning alone, so that a group's tie to a label is a fair test.

    `alike` lists the mean cosines within a group. One with a member that rewrites, another domain or the user call a
    cue is left out.
    """

    min_strength: Fraction = 0.02
    alike: tuple[Fraction, ...] = (0.4, 0.55)

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        from scipy.cluster.hierarchy import fcluster, linkage

        if data.embed is None:
            return
        corpus, table, said = data.corpus, data.corpus.vocabulary, data.hints.verdicts
        common = np.argsort(-table.holds.sum(axis=0), kind="stable").tolist()
        plain = [at for at in common if len(table.terms[at]) > 2 and not is_grammar(table.terms[at])]
        if len(columns := np.array(plain[:_MOST_WORDS])) < _GROUP_SIZES.start:
            return
        terms = [each for each in found if isinstance(each, TermFinding)]
        cues = {each.term for each in terms if each.survives_rewrites is False or each.holds_elsewhere}
        cues |= {term for term in said if said[term] == "cue"}
        tree = linkage(data.embed(corpus.as_written(table.terms[at] for at in columns)), "average", "cosine")
        levels = [fcluster(tree, 1 - alike, "distance") for alike in self.alike]
        every = dict.fromkeys(tuple(columns[numbers == number]) for numbers in levels for number in np.unique(numbers))
        groups = [list(group) for group in every if len(group) in _GROUP_SIZES]
        for group in groups:
            holds, members = table.holds[:, group].sum(axis=1) > 0, [table.terms[at] for at in group]
            strength = corpus.strength(holds)
            # One word that does the group's work is listed by itself.
            if (
                strength >= self.min_strength
                and all(strength >= 2 * corpus.strength(table.holds[:, [at]].sum(axis=1) > 0) for at in group)
                and (OR.join(members) in said or cues.isdisjoint(members))
            ):
                yield corpus.finding(OR.join(members), holds, len(groups))


@Detector.register("overlaps")
class Overlaps(Detector):
    """Keeps either a group of synonyms or its members.

    Planted synonyms vouch for one another as cues, so a group that is a shortcut takes its members' place. Any other
    group that has a member or a smaller group listed says nothing new.
    """

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        for group in (each for each in found if isinstance(each, SynonymsFinding)):
            within = [each for each in found if set(each.term.split(OR)) < set(group.members)]
            redundant = within if group.verdict == "shortcut" else [group] if within else []
            yield from (replace(each, redundant=True) for each in redundant if not each.user_verdict)
