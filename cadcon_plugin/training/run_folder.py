"""Writing a run folder, and deciding whether one may be written, replaced or resumed."""

import json
import os
import platform
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import cadcon_plugin
from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import json_line, read_json, sync, write_json, write_json_lines, write_text, writing
from cadcon_plugin.storage.run_files import (
    ADJUSTMENT,
    CARD,
    CONFIG,
    FIXED_FILES,
    FORMAT_VERSION,
    METRICS,
    RECORD,
    file_damage,
    is_finished,
    is_run,
    own_files,
    paths_named_in,
    read_config,
    read_record,
)
from cadcon_plugin.training.checkpoints import Checkpoints
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitted
from cadcon_plugin.training.loop import Log

DATA = "data"
_DATA_PATH = re.compile(r"\w+_data_path|test_sets\..+\.path")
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
    """With `from_own_config`, the new run is made from the folder's config.json, so no edit of that is lost."""

    def __init__(self, path: Path, from_own_config: bool = False) -> None:
        self.path = path
        self.from_own_config = from_own_config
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
        paths = (self.path / name for name in ownership.run_files(self.path) if is_run(self.path))
        replaced = [path.resolve() for path in paths if path.exists()]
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

    def check_replaceable(self, config: dict[str, Any]) -> None:
        """Raise if a new run would lose something of the user's. A threshold of theirs would apply to its model."""
        if is_run(self.path):
            names = {*self._replaced(config), ADJUSTMENT, CARD} - ({CONFIG} if self.from_own_config else set())
            ownership.require_ours(self.path, sorted(names))

    def _replaced(self, config: dict[str, Any]) -> list[str]:
        """What the run wrote, but for copies of data that `config` reads."""
        read = {path.resolve() for path in paths_named_in(config) if not self._is_result(path.resolve())}
        return [name for name in ownership.run_files(self.path) if (self.path / name).resolve() not in read]

    def start(
        self, config: dict[str, Any], data: dict[str, Any], plugins: list[str], revisions: Mapping[str, str] = {}
    ) -> None:
        """`revisions` has the commit of each Hub model that the run loaded."""
        kept = self._clear(config) if is_run(self.path) else {"files": []}
        versions = {"python": platform.python_version(), "cadcon": cadcon_plugin.__version__}
        for package in _PACKAGES:
            with suppress(metadata.PackageNotFoundError):
                versions[package] = metadata.version(package)
        record = {"format_version": FORMAT_VERSION, "versions": versions, "data": data, "plugins": plugins}
        write_json(self.path / RECORD, record | kept | {"revisions": dict(revisions), "working_dir": os.getcwd()})
        ownership.keep_json(self.path, CONFIG, config)

    def _clear(self, config: dict[str, Any]) -> dict[str, Any]:
        """Remove what a run wrote, and give the record of the files that stay."""
        self.check_replaceable(config)
        if self.from_own_config:
            (self.path / CONFIG).unlink(missing_ok=True)
        self.remove(self._replaced(config))
        self.checkpoints.remove()
        return {key: read_record(self.path)[key] for key in ("files", "sha256")}

    def remove(self, names: Iterable[str]) -> None:
        """Those of the user's stay. So does a folder that is not left empty."""
        names = list(names)
        ownership.remove(self.path, *names)
        for folder in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):
                (self.path / folder).rmdir()

    def has_work(self) -> bool:
        """Whether starting afresh would lose any training."""
        return is_finished(self.path) or any((self.path / name).exists() for name in ("model", "checkpoints"))

    def check_same(self, experiment: Experiment, data: dict[str, Any]) -> None:
        if not (self.path / CONFIG).exists():
            raise RunChanged(f"{self.path} cannot be recovered: its {CONFIG} was removed.")
        # Built again, the old config gains the defaults of any settings added since it was written.
        before = Experiment.from_config(read_config(self.path), str(self.path / CONFIG))
        old, new = flatten(before.to_config()), flatten(experiment.to_config())
        changes = [
            f"{key} was {json.dumps(old.get(key))} and is now {json.dumps(new.get(key))}"
            for key in old | new
            # Data is known by what it holds, below, however its path is spelt.
            if old.get(key) != new.get(key) and not (_DATA_PATH.fullmatch(key) and old.get(key) and new.get(key))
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
        """Before writing files. It raises if one of them is the user's."""
        ownership.claim(self.path, *names)

    def seal(self) -> None:
        """After writing: record the hash of each of the run's files that has none, by which a change is known."""
        sealed = self._sealed()
        names = (name for name in ownership.run_files(self.path) if name not in sealed)
        ownership.seal(self.path, *(name for name in names if (self.path / name).is_file()))

    def _sealed(self) -> set[str]:
        return set(read_record(self.path)["sha256"])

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
        staged = self._stage(fitted, card)
        self._publish(list(staged), staged)
        self.seal()

    def repair(self, fitted: Fitted, card: str) -> None:
        """Mend a finished run from the same training done again. No file goes, and none of the user's is replaced."""
        staged = self._stage(fitted, card)
        names = [name for name in staged if file_damage(self.path / name)]
        if METRICS in names or read_json(self.path / METRICS)["epochs"] != fitted.metrics["epochs"]:
            # Without its hash, nothing tells whether the user has written in the card.
            names = [name for name in staged if name != CARD or CARD in (*names, *self._sealed())]
            messages.warn(
                f"The new model in {self.path} may not be quite the old one, so its scores are written again. "
                "A threshold, a calibration or a report there is still of the old one."
            )
        theirs = ownership.users_files(self.path, names)
        names = [name for name in names if name not in theirs]
        self._publish(names, staged)
        ownership.seal(self.path, *names)

    def _stage(self, fitted: Fitted, card: str) -> dict[str, Path]:
        """The run's results by name, written aside. The metrics, which finish a run, come last."""
        staging = self.checkpoints.folder / "partial"
        with writing(self.path / "model", _ON_FULL_DISK):
            shutil.rmtree(staging, ignore_errors=True)
            (staging / "model").mkdir(parents=True)
            fitted.model.save(staging / "model")
        for name, evaluation in fitted.tests.items():
            write_json_lines(staging / "predictions" / f"{name}.jsonl", evaluation.records())
        write_text(staging / CARD, card)
        files = [path for path in staging.rglob("*") if path.is_file()]
        write_json(staging / METRICS, fitted.metrics)
        return {path.relative_to(staging).as_posix(): path for path in (*files, staging / METRICS)}

    def _publish(self, names: list[str], staged: Mapping[str, Path]) -> None:
        self.claim(*names)
        for name in names:
            with writing(self.path / name, _ON_FULL_DISK):
                # safetensors makes its files private, whatever the umask.
                shutil.copymode(self.path / RECORD, staged[name])
                sync(staged[name])
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                staged[name].replace(self.path / name)
