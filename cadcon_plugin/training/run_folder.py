"""Writing a run folder, and deciding whether one may be written, replaced or resumed."""

import json
import os
import platform
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import cadcon_plugin
from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.models.base import Model
from cadcon_plugin.storage.files import json_line, read_json, sync, write_json, write_json_lines, write_text, writing
from cadcon_plugin.storage.run_files import (
    CONFIG,
    FIXED_FILES,
    FORMAT_VERSION,
    METRICS,
    RECORD,
    is_finished,
    is_run,
    own_files,
    paths_named_in,
    read_record,
)
from cadcon_plugin.training.checkpoints import Checkpoints
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitted
from cadcon_plugin.training.loop import Log

DATA = "data"
_FOLDERS = ("model", "predictions", "checkpoints", "tensorboard")
_ON_FULL_DISK = "Free some disk space, then run again with --recover."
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
        else:
            self.check_unused((*FIXED_FILES, *_FOLDERS))

    def check_unused(self, names: Iterable[str]) -> None:
        own = own_files(self.path) if is_run(self.path) else []
        if taken := [name for name in names if (self.path / name).exists() and self.path / name not in own]:
            raise CadconError(
                f"{self.path} holds {listing(taken)}, which no run wrote. Move that, or use another folder."
            )

    def check_inputs_survive(self, config: dict[str, Any]) -> None:
        """A run may not replace what it reads, such as the model that is its backbone."""
        replaced = [path.resolve() for path in own_files(self.path) if is_run(self.path) and path.exists()]
        for path in paths_named_in(config):
            if any(path.resolve() in (file, file.parent) for file in replaced if self._is_result(file)):
                raise CadconError(
                    f"The config reads {path}, which training into {self.path} would replace. Use another folder."
                )

    def _is_result(self, file: Path) -> bool:
        return not file.is_relative_to((self.path / DATA).resolve())

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock")
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise CadconError(
                    f"Another process is training in {self.path}. Stop it, or use another folder."
                ) from None
        try:
            yield
        finally:
            with suppress(OSError):
                (self.path / ".lock").unlink()
            lock.release()

    def start(self, config: dict[str, Any], data: dict[str, Any], plugins: list[str]) -> None:
        kept = self._clear(config) if is_run(self.path) else []
        versions = {"python": platform.python_version(), "cadcon": cadcon_plugin.__version__}
        for package in _PACKAGES:
            with suppress(metadata.PackageNotFoundError):
                versions[package] = metadata.version(package)
        record = {"format_version": FORMAT_VERSION, "versions": versions, "data": data, "plugins": plugins}
        write_json(self.path / RECORD, record | {"files": kept, "working_dir": os.getcwd()})
        write_json(self.path / CONFIG, config)

    def _clear(self, config: dict[str, Any]) -> list[str]:
        """Remove what a run wrote, and nothing else. Its copies of data stay, and are named, if `config` reads them."""
        read, kept = {path.resolve() for path in paths_named_in(config)}, []
        for path in own_files(self.path):
            if path.resolve() in read and not self._is_result(path.resolve()):
                kept.append(path.relative_to(self.path).as_posix())
            elif path != self.path / RECORD:
                path.unlink(missing_ok=True)
        self.checkpoints.remove()
        for name in (*_FOLDERS, DATA):
            for folder in sorted((self.path / name).glob("**"), reverse=True):
                with suppress(OSError):
                    folder.rmdir()
        return kept

    def has_work(self) -> bool:
        """Whether starting afresh would lose any training."""
        return is_finished(self.path) or any((self.path / name).exists() for name in ("model", "checkpoints"))

    def check_same(self, experiment: Experiment, data: dict[str, Any]) -> None:
        if not (self.path / CONFIG).exists():
            raise RunChanged(f"{self.path} cannot be recovered: its {CONFIG} was removed.")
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
                with writing(self.path / "log.jsonl", _ON_FULL_DISK):
                    file.write(json_line(record).encode())

            yield write

    def finish(self, fitted: Fitted, card: str) -> None:
        with writing(self.path / "model", _ON_FULL_DISK):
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
            # safetensors makes its files private, whatever the umask.
            shutil.copymode(self.path / RECORD, staging / file)
            sync(staging / file)
            (self.path / "model" / file).parent.mkdir(parents=True, exist_ok=True)
            (staging / file).replace(self.path / "model" / file)
