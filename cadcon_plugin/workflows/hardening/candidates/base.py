"""What a candidate is given, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.config.registry import Component
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.planning.recipes import Recipe
from cadcon_plugin.workflows.planning.remedies import Remedies

When = Literal["always", "target", "no_target"]


@dataclass(frozen=True)
class CandidateContext:
    findings: Sequence[Finding]
    remedies: Remedies
    """The terms that are to be treated."""
    data: Datasets
    """With the target texts, and with no test."""
    baseline: Run
    hints: Hints
    """As the user gave them, so `encoder` is None unless they named one."""
    editor: Mapping[str, Any] | None
    """The editor's settings, unless the user chose another back end or none."""
    editor_is_asked: bool
    seconds: float | None
    """What is left of --minutes."""

    @property
    def has_rewrites(self) -> bool:
        return count_rewrites(self.data.train) > 0


class Candidate(Component):
    """A way to train a model that may beat the baseline. Register a subclass, and define `propose`.

    Every candidate takes `when`, to run only with target texts or only without, and `fallback`, to be trained only
    while the baseline leads.
    """

    kind = "candidate"
    builtins = "cadcon_plugin.workflows.hardening.candidates"
    shared_settings: ClassVar[Mapping[str, Any]] = {"when": When, "fallback": bool}
    when: When = "always"
    fallback = False

    def propose(self, context: CandidateContext) -> Recipe | None:
        """How its training differs from the baseline's, and what that costs. None if it does not apply."""
        raise NotImplementedError
