"""What the user tells harden. A folder remembers it, so that a later round need not repeat it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from cadcon_plugin.audit.corrections import read_corrections
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.audit.reasons import Verdict
from cadcon_plugin.workflows.hardening.folder import HardenFolder

SEED = 13


@dataclass(frozen=True)
class Instructions:
    seed: int
    hints: Hints
    """With every verdict that was passed, among them the audit's own from a file that was passed back."""
    own_terms: frozenset[str]
    """The terms whose verdicts are known to be the user's."""
    has_new_verdicts: bool

    @classmethod
    def gather(
        cls,
        folder: HardenFolder,
        earlier: Mapping[str, Any],
        seed: int | None,
        hints: Hints,
        flags: tuple[Sequence[str], Sequence[str]],
        file: str | None,
    ) -> Self:
        """`flags` are the shortcuts and the cues that were named, and `file` has verdicts. `earlier` fills gaps."""
        now, before = read_corrections(*flags, file), earlier.get("verdicts", {})
        written = {each["term"]: each["verdict"] for each in folder.summary().get("shortcuts", ())}
        changed = {term for term, verdict in now.verdicts.items() if written and written.get(term) != verdict}
        own = changed | read_corrections(*flags).verdicts.keys()
        reasons = {term: words for term, words in earlier.get("reasons", {}).items() if term not in now.verdicts}
        hints = replace(
            hints,
            task=hints.task or earlier.get("task"),
            label_names=hints.label_names or earlier.get("label_names", {}),
            descriptions=hints.descriptions or earlier.get("descriptions", {}),
            encoder=hints.encoder or earlier.get("encoder"),
            verdicts=before | now.verdicts,
            reasons=reasons | now.reasons,
        )
        seed = earlier.get("seed", SEED) if seed is None else seed
        return cls(seed, hints, frozenset(own | before.keys()), any(before.get(t) != now.verdicts[t] for t in own))

    def own_verdicts(self, findings: Sequence[Finding]) -> dict[str, Verdict]:
        terms = self.own_terms | {each.term for each in findings if each.overruled}
        return {term: self.hints.verdicts[term] for term in sorted(terms & self.hints.verdicts.keys())}

    def to_settings(self, findings: Sequence[Finding] = ()) -> dict[str, Any]:
        hints = {
            name: getattr(self.hints, name) for name in ("task", "label_names", "descriptions", "encoder", "reasons")
        }
        return hints | {"seed": self.seed, "verdicts": self.own_verdicts(findings)}
