"""The audit's verdicts, for the editor to protect."""

from collections.abc import Sequence
from typing import Any

from cadcon_plugin.audit.audit import Audit
from cadcon_plugin.audit.data import Hints
from cadcon_plugin.augmenters.editing.guard import ShortcutFinder
from cadcon_plugin.data.example import Example


@ShortcutFinder.register("audit")
class AuditFinder(ShortcutFinder):
    """The verdicts of the audit, with its default detectors and policy."""

    def __init__(self, encoder: str | None = None) -> None:
        self.encoder = encoder

    def find(self, examples: Sequence[Example], device: Any) -> tuple[list[str], list[str]]:
        found = Audit().run(examples, Hints(encoder=self.encoder, device=device)).findings
        shortcuts, cues = ([each.term for each in found if each.verdict == kind] for kind in ("shortcut", "cue"))
        return list(dict.fromkeys(shortcuts)), list(dict.fromkeys(cues))
