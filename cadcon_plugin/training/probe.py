"""The plain classifier that some augmenters study before the real training."""

import os
from dataclasses import replace
from typing import Any

from cadcon_plugin.augmenters.base import HelperTask
from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.models.base import Model
from cadcon_plugin.storage.files import digest
from cadcon_plugin.storage.model_files import model_files
from cadcon_plugin.storage.upgrades.run import comparable
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer

# Not the run's seed, so that a sweep over seeds trains one probe.
PROBE_SEED = 0
_NO_EFFECT_ON_LEARNING = ("device", "gradient_checkpointing", "checkpoint_minutes", "checkpoint_epochs")


class CachedProbe:
    """The run's unwrapped model, trained with its trainer on the originals alone, and kept in the user's cache."""

    def __init__(self, experiment: Experiment, data: Datasets, cluster: Cluster, epochs: int | None = None) -> None:
        self.config = experiment.model.unwrapped().to_config()
        self.trainer = replace(experiment.trainer, validation_metric=None, epochs=epochs or experiment.trainer.epochs)
        self.train, self.validation = (
            [replace(example, variants=()) for example in part] for part in (data.train, data.validation)
        )
        self.helper_trainer = CachedHelperTrainer(cluster)

    def autocast(self) -> Any:
        return self.helper_trainer.cluster.accelerator.autocast()

    @property
    def key(self) -> str:
        trainer = comparable(self.trainer.to_config(), "trainer")
        trainer = {name: value for name, value in trainer.items() if name not in _NO_EFFECT_ON_LEARNING}
        values = flatten(self.config).values()
        paths = [value for value in values if isinstance(value, str) and os.path.isdir(value)]
        local_files = [each for path in paths for each in model_files(path)]
        model = comparable(self.config, "model")
        return digest(model, local_files, trainer, fingerprint(self.train), fingerprint(self.validation))

    def model(self) -> Model:
        return self.helper_trainer.trained("probes", self.key, lambda: Model.from_config(self.config), self._task)

    def _task(self) -> HelperTask:
        if len(labels_of(self.train)) == 1:
            raise CadconError(
                "An augmenter probes a plain classifier, which needs originals of two labels, and these have one. "
                "Add originals of another label or, for tni, name its non_causal_tags."
            )
        trainer = self.trainer.to_config()
        return HelperTask("a plain classifier first, to probe", self.train, self.validation, trainer, PROBE_SEED)
