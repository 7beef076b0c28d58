"""What a candidate is given, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.config.registry import Component
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.text.language import is_english
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.planning.recipes import Recipe
from cadcon_plugin.workflows.planning.remedies import Remedies

When = Literal["always", "target", "no_target"]
# What the candidates' own backbones can read.
MOST_TOKENS = 512


@dataclass(frozen=True)
class CandidateContext:
    findings: Sequence[Finding]
    remedies: Remedies
    """The terms that are to be treated."""
    data: Datasets
    """With the target texts, and with no answer and no test."""
    plain: Mapping[str, Any]
    """The baseline's whole config, before any cut for --minutes."""
    hints: Hints
    """As the user gave them, so `encoder` is None unless they named one."""
    editor: Mapping[str, Any] | None
    """The editor's settings, if the user asked for it."""
    backbone_is_named: bool
    train: Callable[[], Sequence[Trial]]
    recipes: Sequence[Recipe] = ()
    """Those that were proposed before this one, the baseline's first."""
    seconds: float | None = None
    """What is left of --minutes."""
    epochs_are_named: bool = False

    @property
    def trials(self) -> Sequence[Trial]:
        """The models of those recipes. To ask for them trains them now, with no time kept for the later ones."""
        return self.train()

    @property
    def baseline(self) -> Run:
        return self.trials[0].run

    @property
    def has_rewrites(self) -> bool:
        return count_rewrites(self.data.train) > 0

    @property
    def is_english(self) -> bool:
        return are_english(self.data)


def are_english(data: Datasets) -> bool:
    """Both the training texts and any target texts."""
    return all(is_english(each.text for each in texts) for texts in (data.train, data.target) if texts)


class Candidate(Component):
    """A way to train a member of the blend. Register a subclass, and define `propose`.

    Every candidate takes `when`, to run only with target texts or only without.
    """

    kind = "candidate"
    builtins = "cadcon_plugin.workflows.hardening.candidates"
    shared_settings: ClassVar[Mapping[str, Any]] = {"when": When}
    when: When = "always"

    def propose(self, context: CandidateContext) -> Recipe | None:
        """How its training differs from the baseline's. None if it does not apply."""
        raise NotImplementedError

    def applies_to(self, data: Datasets) -> bool:
        return self.when in ("always", "target" if data.target else "no_target")
