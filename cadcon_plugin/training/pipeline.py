"""One run from start to finish: config, data, augmenters, training, tests and the run folder."""

import os
import time
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import torch

from cadcon_plugin import messages
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.data.example import Example, as_example
from cadcon_plugin.errors import CadconError, counted
from cadcon_plugin.evaluation.evaluate import evaluate
from cadcon_plugin.run_files import CONFIG, METRICS
from cadcon_plugin.storage import read_json, seed_from, write_json, write_json_lines
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import Datasets, count_shared_texts, load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.loop import TrainingLoop
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.preparation import check_possible_roles, check_roles, count_examples, fit_augmenters
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder, new_folder_name
from cadcon_plugin.training.tracking import check_trackers, tracking


def train(
    config: ConfigSource,
    serialization_dir: str | os.PathLike[str] | None = None,
    overrides: Overrides = None,
    *,
    recover: bool = False,
    force: bool = False,
) -> Run:
    """Train from a config file, the name of a shipped config or a dict, into a folder (by default a new one in runs/).

    `overrides` is a dict to merge over the config, a `dotted.key=value` or Jsonnet string, or a list of those.
    `recover` goes on with the run in the folder, and `force` replaces it.
    """
    if recover and force:
        raise CadconError("--recover goes on with a run and --force replaces it. Pass one of them.")
    if recover and serialization_dir is None:
        raise CadconError("--recover needs the folder of the run. Give it with -s.")
    experiment = Experiment.load(config, overrides)
    check_trackers(experiment.trackers)
    cluster = Cluster.start(experiment.trainer.device, experiment.trainer.mixed_precision)
    stem = "run" if isinstance(config, Mapping) else Path(config).stem
    folder = RunFolder(cluster.from_first(lambda: Path(serialization_dir or new_folder_name(stem))))
    cluster.from_first(lambda: folder.check_free(recover, force))
    data = load_datasets(experiment)
    check_possible_roles(experiment, data)
    with ExitStack() as stack:
        if cluster.is_first:
            stack.enter_context(folder.locked())
        resuming = recover and cluster.from_first(lambda: _check_recoverable(folder, experiment, data))
        if resuming and cluster.from_first(lambda: folder.finished):
            messages.say(f"The run in {folder.path} has already finished.")
        else:
            _Training(experiment, data, cluster, folder).run(resuming)
        if cluster.is_first:
            folder.checkpoints.remove()
    return cluster.from_first(lambda: Run(folder.path, experiment.trainer.device))


def check(config: ConfigSource, overrides: Overrides = None) -> dict[str, Any]:
    """The resolved config, after every check that needs no model. No run folder is written."""
    experiment = Experiment.load(config, overrides)
    check_trackers(experiment.trackers)
    data = load_datasets(experiment)
    check_possible_roles(experiment, data)
    for name, examples in ({"train": data.train} | data.held_out()).items():
        rewrites = sum(len(example.counterfactuals) for example in examples)
        messages.say(f"{name}: {counted(len(examples), 'original')}, {counted(rewrites, 'counterfactual')}")
    return experiment.to_config()


def _check_recoverable(folder: RunFolder, experiment: Experiment, data: Datasets) -> bool:
    if not (folder.started and (folder.path / CONFIG).exists()):
        messages.note(f"{folder.path} holds no run to recover, so training starts from the beginning.")
        return False
    # Built again, the old config gains the defaults of any settings added since it was written.
    old = Experiment.from_config(read_json(folder.path / CONFIG), str(folder.path / CONFIG))
    folder.check_same(old.to_config(), experiment.to_config(), data.summary())
    return True


class _Training:
    """The first process runs the augmenters and writes the folder. All processes train and evaluate."""

    augmentation: Augmentation

    def __init__(self, experiment: Experiment, data: Datasets, cluster: Cluster, folder: RunFolder) -> None:
        self.experiment = experiment
        self.model = experiment.model
        self.data = data
        self.cluster = cluster
        self.folder = folder

    def run(self, resuming: bool) -> None:
        experiment, cluster, folder = self.experiment, self.cluster, self.folder
        # The backbone loads first, so that a mistake in its name costs no generated rewrite and no earlier run.
        torch.manual_seed(seed_from(experiment.seed, "weights"))
        self.model.initialize(self.data.train)
        if cluster.is_first:
            self.augmentation = fit_augmenters(experiment, self.data, cluster)
        started = time.perf_counter()
        first_epoch = self._examples(1)
        noise_seconds = time.perf_counter() - started
        check_roles(self.model, first_epoch)
        trained_on = count_examples(self.model, first_epoch)
        if cluster.is_first and not resuming:
            folder.start(experiment.to_config(), self.data.summary(), _plugin_modules(experiment))
        if cluster.is_first:
            write_json(folder.path / "augmenters.json", self.augmentation.report())
        messages.say(f"Writing the run to {folder.path}, on {cluster.accelerator.device.type}.")

        loop = TrainingLoop(self.model, experiment.trainer, experiment.seed, cluster, folder.checkpoints)
        if loop.progress.step == 0:
            loop.progress.train_seconds += noise_seconds
        with ExitStack() as stack:
            logs = []
            if cluster.is_first:
                logs.append(stack.enter_context(folder.log(loop.progress.step)))
                logs.append(stack.enter_context(tracking(experiment.trackers, folder, experiment.to_config())))
            progress = loop.fit(
                lambda epoch: first_epoch if epoch == 1 else self._examples(epoch),
                len(first_epoch),
                self.data.validation,
                step_logs=logs,
                epoch_logs=logs[1:],
            )
        del loop

        if cluster.is_first:
            folder.save_model(self.model)
        metrics = {
            "best_epoch": progress.best["epoch"],
            "train_seconds": progress.train_seconds,
            "validation_metric": progress.metric,
            "trained_on": trained_on,
            "validation": progress.best["validation"],
            "test": {name: self._test(name, examples) for name, examples in self.data.tests.items()},
            "epochs": progress.epochs,
        }
        if cluster.is_first:
            folder.claim("model/README.md")
            (folder.path / "model").mkdir(exist_ok=True)
            (folder.path / "model" / "README.md").write_text(model_card(experiment, metrics), encoding="utf-8")
            write_json(folder.path / METRICS, metrics)

    def _examples(self, epoch: int) -> list[Example]:
        return self.cluster.from_first(lambda: self.augmentation.for_epoch(epoch))

    def _test(self, name: str, examples: list[Example]) -> dict[str, Any]:
        evaluation = evaluate(self.model, examples, name, partial(self.cluster.map_shares, self.model.predict))
        if self.cluster.is_first:
            self.folder.claim(f"predictions/{name}.jsonl")
            write_json_lines(self.folder.path / "predictions" / f"{name}.jsonl", evaluation.records())
        if rewrites := [as_example(rewrite) for example in examples for rewrite in example.counterfactuals]:
            evaluation.metrics["counterfactual"]["seen_in_training"] = count_shared_texts(self.data.train, rewrites)
        return evaluation.metrics | {"seen_in_training": count_shared_texts(self.data.train, examples)}


def _plugin_modules(experiment: Experiment) -> list[str]:
    modules = {type(component).__module__.partition(".")[0] for component in experiment.parts()}
    return sorted(modules - {"cadcon_plugin"})
