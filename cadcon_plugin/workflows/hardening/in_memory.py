"""Harden's audit, candidates and selector on rows in memory, with nothing written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.data.labels import has_tags
from cadcon_plugin.models.base import Model
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import fit
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.budget import Clock
from cadcon_plugin.workflows.hardening.candidates.base import CandidateContext
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.trials import final_run, run_trials
from cadcon_plugin.workflows.planning.remedies import Remedies


@dataclass(frozen=True)
class UnsavedRun:
    """What candidates and selectors use of a run, unless there are target texts."""

    model: Model
    config: dict[str, Any]
    metrics: dict[str, Any]

    @property
    def labels(self) -> list[str]:
        return list(self.model.labels)


@dataclass(frozen=True)
class _Memory:
    data: Datasets

    def has_candidate(self, name: str, config: Mapping[str, Any]) -> bool:
        return False

    def train_candidate(self, name: str, config: Mapping[str, Any]) -> Run:
        experiment = Experiment.from_config(config, "RobustClassifier")
        fitted = fit(experiment, self.data)
        return cast(Run, UnsavedRun(fitted.model.eval(), experiment.to_config(), fitted.metrics))

    def release(self, run: Run) -> None:
        """It could not be loaded again."""


def harden_in_memory(
    plain: Mapping[str, Any], data: Datasets, settings: HardenConfig, hints: Hints, backbone_is_named: bool
) -> tuple[str, UnsavedRun]:
    """The chosen model with its name. `plain` is the baseline's config."""
    plain, complete, memory = settings.laid_over(plain), hints.for_data(data.train), _Memory(data)
    baseline = memory.train_candidate("baseline", plain)
    if not settings.candidates:
        return "baseline", cast(UnsavedRun, baseline)
    findings, hints = settings.audit.run(data.train, complete).findings, replace(complete, encoder=hints.encoder)
    remedies = Remedies.of(findings, {}, settings.worth_treating, has_tags(data.train))
    context = CandidateContext(findings, remedies, data, baseline, hints, None, backbone_is_named, None)
    chosen = run_trials(settings, context, plain, memory, Clock(None)).chosen
    return chosen.recipe.name, cast(UnsavedRun, final_run(chosen, context, plain, memory))
