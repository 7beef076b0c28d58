"""What the user tells harden of the data. A folder remembers it, so that a later round need not repeat it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.audit.corrections import read_corrections
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.audit.reasons import Verdict
from cadcon_plugin.data.example import Example
from cadcon_plugin.workflows.hardening.arguments import Arguments
from cadcon_plugin.workflows.hardening.folder import HardenFolder

SEED = 13


@dataclass(frozen=True)
class Instructions:
    seed: int
    hints: Hints
    """With every verdict that was passed, among them the audit's own from a file that was passed back."""
    own_terms: frozenset[str] = frozenset()
    """The terms whose verdicts are known to be the user's."""
    has_new_verdicts: bool = False

    @classmethod
    def gather(cls, arguments: Arguments, folder: HardenFolder, memory: Mapping[str, Any]) -> Self:
        """The folder's `memory` fills the gaps in the arguments."""
        flagged = read_corrections(arguments.shortcuts, arguments.cues)
        file = os.fspath(arguments.verdicts) if arguments.verdicts else None
        now = read_corrections(arguments.shortcuts, arguments.cues, file)
        before = memory.get("verdicts", {})
        written = {each["term"]: each["verdict"] for each in folder.summary().get("shortcuts", ())}
        changed = {term for term, verdict in now.verdicts.items() if written and written.get(term) != verdict}
        own = changed | flagged.verdicts.keys()
        reasons = {term: words for term, words in memory.get("reasons", {}).items() if term not in now.verdicts}
        hints = Hints(
            task=arguments.task or memory.get("task"),
            label_names=memory.get("label_names", {}) | _by_name(arguments.label_names),
            descriptions=memory.get("descriptions", {}) | _by_name(arguments.describe),
            encoder=arguments.encoder or memory.get("encoder"),
            verdicts=before | now.verdicts,
            reasons=reasons | now.reasons,
            device=arguments.device,
        )
        seed = memory.get("seed", SEED) if arguments.seed is None else arguments.seed
        has_new_verdicts = any(before.get(term) != now.verdicts[term] for term in own)
        return cls(seed, hints, frozenset(own | before.keys()), has_new_verdicts)

    def for_data(self, train: Sequence[Example], scheme: Scheme, has_file: bool) -> Self:
        """With its labels checked, and spelt as they are today. With no file, the descriptions are the data."""
        names = {scheme.current(label): name for label, name in self.hints.label_names.items()}
        described = {scheme.current(label): words for label, words in self.hints.descriptions.items() if has_file}
        trained = set(map(scheme.current, scheme.trained))
        described = {
            label: words for label, words in described.items() if label in trained or label not in scheme.labels
        }
        hints = replace(self.hints, label_names=names, descriptions=described).for_data(train)
        return replace(self, hints=replace(hints, encoder=self.hints.encoder))

    def rewriting_flags(self, rewriting: Mapping[str, Any]) -> dict[str, Any]:
        return {"task": self.hints.task, "label_names": dict(self.hints.label_names) or None, **rewriting}

    def own_verdicts(self, findings: Sequence[Finding]) -> dict[str, Verdict]:
        terms = self.own_terms | {each.term for each in findings if each.overruled}
        return {term: self.hints.verdicts[term] for term in sorted(terms & self.hints.verdicts.keys())}

    def to_settings(self, findings: Sequence[Finding] = ()) -> dict[str, Any]:
        names = ("task", "label_names", "descriptions", "encoder", "reasons")
        hints = {name: getattr(self.hints, name) for name in names}
        return hints | {"seed": self.seed, "verdicts": self.own_verdicts(findings)}


def _by_name(by_label: Mapping[Any, str] | None) -> dict[str, str]:
    return {str(label): words for label, words in (by_label or {}).items()}
