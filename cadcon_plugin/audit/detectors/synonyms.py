"""Groups of near-synonyms, each of which may be too weak a sign by itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cadcon_plugin.audit.association import count_by_label, strengths
from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.findings import Finding, SynonymsFinding, TermFinding
from cadcon_plugin.config.types import Fraction
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import OR

_MOST_WORDS = 1500
_GROUP_SIZES = range(3, 21)
_OVERLAP = 0.7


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
        from scipy.spatial.distance import squareform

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
        vectors = data.embed(corpus.as_written(table.terms[at] for at in columns))
        tree = linkage(squareform((1 - vectors @ vectors.T).clip(min=0), checks=False), "average")
        levels = [fcluster(tree, 1 - alike, "distance") for alike in self.alike]
        every = dict.fromkeys(tuple(columns[numbers == number]) for numbers in levels for number in np.unique(numbers))
        groups = [list(group) for group in every if len(group) in _GROUP_SIZES]
        alone = strengths(count_by_label(table.holds, corpus.targets, len(corpus.labels)), corpus.sizes)
        for group in groups:
            holds, members = table.holds[:, group].sum(axis=1) > 0, [table.terms[at] for at in group]
            # One word that does the group's work is listed by itself.
            if corpus.strength(holds) >= max(self.min_strength, 2 * alone[group].max()) and (
                OR.join(members) in said or cues.isdisjoint(members)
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
            within = [each for each in found if isinstance(each, TermFinding) and _is_within(each, group, data.corpus)]
            if group.verdict == "shortcut":
                redundant = within
            else:
                redundant = [group] if any(set(each.members) < set(group.members) for each in within) else []
            yield from (replace(each, redundant=True) for each in redundant if not each.user_verdict)


def _is_within(part: TermFinding, group: SynonymsFinding, corpus: Corpus) -> bool:
    """As some of its members are, and "sum" is in "to sum up"."""
    if set(part.members) < set(group.members):
        return True
    words, inner = set(group.term.split(" ")) - {OR.strip()}, corpus.holds(part.term)
    is_shared = corpus.holds(group.term)[inner].sum() >= _OVERLAP * inner.sum()
    return part.count < group.count and is_shared and not words.isdisjoint(part.term.split(" "))
