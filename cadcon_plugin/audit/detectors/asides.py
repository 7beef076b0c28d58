"""Stock phrases of like meaning, such as "in short," and "to sum up,", each of which may be rare."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np

from cadcon_plugin.audit.association import Counts, count_by_label
from cadcon_plugin.audit.corpus import Corpus
from cadcon_plugin.audit.data import AuditData
from cadcon_plugin.audit.detectors.base import Detector, Found
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.config.types import Count, Fraction
from cadcon_plugin.text.terms import OR

_SETS_OFF = frozenset([",", ":", ";", "-", "--", "—", "(", ")", "，", "、", "："])
_MOST_PHRASES, _MOST_MEMBERS, _FEWEST_MEMBERS = 300, 24, 4
_MOST_GROUPS = 4
_STANDS_OUT = 2.5


@Detector.register("asides")
@dataclass(eq=False)
class Asides(Detector):
    """Groups the phrases of up to `most_words` that a comma or the like sets off, as in "In short, ...".

    Each phrase and its nearest in meaning are tested as one. The best such group then gives up the members that go
    with another label, and takes in those that go with its own and have a mean cosine of `alike` to it.
    """

    min_strength: Fraction = 0.01
    alike: Fraction = 0.3
    most_words: Count = 7

    def detect(self, data: AuditData, found: Found) -> Iterator[Finding]:
        corpus = data.corpus
        spared = {term for term, verdict in data.hints.verdicts.items() if verdict == "cue"}
        counts = Counter(phrase for keys in corpus.keys for phrase in self._set_off(keys) if phrase not in spared)
        phrases = [phrase for phrase, count in counts.most_common(_MOST_PHRASES) if count > 1]
        if len(phrases) < _FEWEST_MEMBERS or data.embed is None or data.meaning is None:
            return
        corpus.find(phrases)
        # Members are found and moved wherever they stand, so each must be mostly an aside.
        phrases = [phrase for phrase in phrases if 2 * counts[phrase] >= corpus.holds(phrase).sum()]
        for _ in range(_MOST_GROUPS):
            if len(phrases) < _FEWEST_MEMBERS:
                return
            vectors = data.embed(corpus.as_written(phrases))
            tested, members = self._best_group(corpus, phrases, vectors @ vectors.T)
            if tested.p_corrected > data.alpha:
                return
            phrases = [phrase for phrase in phrases if phrase not in (*members, *tested.term.split(OR))]
            if not members:
                continue
            # A real cue, such as "wow,", may stand as the others do.
            scores = data.meaning.of_each(OR.join(members), tested.label)
            members = [each for each, own in zip(members, scores - np.median(scores), strict=True) if own < _STANDS_OUT]
            group = corpus.finding(OR.join(sorted(members)))
            is_shared = all(2 * corpus.holds(each).sum() <= group.count for each in members)
            if len(members) >= _FEWEST_MEMBERS and is_shared and group.strength >= self.min_strength:
                yield replace(group, p_value=tested.p_value, p_corrected=tested.p_corrected)

    def _set_off(self, keys: Sequence[str]) -> Iterator[str]:
        marks = [at for at, key in enumerate(keys) if not key[-1].isalpha() or key[0] in "#@"]
        phrases = (
            " ".join(keys[before + 1 : after])
            for before, after in pairwise([-1, *marks, len(keys)])
            if 1 < after - before <= self.most_words + 1 and not _SETS_OFF.isdisjoint(keys[max(0, before) : after + 1])
        )
        return iter(dict.fromkeys(phrases))

    def _best_group(self, corpus: Corpus, phrases: list[str], cosines: np.ndarray) -> tuple[Finding, list[str]]:
        """The test of the group as meaning alone drew it, which is the fair one, and the members that it ends with."""
        holds = np.array([corpus.holds(phrase) for phrase in phrases])
        nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :_MOST_MEMBERS]
        groups, z = np.zeros_like(holds), []
        for added in nearest.T:
            groups |= holds[added]
            by_label = count_by_label(groups.T, corpus.targets, len(corpus.labels))
            z.append(Counts(by_label, by_label.sum(0), corpus.sizes[:, None], len(corpus.texts)).z().max(0))
        last, seed = np.unravel_index(np.argmax(z[_FEWEST_MEMBERS - 1 :]), (len(z), len(phrases)))
        drawn = np.isin(np.arange(len(phrases)), nearest[seed, : last + _FEWEST_MEMBERS])
        tested = corpus.finding(OR.join(compress(phrases, drawn)), holds[drawn].sum(0) > 0, nearest.size)
        shares = holds[:, corpus.targets == corpus.labels.index(tested.label)].sum(1) / holds.sum(1)
        agrees = shares > tested.base_rate
        core = drawn & agrees
        # Once to drop the strays, and once more without their weight.
        for _ in range(2):
            core = agrees & (cosines[:, core].sum(1) - core >= self.alike * np.maximum(1, core.sum() - core))
        return tested, list(compress(phrases, core))
