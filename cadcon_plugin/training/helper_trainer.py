"""Training the small models that augmenters study or work with, once, in the user's cache."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from cadcon_plugin.augmenters.base import HelperTask
from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.models.base import Model
from cadcon_plugin.storage.files import cache_entry
from cadcon_plugin.training.checkpoints import Checkpoints
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.loop import TrainingLoop
from cadcon_plugin.training.trainer import Trainer


class CachedHelperTrainer:
    """`where` is a run's own cluster, or a device."""

    def __init__(self, where: Cluster | Device = "auto") -> None:
        self._where = where

    @cached_property
    def cluster(self) -> Cluster:
        return self._where.alone() if isinstance(self._where, Cluster) else Cluster.start(self._where, "auto")

    def trained(self, kind: str, key: str, build: Callable[[], Model], task: Callable[[], HelperTask]) -> Model:
        with cache_entry(kind, key) as folder:
            if not (folder / "model").exists():
                self._train(build(), folder, *task())
        model = build()
        model.load(folder / "model")
        return model.to(self.cluster.accelerator.device).eval()

    def _train(
        self,
        model: Model,
        folder: Path,
        about: str,
        train: Sequence[Example],
        validation: Sequence[Example],
        trainer: Mapping[str, Any],
        seed: int,
    ) -> None:
        messages.say(f"Training {about}. It is cached in {folder.parent}.")
        torch.manual_seed(seed)
        model.initialize(train)
        checkpoints = Checkpoints(folder / "checkpoints")
        loop = TrainingLoop(model, Trainer(**trainer), seed, self.cluster, checkpoints)
        loop.fit(lambda _: train, len(train), validation)
        shutil.rmtree(folder / "partial", ignore_errors=True)
        (folder / "partial").mkdir(parents=True)
        model.save(folder / "partial")
        (folder / "partial").rename(folder / "model")
        checkpoints.remove()
