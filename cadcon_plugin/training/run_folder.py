"""Writing a run folder, and deciding whether one may be written, replaced or resumed."""

import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import cadcon_plugin
from cadcon_plugin.errors import CadconError, listing
from cadcon_plugin.models.base import Model
from cadcon_plugin.nested import flatten
from cadcon_plugin.run_files import CONFIG, FORMAT_VERSION, METRICS, RECORD, is_run, read_record
from cadcon_plugin.storage import json_line, read_json, sync, write_json, write_json_lines, write_text
from cadcon_plugin.training.checkpoints import Checkpoints
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitted
from cadcon_plugin.training.loop import Log

_FILES = (METRICS, "log.jsonl", "augmenters.json", CONFIG)
_FOLDERS = ("model", "predictions", "checkpoints", "tensorboard")
_PACKAGES = ("torch", "transformers", "tokenizers", "accelerate", "numpy", "nltk", "textblob")


def new_folder_name(stem: str) -> Path:
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())


class RunChanged(CadconError):
    """The config or the data is not what the run in a folder began with."""

    def __init__(self, difference: str) -> None:
        super().__init__(f"{difference} Undo that, or start afresh with --force.")
        self.difference = difference


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoints = Checkpoints(path / "checkpoints")

    def check_free(self, recover: bool, force: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise CadconError(f"{self.path} is a file. Give a folder for the run.")
        if is_run(self.path):
            read_record(self.path)
            if not (recover or force):
                raise CadconError(
                    f"{self.path} already holds a run. Pass --recover to go on with it or --force to replace it, "
                    "or give another folder."
                )
        elif taken := [name for name in (*_FILES, *_FOLDERS) if (self.path / name).exists()]:
            raise CadconError(
                f"{self.path} holds {listing(taken)}, which no run wrote. Move that, or use another folder."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise CadconError(f"Another process is training in {self.path}. Stop it, or use another folder.") from None
        try:
            yield
        finally:
            with suppress(OSError):
                (self.path / ".lock").unlink()
            lock.release()

    def start(self, config: dict[str, Any], data: dict[str, Any], plugins: list[str]) -> None:
        if is_run(self.path):
            self._clear()
        versions = {"python": platform.python_version(), "cadcon": cadcon_plugin.__version__}
        for package in _PACKAGES:
            with suppress(metadata.PackageNotFoundError):
                versions[package] = metadata.version(package)
        record = {"format_version": FORMAT_VERSION, "versions": versions, "data": data, "plugins": plugins, "files": []}
        write_json(self.path / RECORD, record)
        write_json(self.path / CONFIG, config)

    def _clear(self) -> None:
        """Remove what a run wrote, and nothing else."""
        for name in (*_FILES, *read_record(self.path).get("files", ())):
            path = self.path / name
            if path.parent.resolve().is_relative_to(self.path.resolve()):
                path.unlink(missing_ok=True)
        self.checkpoints.remove()
        for name in _FOLDERS:
            for folder in sorted((self.path / name).glob("**"), reverse=True):
                with suppress(OSError):
                    folder.rmdir()

    def check_same(self, experiment: Experiment, data: dict[str, Any]) -> None:
        # Built again, the old config gains the defaults of any settings added since it was written.
        before = Experiment.from_config(read_json(self.path / CONFIG), str(self.path / CONFIG))
        old, new = flatten(before.to_config()), flatten(experiment.to_config())
        changes = [
            f"{key} was {json.dumps(old.get(key))} and is now {json.dumps(new.get(key))}"
            for key in old | new
            if old.get(key) != new.get(key)
        ]
        old_data = read_record(self.path)["data"]
        changes += [
            f"the {name} data changed ({old_data[name]['n']:,} examples before, {part['n']:,} now)"
            for name, part in data.items()
            if old_data.get(name, part) != part
        ]
        if changes:
            raise RunChanged(f"{self.path} cannot be recovered: {'; '.join(changes[:8])}.")

    def claim(self, *names: str) -> None:
        """Record files as the run's own before they are written, so that --force knows them from the user's."""
        record = read_record(self.path)
        write_json(self.path / RECORD, record | {"files": sorted({*record["files"], *names})})

    @contextmanager
    def log(self, steps_done: int) -> Iterator[Log]:
        """Append to log.jsonl, less any steps after the checkpoint that training resumes from."""
        with (self.path / "log.jsonl").open("ab+", buffering=0) as file:
            file.seek(0)
            kept = file.read().splitlines(keepends=True)[:steps_done]
            file.truncate(sum(len(line) for line in kept if line.endswith(b"\n")))

            def write(record: dict[str, Any]) -> None:
                file.write(json_line(record).encode())

            yield write

    def finish(self, fitted: Fitted, card: str) -> None:
        self._save_model(fitted.model)
        self.claim("model/README.md", *(f"predictions/{name}.jsonl" for name in fitted.tests))
        for name, evaluation in fitted.tests.items():
            write_json_lines(self.path / "predictions" / f"{name}.jsonl", evaluation.records())
        write_text(self.path / "model" / "README.md", card)
        write_json(self.path / METRICS, fitted.metrics)

    def _save_model(self, model: Model) -> None:
        staging = self.checkpoints.folder / "partial"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        model.save(staging)
        files = [path.relative_to(staging) for path in staging.rglob("*") if path.is_file()]
        self.claim(*(f"model/{file.as_posix()}" for file in files))
        for file in files:
            sync(staging / file)
            (self.path / "model" / file).parent.mkdir(parents=True, exist_ok=True)
            (staging / file).replace(self.path / "model" / file)
