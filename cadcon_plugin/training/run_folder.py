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
from cadcon_plugin.run_files import CONFIG, FORMAT_VERSION, METRICS, RECORD, is_finished, is_run, read_record
from cadcon_plugin.storage import json_line, sync, write_json
from cadcon_plugin.training.checkpoints import Checkpoints
from cadcon_plugin.training.loop import Log

_FILES = (METRICS, "log.jsonl", "augmenters.json", CONFIG)
_FOLDERS = ("model", "predictions", "checkpoints", "tensorboard")
_PACKAGES = ("torch", "transformers", "tokenizers", "accelerate", "numpy", "nltk", "textblob")


def new_folder_name(stem: str) -> Path:
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in paths if not path.exists())


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoints = Checkpoints(path / "checkpoints")

    @property
    def started(self) -> bool:
        return is_run(self.path)

    @property
    def finished(self) -> bool:
        return self.started and is_finished(self.path)

    def check_free(self, recover: bool, force: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise CadconError(f"{self.path} is a file. Give a folder for the run.")
        if self.started:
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
        if self.started:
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

    def check_same(self, old_config: dict[str, Any], config: dict[str, Any], data: dict[str, Any]) -> None:
        old, new = flatten(old_config), flatten(config)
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
            raise CadconError(
                f"{self.path} cannot be recovered: {'; '.join(changes[:8])}. Undo that, or start afresh with --force."
            )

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

    def save_model(self, model: Model) -> None:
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
