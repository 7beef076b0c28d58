"""The audit's verdicts, for the editor to protect."""

from collections.abc import Sequence
from typing import Any

from cadcon_plugin.audit.audit import Audit
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.findings import Finding, TermFinding
from cadcon_plugin.audit.policy import RulePolicy, VerdictPolicy
from cadcon_plugin.audit.reasons import Rule, Ruling
from cadcon_plugin.augmenters.editing.guard import ShortcutFinder
from cadcon_plugin.data.example import Example

_DISPENSABLE = 0.8


class EditorPolicy(VerdictPolicy):
    """The default rules are unsure of a term that comes with certain other words, as moving it may garble a text.

    The editor moves no shortcut. So such a term is one here, if the other words of its texts show the label well.
    """

    def judge(self, finding: Finding) -> Ruling:
        ruling = RulePolicy().judge(finding)
        is_dispensable = isinstance(finding, TermFinding) and (finding.support or 0) >= _DISPENSABLE
        return RulePolicy(bound=1).judge(finding) if ruling.reason.rule is Rule.BOUND and is_dispensable else ruling


@ShortcutFinder.register("audit")
class AuditFinder(ShortcutFinder):
    """The verdicts of the audit, with its default detectors."""

    def __init__(self, encoder: str | None = None) -> None:
        self.encoder = encoder

    def find(self, examples: Sequence[Example], device: Any) -> tuple[list[str], list[str]]:
        hints = Hints(encoder=self.encoder, device=device)
        found = Audit(verdict_policy=EditorPolicy()).run(examples, hints).findings
        shortcuts, cues = ([each.term for each in found if each.verdict == kind] for kind in ("shortcut", "cue"))
        return list(dict.fromkeys(shortcuts)), list(dict.fromkeys(cues))
