"""Taking a finished run in place of training it again."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.links import link_or_copy
from cadcon_plugin.storage.run_files import CONFIG, RECORD, find_damage, has_model, is_finished, is_run, read_config
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.pipeline import train
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunChanged, RunFolder


def copy_run(run: Path, target: Path, *more: str) -> None:
    """Its own files, and `more` by name. The weights are shared where the disk allows it."""
    for name in (*ownership.run_files(run), RECORD, *more):
        if (run / name).exists():
            link_or_copy(run / name, target / name)


def is_whole(run: Path) -> bool:
    return is_run(run) and is_finished(run) and has_model(run) and not find_damage(run)


def check_same_model(run: Path, config: Mapping[str, Any], data: dict[str, Any]) -> None:
    """Raise RunChanged unless `config` gives the run's model. Neither test sets nor the device make it another."""
    own = read_config(run)
    trainer = {**config["trainer"], "device": own["trainer"]["device"]}
    RunFolder(run).check_same(
        Experiment.from_config({**config, "trainer": trainer, "test_sets": own["test_sets"]}), data
    )


def has_run(run: Path, config: Mapping[str, Any]) -> bool:
    """Finished, and with these settings."""
    with suppress(RunChanged):
        if is_finished(run):
            check_same_model(run, config, {})
            return True
    return False


def _built_on(experiment: Experiment) -> list[Path]:
    name = getattr(experiment.model.unwrapped(), "backbone", "")
    return [Path(name).resolve().parent] if name and Path(name).is_dir() else []


def _finished_at(run: Path) -> int:
    return max((path.stat().st_mtime_ns for path in run.glob("model/*.safetensors")), default=0)


def train_if_needed(config: Mapping[str, Any], folder: Path, family: Path) -> Run:
    """A run with the same config and data is gone on with, or taken as it is.

    It is trained again if it starts from a run below the folder `family` that has been trained since.
    """
    config, own = {**config, "test_sets": {}}, family.resolve()
    try:
        if not (is_run(folder) and (folder / CONFIG).exists()):
            return train(config, folder, recover=is_run(folder))
        if not is_whole(folder):
            return train(config | {"test_sets": read_config(folder)["test_sets"]}, folder, recover=True)
        data = load_datasets(experiment := Experiment.from_config(config))
        if any(_finished_at(run) > _finished_at(folder) for run in _built_on(experiment) if run.is_relative_to(own)):
            raise RunChanged(f"{folder} starts from a run that has been trained again.")
        check_same_model(folder, config, data.summary())
        return Run(folder, config["trainer"]["device"])
    except RunChanged as change:
        messages.say(f"{change.difference.replace('cannot be recovered', 'is trained again')}")
    return train(config, folder, force=True)
