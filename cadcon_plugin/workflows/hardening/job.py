"""What the stages of hardening work on."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from cadcon_plugin.config.configurable import plain
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.blend_member import BlendMember
from cadcon_plugin.storage.files import digest
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.reuse import train_if_needed
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.instructions import Instructions
from cadcon_plugin.workflows.planning.budget import Clock
from cadcon_plugin.workflows.planning.recipes import Recipe


@dataclass(frozen=True)
class Job:
    """What the stages work on, whether it comes from `harden` or from the estimator."""

    folder: HardenFolder
    config: dict[str, Any]
    """The baseline's, with a file for each table."""
    data: Datasets
    """With unlabelled target texts, and with no test."""
    settings: HardenConfig
    told: Instructions
    clock: Clock
    editor: Mapping[str, Any] | None = None
    backbone_is_named: bool = False
    has_file: bool = True
    """Otherwise its rows are the descriptions of the labels."""
    is_new: bool = True
    """Otherwise the baseline has begun, and keeps its epochs and rows."""
    epochs: int | None = None
    """The user's."""
    test_texts: int = 0
    """How many the models will read after the choice is made."""

    @property
    def device(self) -> Device:
        return self.told.hints.device

    @property
    def epochs_are_named(self) -> bool:
        return bool(self.epochs) or "epochs" in self.settings.trainer

    @property
    def originals(self) -> int:
        return self.config.get("train_sample") or len(self.data.train)

    @property
    def labels(self) -> Labels:
        return Labels.of(labels_of(self.data.train))

    def member(self, run: Run) -> BlendMember:
        return BlendMember.at(run.path, self.labels, self.folder.opinions, pick_device(self.device))

    def train(self, config: Mapping[str, Any], folder: Path) -> Run:
        """Descriptions would get every warning about too few rows, which the user can do nothing about."""
        with nullcontext() if self.has_file else messages.muted():
            return train_if_needed(config, folder, self.folder.path)

    def key(self) -> str:
        """A hash of all that a study depends on. Data is known by what it holds, and not by where it is."""
        experiment = Experiment.from_config(self.config).to_config()
        baseline = [experiment[key] for key in ("model", "trainer", "seed", "train_sample")]
        data = list(map(fingerprint, (self.data.train, self.data.validation, self.data.target)))
        settings = {key: value for key, value in self.settings.to_config().items() if key not in ("priors", "selector")}
        told = self.told.to_settings() | {"verdicts": self.told.hints.verdicts}
        # A study stores its recipes by their fields.
        settings["recipe"] = [each.name for each in fields(Recipe)]
        return digest(
            baseline, data, settings, plain([self.settings.candidates, told, self.editor]), self.backbone_is_named
        )
