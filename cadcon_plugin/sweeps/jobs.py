"""One run of a sweep, as a worker does it. Importing this loads no torch, so a worker can first set its threads."""

import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cadcon_plugin.config.plugins import include_package
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.hardware.allocator import keep_freed_memory, return_freed_memory
from cadcon_plugin.reports.sweep_folder import LOG, RELIANCE
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.ownership import run_files
from cadcon_plugin.storage.run_files import CONFIG, find_damage, has_model, is_finished


@dataclass(frozen=True, kw_only=True)
class RunJob:
    name: str
    parent: Path
    shared_file: Path
    """A worker that cannot see it is not on the same file system."""
    config: dict[str, Any]
    keep_model: bool
    suspects: list[dict[str, Any]]
    packages: tuple[str, ...]
    working_dir: Path

    @property
    def folder(self) -> Path:
        return self.parent / self.name

    @property
    def is_done(self) -> bool:
        if not is_finished(self.folder) or find_damage(self.folder):
            return False
        return not self.needs_reliance and (self.keep_model or not has_model(self.folder))

    @property
    def needs_reliance(self) -> bool:
        if not (self.suspects and has_model(self.folder)):
            return False
        return not (self.folder / RELIANCE).exists() or read_json(self.folder / RELIANCE)["suspects"] != self.suspects


@dataclass(frozen=True)
class RunOutcome:
    job: RunJob
    error: str | None = None
    remarks: tuple[str, ...] = ()
    """The run's notes and warnings."""


def perform_logged(job: RunJob) -> RunOutcome:
    """For a process that does nothing else: all that it prints goes to the run's log."""
    if not (job.shared_file.exists() and job.working_dir.is_dir()):
        return RunOutcome(
            job,
            f"The worker cannot see {job.parent} or {job.working_dir}. "
            "Every machine needs both at the same path, on a shared file system.",
        )
    os.chdir(job.working_dir)
    keep_freed_memory()
    with _output_to(job.folder / LOG):
        return perform(job)


def perform(job: RunJob) -> RunOutcome:
    """Do what is left of a run. Its failure is an outcome, not an exception."""
    error = None
    with messages.collect() as remarks:
        try:
            _complete(job)
        except (CadconError, OSError) as problem:
            error = str(problem)
            messages.say(f"error: {error}")
        except (Exception, SystemExit) as problem:
            error = f"{type(problem).__name__}: {problem}"
            traceback.print_exc()
    _release_memory()
    return RunOutcome(job, error, tuple(remarks))


def _complete(job: RunJob) -> None:
    from cadcon_plugin.sweeps.suspects import record_reliance
    from cadcon_plugin.training.pipeline import train
    from cadcon_plugin.training.run_folder import RunFolder

    for package in job.packages:
        include_package(package)
    recover = (job.folder / CONFIG).exists()
    run = train(job.config, job.folder, recover=recover, force=not recover)
    if job.needs_reliance:
        record_reliance(run, job.suspects)
    if not job.keep_model:
        RunFolder(job.folder).remove(name for name in run_files(job.folder) if name.startswith("model/"))


def _release_memory() -> None:
    """Workers share a machine and its GPUs, and both allocators keep what they have once used."""
    import torch

    gc.collect()
    return_freed_memory()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    """By file descriptor, which also catches native code and loggers that hold on to the old streams."""

    def point(targets: list[int]) -> None:
        for number, stream, target in zip((1, 2), (sys.stdout, sys.stderr), targets, strict=True):
            stream.flush()
            os.dup2(target, number)

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as log:
        saved = [os.dup(1), os.dup(2)]
        point([log.fileno()] * 2)
        try:
            yield
        finally:
            point(saved)
            for descriptor in saved:
                os.close(descriptor)
