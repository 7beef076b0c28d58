"""The top level of a config."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from cadcon_plugin.augmenters.base import Augmenter
from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.loading import ConfigSource, Overrides, load_config
from cadcon_plugin.config.types import Count
from cadcon_plugin.console.errors import not_one_of
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.training.trainer import Trainer

# A test set's name becomes a file name.
SetName = Annotated[str, Field(pattern=r"^\w[\w .+-]{0,99}$")]


class TestSet(Configurable):
    """A file that is scored once, after training."""

    _title = "a test set"

    def __init__(
        self,
        path: str | Path,
        kind: Literal["in_domain", "counterfactual", "out_of_domain"] = "in_domain",
        dataset_reader: DatasetReader | None = None,
        sample: Count | None = None,
        balanced: bool = False,
    ) -> None:
        self.path = str(path)
        self.kind = kind
        self.dataset_reader = dataset_reader
        self.sample = sample
        self.balanced = balanced


class Experiment(Configurable):
    """Everything that one run needs, checked and built, with nothing read or downloaded yet."""

    _title = "a config"

    def __init__(
        self,
        train_data_path: str | Path,
        model: Model,
        seed: int = 13,
        dataset_reader: DatasetReader = AutoReader(),
        validation_data_path: str | Path | None = None,
        validation_dataset_reader: DatasetReader | None = None,
        target_data_path: str | Path | None = None,
        validation_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1,
        train_sample: Count | None = None,
        shots: Count | None = None,
        test_sets: Mapping[SetName, TestSet] = {},
        use_counterfactuals: bool = True,
        augmenters: Sequence[Augmenter] = (),
        trainer: Trainer = Trainer(),
        trackers: Sequence[Literal["tensorboard", "mlflow", "wandb"]] = (),
    ) -> None:
        metric = trainer.validation_metric
        if metric and metric.split(".")[0] not in model.metric_names():
            raise ValueError(f"trainer.validation_metric {not_one_of(metric, model.metric_names())}")
        if target_data_path is not None and not model.unwrapped().solves:
            raise ValueError(f'{model.title()} has no use for target_data_path. Use "linear_probe", or leave it out.')
        inner = model.unwrapped()
        if trainer.learn_validation and not inner.solves:
            raise ValueError('trainer.learn_validation needs a model that is fitted in one go, such as "linear_probe".')
        if trainer.calibrate and not (isinstance(inner, Classifier) and inner.decision.setting is None):
            raise ValueError(
                'trainer.calibrate needs a "classifier" with no threshold. Use `cadcon calibrate` instead.'
            )
        self.target_data_path = None if target_data_path is None else str(target_data_path)
        self.train_data_path = str(train_data_path)
        self.model = model
        self.seed = seed
        self.dataset_reader = dataset_reader
        self.validation_data_path = None if validation_data_path is None else str(validation_data_path)
        self.validation_dataset_reader = validation_dataset_reader
        self.validation_fraction = validation_fraction
        self.train_sample = train_sample
        self.shots = shots
        self.test_sets = dict(test_sets)
        self.use_counterfactuals = use_counterfactuals
        self.augmenters = list(augmenters)
        self.trainer = trainer
        self.trackers = trackers

    @classmethod
    def load(cls, source: ConfigSource, overrides: Overrides = None) -> "Experiment":
        name = "config" if isinstance(source, Mapping) else str(source)
        return cls.from_config(load_config(source, overrides), name)
