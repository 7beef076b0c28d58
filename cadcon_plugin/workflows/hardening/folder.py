"""The folder of a hardened model: an ordinary run, with the runs that it was chosen from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.corrections import read_corrections
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, gold_of
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json, read_versioned, write_json, write_json_lines
from cadcon_plugin.storage.run_files import (
    CONFIG,
    find_damage,
    has_model,
    is_finished,
    is_run,
    own_files,
    paths_named_in,
)
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.pipeline import train
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunChanged, RunFolder
from cadcon_plugin.workflows.hardening.answers import ANSWERS, TO_LABEL

FORMAT_VERSION = 1
SUMMARY, VERDICTS, PAGE, SETTINGS = "harden.json", "shortcuts.csv", "report.html", "settings.json"
TARGET = "target_texts.jsonl"
_COPY = re.compile(r"(train|validation|test|target|rewritten)-[0-9a-f]{12}(\.rejected)?\.jsonl")


def write_texts(path: Path, texts: Sequence[Example], also: str, as_tags: bool = False) -> None:
    def cell(text: Example, key: str) -> Any:
        return gold_of(text, as_tags) if key == "label" else getattr(text, key)

    keys = [key for key in ("text", "text_pair", also) if any(cell(each, key) not in (None, "") for each in texts)]
    write_json_lines(path, ({key: cell(each, key) for key in keys} for each in texts))


def is_whole(run: Path) -> bool:
    return is_run(run) and is_finished(run) and has_model(run) and not find_damage(run)


def _built_on(experiment: Experiment) -> list[Path]:
    model = experiment.model.unwrapped()
    names = (getattr(model, "backbone", ""), *getattr(model, "guides", ()))
    return [Path(name).resolve().parent for name in names if name and Path(name).is_dir()]


def _finished_at(run: Path) -> int:
    return max((path.stat().st_mtime_ns for path in run.glob("model/*.safetensors")), default=0)


class HardenFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.baseline = path / "baseline"
        self.candidates = path / "candidates"
        self.inputs = self.candidates / "data"

    def summary(self) -> dict[str, Any]:
        """harden.json, or nothing before a model is published."""
        if not (is_run(self.path) and (self.path / SUMMARY).exists()):
            return {}
        return read_versioned(self.path / SUMMARY, FORMAT_VERSION, "Use another folder.")

    def settings(self) -> dict[str, Any]:
        """What the user has said, and need not say again. Version 1 of the folder kept it among the candidates."""
        paths = [path for path in (self.path / SETTINGS, self.candidates / "plan.json") if path.exists()]
        return read_versioned(paths[0], FORMAT_VERSION, "Use another folder.") if paths else {}

    def remember(self, **settings: Any) -> None:
        kept = {key: value for key, value in self.settings().items() if key != "plans"}
        write_json(self.path / SETTINGS, kept | {"format_version": FORMAT_VERSION} | settings)

    def is_finished(self) -> bool:
        return bool(self.summary()) and is_whole(self.path) and not self.settings().get("unfinished")

    def store_target(self, texts: Sequence[Example] | None) -> None:
        """A copy of target texts that came from memory, for later rounds. None removes it."""
        if texts is None:
            (self.path / TARGET).unlink(missing_ok=True)
        else:
            write_texts(self.path / TARGET, texts, "id")

    def baseline_config(self) -> dict[str, Any]:
        return read_json(self.baseline / CONFIG) if is_run(self.baseline) and (self.baseline / CONFIG).exists() else {}

    def check_free(self, goes_on: bool, force: bool, verdicts: str | None, inputs: Iterable[str | None]) -> None:
        is_ours = bool(self.settings() or self.summary())
        RunFolder(self.path).check_free(recover=is_ours, force=force)
        names = (SUMMARY, VERDICTS, PAGE, ANSWERS, TO_LABEL, TARGET, self.baseline.name)
        if not is_ours and (taken := [name for name in names if (self.path / name).exists()]):
            raise CadconError(f"{self.path} holds {listing(taken)}, which harden did not write. Use another folder.")
        if is_run(self.baseline) and not (goes_on or force):
            raise CadconError(
                f"{self.path} already holds a hardened model, or the start of one. Pass --recover to go on with it or "
                "--force to replace it, or give another folder."
            )
        runs = [self.path, self.baseline, *self.candidates.glob("*")]
        replaced = {path.resolve() for run in runs if is_run(run) for path in own_files(run)}
        for name in filter(None, inputs):
            if any(Path(name).resolve() in (file, file.parent) for file in replaced):
                raise CadconError(f"{name} would be replaced by the work in {self.path}. Use another folder.")
        passed_back = verdicts is not None and Path(verdicts).resolve() == (self.path / VERDICTS).resolve()
        if not (force or passed_back) and self._has_corrections():
            raise CadconError(
                f"{self.path / VERDICTS} has verdicts of yours that are not applied yet. Pass it with --verdicts."
            )

    def _has_corrections(self) -> bool:
        if not (self.summary() and (self.path / VERDICTS).exists()):
            return False
        applied = {(each["term"], each["verdict"]) for each in self.summary()["shortcuts"]}
        applied |= set(self.settings().get("verdicts", {}).items())
        return not applied.issuperset(read_corrections(path=str(self.path / VERDICTS)).verdicts.items())

    def check_replaceable(self) -> None:
        """Raise if a new model and report would take the place of something that the user has changed."""
        if is_run(self.path):
            RunFolder(self.path).check_replaceable({})
            ownership.require_ours(self.path, [SUMMARY, PAGE])

    def has_candidate(self, name: str, config: Mapping[str, Any]) -> bool:
        """Finished, and with these settings."""
        with suppress(RunChanged):
            if is_finished(folder := self.candidates / name):
                RunFolder(folder).check_same(Experiment.from_config({**config, "test_sets": {}}), {})
                return True
        return False

    def train_candidate(self, name: str, config: Mapping[str, Any]) -> Run:
        return self.train(config, self.candidates / name, may_replace=True)

    def release(self, run: Run) -> None:
        """Its model is loaded again if it is needed."""
        vars(run).pop("model", None)

    def train(self, config: Mapping[str, Any], folder: Path, may_replace: bool) -> Run:
        """A run with the same config and data is gone on with, or taken as it is. Test sets change no model."""
        config, own = {**config, "test_sets": {}}, self.path.resolve()
        try:
            if not (is_run(folder) and (folder / CONFIG).exists()):
                return train(config, folder, recover=is_run(folder))
            same_tests = config | {"test_sets": read_json(folder / CONFIG)["test_sets"]}
            if not is_whole(folder):
                return train(same_tests, folder, recover=True)
            data = load_datasets(experiment := Experiment.from_config(config))
            if any(
                _finished_at(run) > _finished_at(folder) for run in _built_on(experiment) if run.is_relative_to(own)
            ):
                raise RunChanged(f"{folder} starts from a run that has been trained again. Pass --force.")
            RunFolder(folder).check_same(Experiment.from_config(same_tests), data.summary())
            return Run(folder, config["trainer"]["device"])
        except RunChanged:
            if not may_replace:
                raise
        if folder == self.baseline:
            self._remove_candidates()
        return train(config, folder, force=True)

    def _remove_candidates(self) -> None:
        """Some start from the baseline."""
        runs = [RunFolder(path) for path in self.candidates.glob("*") if is_run(path)]
        for run in runs:
            run.check_replaceable({})
        for run in runs:
            run.checkpoints.remove()
            run.remove(ownership.run_files(run.path))

    def remove_unused_copies(self, in_use: Iterable[str]) -> None:
        """Of data that came from memory or a back end, in earlier rounds."""
        configs = [read_json(self.path / CONFIG), self.baseline_config(), list(in_use)]
        used = {path.name.partition(".")[0] for path in paths_named_in(configs)}
        for path in self.inputs.glob("*"):
            if _COPY.fullmatch(path.name) and path.name.partition(".")[0] not in used:
                with suppress(OSError):
                    path.unlink()
