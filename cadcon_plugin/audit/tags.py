"""The audit of data with several labels a row: each tag against the rest, on one set of words, counts and vectors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from cadcon_plugin.audit.association import Counts
from cadcon_plugin.audit.data import AuditData, Hints
from cadcon_plugin.audit.evidence import MIN_TEXTS, Evidence
from cadcon_plugin.audit.findings import Finding, TermFinding
from cadcon_plugin.audit.reasons import Reason, Rule, Ruling
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted, listing
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.targets import one_label
from cadcon_plugin.text.terms import Style, TermClass, parse_term

REST = "(other tags)"
FEWEST_TEXTS, MOST_TAGS = 15, 40
_CLEAR_Z = 4.0


def _counts(holds: sparse.csc_array, has: np.ndarray) -> Counts:
    both = holds.T @ has.astype(np.int32)
    return Counts(both, holds.sum(axis=0), np.full(len(both), has.sum()), len(has))


def _has(examples: Iterable[Example], tag: str) -> np.ndarray:
    return np.array([tag in (each.target or ()) for each in examples], dtype=bool)


class TagAudit:
    """Of one field. Only what goes with having a tag is a finding, since what goes with lacking it is another's."""

    def __init__(self, data: AuditData) -> None:
        self.data = data
        self.tags = labels_of(data.examples)
        self._members = self.tags.marks(each.target for each in data.corpus.examples)
        sizes = np.minimum(self._members.sum(0), (~self._members).sum(0))
        self._judged = [at for at in np.argsort(-sizes, kind="stable")[:MOST_TAGS] if sizes[at] >= FEWEST_TEXTS]
        self._lacking = {id(each): replace(each, target=one_label(REST)) for each in data.evidence.examples}

    def findings(self, detect: Callable[[AuditData], Iterable[Finding]]) -> list[Finding]:
        """One for each term, which has those of its other tags with it."""
        if skipped := [tag for at, tag in enumerate(self.tags) if at not in self._judged]:
            messages.note(
                f"The audit leaves out {counted(len(skipped), 'tag')} ({listing(skipped)}). It judges the {MOST_TAGS} "
                f"commonest that at least {FEWEST_TEXTS} texts have, and as many lack."
            )
        by_term: defaultdict[str, list[Finding]] = defaultdict(list)
        named = {term: self._tags_to_name(term) for term in self.data.hints.verdicts if self._judged}
        with messages.progress("judging tags", len(self._judged), "tag") as bar:
            for tag in (self.tags[at] for at in self._judged):
                with messages.quiet(True):
                    found = detect(self._for_tag(tag, [term for term in named if tag in named[term]]))
                for each in (each for each in found if each.label == tag):
                    by_term[each.term].append(replace(each, p_corrected=min(1.0, each.p_corrected * len(self._judged))))
                bar.update()
        cues = [each for own in by_term.values() for each in own if _audits_own(each) == "cue"]
        return [self._joined(own, cues) for own in by_term.values()]

    def _ties(self, term: str) -> np.ndarray:
        """The z of each tag."""
        holds, members = self.data.corpus.holds(term), self._members
        return Counts(members[holds].sum(0), np.array(holds.sum()), members.sum(0), len(holds)).z()

    def _tags_to_name(self, term: str) -> list[str]:
        """A term with the user's verdict is always measured, which is worth it only for the tags that it goes with."""
        if isinstance(parse_term(term), TermClass | Style):
            return self.tags
        ties = self._ties(term)
        return [self.tags[at] for at in self._judged if ties[at] >= min(_CLEAR_Z, ties[self._judged].max())]

    def _for_tag(self, tag: str, named: Sequence[str]) -> AuditData:
        data = self.data
        having = {
            id(each): replace(each, target=one_label(tag))
            for each in data.evidence.examples
            if tag in (each.target or ())
        }

        def against_the_rest(examples: Sequence[Example]) -> list[Example]:
            return [having.get(id(each)) or self._lacking[id(each)] for each in examples]

        evidence = self._evidence(tag, against_the_rest(data.evidence.examples))
        corpus = data.corpus.for_tag(tag, against_the_rest(data.corpus.examples))
        # At 1 the user wants every term ranked.
        alpha = data.alpha if data.alpha >= 1 else data.alpha / len(self._judged)
        own = replace(data, examples=evidence.examples, corpus=corpus, evidence=evidence, alpha=alpha)
        own = replace(own, hints=self._hints(tag, named))
        vars(own)["target_corpus"] = data.target_corpus
        return own

    def _evidence(self, tag: str, examples: list[Example]) -> Evidence:
        whole = self.data.evidence
        counts, elsewhere = _counts(whole.holds, _has(examples, tag)), _has(whole.other_examples, tag)
        # Another domain with hardly a text of the tag would make a shortcut of each of its cues.
        is_tested = min(elsewhere.sum(), (~elsewhere).sum()) >= MIN_TEXTS
        other = _counts(whole.other_holds, elsewhere) if is_tested else None
        return replace(whole, examples=examples, labels=[tag, REST], counts=counts, z=counts.z(), other=other)

    def _hints(self, tag: str, named: Sequence[str]) -> Hints:
        """The rest go by the other tags' names, since "not billing" is nearly "billing" to an encoder."""
        hints = self.data.hints
        others = [hints.label_names.get(self.tags[at], self.tags[at]) for at in self._judged if self.tags[at] != tag]
        described = " ".join(words for other, words in hints.descriptions.items() if other != tag)
        has_names = any(map(str.isalpha, "".join(others)))
        return replace(
            hints,
            label_names={**hints.label_names, REST: ", ".join(others)},
            descriptions={**hints.descriptions, REST: "" if has_names else described},
            verdicts={term: hints.verdicts[term] for term in named},
        )

    def _joined(self, own: list[Finding], cues: Sequence[Finding]) -> Finding:
        """The tag that it is a cue for speaks for the term, or else the one that it goes with most."""
        first, *rest = sorted(own, key=lambda each: (_audits_own(each) != "cue", -each.z))
        if isinstance(first, TermFinding) and _audits_own(first) == "shortcut":
            spaced = [f" {member} " for member in first.members]
            inner = (each for each in cues if isinstance(each, TermFinding) and each.label != first.label)
            cue = next(
                (each for each in inner if any(f" {one} " in text for one in each.members for text in spaced)), None
            )
            ties = self._ties(first.term)
            strongest = self.tags[ties.argmax()]
            if cue:
                first = replace(first, ruling=Ruling("unsure", Reason(Rule.HOLDS_A_CUE, (cue.term, cue.label))))
            elif ties.max() > max(_CLEAR_Z, ties[self.tags.index(first.label)]) and all(
                each.label != strongest for each in own
            ):
                first = replace(first, ruling=Ruling("unsure", Reason(Rule.UNJUDGED_TAG, (strongest,))))
        return replace(first, other_tags=rest)


def _audits_own(finding: Finding) -> str | None:
    return finding.ruling and finding.ruling.verdict


def for_each_tag(findings: Sequence[Finding]) -> list[Finding]:
    """A term's finding for each of its tags, each of which tells of the others."""
    listed = []
    for finding in findings:
        every = [replace(finding, other_tags=()), *finding.other_tags]
        listed += [replace(each, other_tags=[one for one in every if one is not each]) for each in every]
    return listed


def with_one_tag(examples: Sequence[Example]) -> list[Example]:
    """Enough to count a term that is not judged."""
    return [replace(each, target=one_label(min(each.target or [REST]))) for each in examples]
