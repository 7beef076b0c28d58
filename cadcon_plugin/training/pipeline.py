"""From a config, and the files that it names, to a run folder."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cadcon_plugin.config.loading import ConfigSource, Overrides, load_config
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.hub_files import pinned_revisions
from cadcon_plugin.evaluation.reference import Reference
from cadcon_plugin.hardware.randomness import own_random_state
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import (
    CONFIG,
    HELD_OUT,
    TRAINED_TEXTS,
    find_damage,
    has_model,
    is_finished,
    is_run,
    read_record,
)
from cadcon_plugin.storage.upgrades.run import upgraded_config
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import Datasets, earlier_runs, load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitting
from cadcon_plugin.training.given_data import GivenData
from cadcon_plugin.training.held_out import HeldOut
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.preparation import check_possible_roles
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder, new_folder_name
from cadcon_plugin.training.tracking import check_trackers, tracking
from cadcon_plugin.training.trained_texts import write_trained_texts


def train(
    config: ConfigSource,
    serialization_dir: str | os.PathLike[str] | None = None,
    overrides: Overrides = None,
    *,
    recover: bool = False,
    force: bool = False,
    train_data: Data = None,
    validation_data: Data = None,
    test_data: Data = None,
    quiet: bool = False,
) -> Run:
    """Train from a config file, the name of a shipped config or a dict, into a folder (by default a new one in runs/).

    `overrides` is a dict to merge over the config, a `dotted.key=value` or Jsonnet string, or a list of those.
    `recover` goes on with the run in the folder, and `force` replaces it. `quiet` shows only warnings.

    `train_data`, `validation_data` and `test_data` replace the config's. Each is a path, a frame, a Dataset or a list
    of dicts, and `test_data` may be a dict of those by name. The run keeps a copy of data in memory, in data/.
    """
    if recover and force:
        raise CadconError("--recover goes on with a run and --force replaces it. Pass one of them.")
    if recover and serialization_dir is None:
        raise CadconError("--recover needs the folder of the run. Give it with -s.")
    source, stem = ("config", "run") if isinstance(config, Mapping) else (str(config), Path(config).stem)
    settings = load_config(config, overrides)
    if Path(source).name == CONFIG and is_run(Path(source).parent):
        settings = upgraded_config(settings)
    given = GivenData(settings, train_data, validation_data, test_data)
    path = Path(serialization_dir or new_folder_name(stem))
    experiment = given.experiment(path, source)
    check_trackers(experiment.trackers)
    cluster = Cluster.for_trainer(experiment.trainer)
    folder = RunFolder(cluster.from_first(lambda: path), Path(source).resolve() == (path / CONFIG).resolve())
    cluster.from_first(lambda: folder.check_free(recover, force))
    predictions = [f"predictions/{name}.jsonl" for name in experiment.test_sets]
    cluster.from_first(lambda: folder.check_unused([*given.tables, *predictions]))
    cluster.from_first(lambda: folder.check_inputs_survive(experiment.to_config()))
    with messages.quiet(quiet), own_random_state(), ExitStack() as stack:
        data = load_datasets(experiment)
        check_possible_roles(experiment, data)
        given.check_storable()
        if cluster.is_first:
            stack.enter_context(folder.locked())
        resuming = recover and cluster.from_first(lambda: _check_recoverable(folder, experiment, data))
        finished = resuming and cluster.from_first(lambda: is_finished(folder.path))
        if finished and not cluster.from_first(lambda: _needs_repair(folder.path)):
            messages.say(f"The run in {folder.path} has already finished.")
        else:
            if not resuming:
                cluster.from_first(lambda: folder.check_replaceable(experiment.to_config()))
            known: dict[str, str] = cluster.from_first(
                lambda: read_record(folder.path)["revisions"] if resuming else {}
            )
            revisions = stack.enter_context(pinned_revisions(known))
            fitting = Fitting(experiment, data, cluster)
            if cluster.is_first and not resuming:
                folder.start(experiment.to_config(), data.summary(), plugin_modules(experiment), revisions)
            if finished:
                _repair(folder, fitting)
            else:
                _train_into(folder, fitting, given)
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
        rewrites = count_rewrites(examples)
        messages.say(f"{name}: {counted(len(examples), 'original')}, {counted(rewrites, 'counterfactual')}")
    return experiment.to_config()


def _check_recoverable(folder: RunFolder, experiment: Experiment, data: Datasets) -> bool:
    if not (is_run(folder.path) and ((folder.path / CONFIG).exists() or folder.has_work())):
        messages.note(f"{folder.path} holds no run to recover, so training starts from the beginning.")
        return False
    folder.check_same(experiment, data.summary())
    return True


def _needs_repair(run: Path) -> bool:
    if damage := find_damage(run) if has_model(run) else f"{run} has no model":
        messages.warn(f"{damage}, so the run is trained again.")
    return bool(damage)


def _repair(folder: RunFolder, fitting: Fitting) -> None:
    fitted = fitting.finish(fitting.loop(folder.checkpoints))
    if fitting.cluster.is_first:
        folder.repair(fitted, model_card(fitting.experiment, fitted.metrics))


def _train_into(folder: RunFolder, fitting: Fitting, given: GivenData) -> None:
    """Only the first process writes."""
    experiment, writes = fitting.experiment, fitting.cluster.is_first
    if writes:
        folder.claim(*given.tables, TRAINED_TEXTS, "log.jsonl")
        learnt = fitting.data.train + fitting.data.validation * experiment.trainer.learn_validation
        answers = fitting.data.answers if experiment.model.unwrapped().solves else []
        write_trained_texts(folder.path, learnt + answers, earlier_runs(experiment))
        if answers:
            folder.claim(HELD_OUT)
            HeldOut.of(experiment.model.labels, answers).write(folder.path)
        given.store(folder.path)
        _keep_augmenters_report(folder, fitting.augmentation.report())
    messages.say(f"Writing the run to {folder.path}, on {fitting.cluster.accelerator.device.type}.")
    loop = fitting.loop(folder.checkpoints)
    with ExitStack() as stack:
        logs = []
        if writes:
            logs.append(stack.enter_context(folder.log(loop.progress.step)))
            logs.append(stack.enter_context(tracking(experiment.trackers, folder, experiment.to_config())))
        fitted = fitting.finish(loop, step_logs=logs, epoch_logs=logs[1:])
    validated = loop.best_predictions(fitting.data.validation)
    if writes:
        _keep_reference(folder, fitting, validated)
        folder.finish(fitted, model_card(experiment, fitted.metrics))


def _keep_reference(folder: RunFolder, fitting: Fitting, validated: Sequence[Prediction]) -> None:
    """For `cadcon drift`. Validation rows that were split from the training file are like the rest of it."""
    model = fitting.model.eval()
    data = fitting.data
    if not model.labels:
        return
    if data.target:
        reference = Reference.measure(model.predict, model.labels, data.target, "its target texts")
    else:
        alike = data.train if fitting.experiment.validation_data_path is None else ()
        known = dict(zip(map(id, data.validation), validated, strict=True))

        def predict(texts: Sequence[Example]) -> list[Prediction]:
            has_changed = fitting.experiment.trainer.learn_validation
            return model.predict(texts) if has_changed else [known[id(each)] for each in texts]

        reference = Reference.measure(predict, model.labels, data.validation, "its validation texts", alike)
    if reference:
        reference.keep(folder.path)


def _keep_augmenters_report(folder: RunFolder, reports: list[dict[str, Any]]) -> None:
    path = folder.path / "augmenters.json"
    if path.exists() and folder.has_work():
        before, now = (sum(each.get("rewritten", 0) for each in own) for own in (read_json(path), reports))
        if before != now:
            messages.warn(
                f"The run began with {counted(before, 'rewrite')} from its augmenters, and goes on with {now:,}. "
                "For one set throughout, train it again with --force."
            )
    ownership.keep_json(folder.path, path.name, reports)


def plugin_modules(experiment: Experiment) -> list[str]:
    modules = {type(component).__module__.partition(".")[0] for component in experiment.parts()}
    return sorted(modules - {"cadcon_plugin"})
