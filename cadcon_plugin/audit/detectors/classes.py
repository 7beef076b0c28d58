"""Classes of terms whose members are each rare."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.findings import ClassFinding, Finding, TermFinding
from cadcon_plugin.audit.meaning import Embed
from cadcon_plugin.config.types import Count, Fraction
from cadcon_plugin.text.terms import TermClass

_MOST_MEMBERS = 600
_MEMBERS_TRIED = 300
_DIRECTIONS = 32
_MEANINGFUL = (TermClass.NAMES, TermClass.HASHTAGS)


@Detector.register("classes")
@dataclass(eq=False)
class Classes(Detector):
    """Hashtags, handles, links, markup, numbers and names, in what the other shortcuts leave. A cue is no member.

    A class is a finding if having a member, or which one, foretells the label of texts that were held out.
    """

    min_strength: Fraction = 0.01
    min_texts: Count = 20

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        corpus, said = data.corpus, data.hints.verdicts
        cues = [*(each.term for each in found.called("cue")), *(term for term in said if said[term] == "cue")]
        data.find(list(TermClass), cues)
        # A class keeps its own members, since it is they that make it suspect.
        shortcuts = [each for each in found.called("shortcut") if isinstance(each, TermFinding)]
        rest = corpus.scrubbed([each.term for each in shortcuts if not data.class_of(each)])
        rest.find(TermClass, cues)
        tags = [each.is_tagged_word for each in found if isinstance(each, TermFinding) and each.term[0] == "#"]
        for term in TermClass:
            finding = self._foretelling(rest, term, data.embed)
            if term in said and not finding:
                finding = corpus.finding(term)
            if isinstance(finding, ClassFinding) and finding.count:
                if term is TermClass.HASHTAGS and tags:
                    finding = replace(finding, tagged_words=sum(tags) / len(tags))
                if term in _MEANINGFUL and data.meaning and (members := corpus.members(term)):
                    tried = members[:: 1 + len(members) // _MEMBERS_TRIED]
                    finding = replace(finding, members_sense=data.meaning.of_members(term, tried))
                yield finding

    def _foretelling(self, corpus: Corpus, term: TermClass, embed: Embed | None) -> Finding | None:
        from sklearn.linear_model import LogisticRegression

        holds, found = corpus.holds(term), corpus.members(term)
        if holds.sum() < self.min_texts or (term is TermClass.NAMES and not corpus.shows_names):
            return None
        members = [member for member, _ in Counter(member for _, member in found).most_common(_MOST_MEMBERS)]
        number = {member: index for index, member in enumerate(members)}
        cells = np.array(sorted({(row, number[member]) for row, member in found if member in number})).T
        has = sparse.csr_array((np.ones(cells.shape[1]), tuple(cells)), shape=(len(holds), len(members)))
        blocks = [sparse.csr_array(holds[:, None] * 1.0), has]
        if embed and term in _MEANINGFUL:
            vectors = embed([member.lstrip("#") for member in members])
            vectors -= vectors.mean(0)
            main = np.linalg.eigh(vectors.T @ vectors)[1][:, -_DIRECTIONS:]
            blocks.append(sparse.csr_array(has @ (vectors @ main)))
        features = sparse.csr_matrix(sparse.hstack(blocks))
        finding, lift = corpus.foretelling(term, holds, features, LogisticRegression(C=0.5, max_iter=300, tol=1e-3))
        telling = np.argsort(-(has.T @ lift), kind="stable")[:5]
        return (
            replace(finding, related=[members[at] for at in telling]) if finding.strength >= self.min_strength else None
        )
