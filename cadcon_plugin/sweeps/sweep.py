"""Running a sweep: each method's grid on the first seed, and then its best setting on the other seeds."""

import json
import os
import signal
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.plugins import include_package
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.reports.sweep_folder import (
    FAILURE,
    FORMAT_VERSION,
    LOG,
    MANIFEST,
    RELIANCE,
    best_on_validation,
    read_manifest,
    run_name,
    validation_score,
)
from cadcon_plugin.storage.files import digest, read_json, write_json
from cadcon_plugin.storage.run_files import CONFIG, METRICS, is_finished, is_run
from cadcon_plugin.sweeps.config import GridPoint, SweepPlan
from cadcon_plugin.sweeps.jobs import RunJob, RunOutcome
from cadcon_plugin.sweeps.local_workers import LocalWorkers, ThisProcess
from cadcon_plugin.sweeps.ray_workers import RayWorkers
from cadcon_plugin.sweeps.resuming import ChangeFinder, data_key
from cadcon_plugin.sweeps.suspects import find_suspects
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.interrupts import handling
from cadcon_plugin.training.preparation import check_possible_roles
from cadcon_plugin.training.run_folder import RunFolder


def sweep(
    config: ConfigSource,
    serialization_dir: str | os.PathLike[str],
    overrides: Overrides = None,
    *,
    force: bool = False,
    include_packages: Sequence[str] = (),
) -> dict[str, list[Path]]:
    """Run a sweep, or what is left of it, and give the folders of each method's runs at its chosen setting.

    `force` replaces the runs whose config or data has changed. Workers import `include_packages`. If any run fails,
    the others are finished and then a CadconError is raised.
    """
    for package in include_packages:
        include_package(package)
    plan = SweepPlan.load(config, overrides)
    folder = Path(serialization_dir)
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise CadconError("A sweep starts its own processes. Run it without a launcher, and set `workers` or `ray`.")
    if folder.is_file() or is_run(folder):
        raise CadconError(f"{folder} is a file or holds a single run. Give the sweep a folder of its own.")
    if (folder / MANIFEST).exists():
        manifest = read_manifest(folder)
        if manifest.pop("sha256", None) not in (None, digest(manifest)):
            raise CadconError(
                f"{folder / MANIFEST} has been changed since the sweep wrote it, and would be written again. "
                "Put the change in the sweep's config, and move this file away."
            )
    # A scheduler's SIGTERM stops the runs as Ctrl-C does, with a checkpoint.
    with RunFolder(folder).locked(), handling(signal.default_int_handler, signal.SIGTERM):
        return _Sweeping(plan, folder, tuple(include_packages), force).run()


def check(config: ConfigSource, overrides: Overrides = None) -> SweepPlan:
    """The plan, after every check that needs no model. Nothing is written."""
    plan = SweepPlan.load(config, overrides)
    datasets = {}
    for settings in plan.settings.values():
        for setting in settings:
            experiment = setting.experiment(plan.sweep.seeds[0])
            try:
                if (key := data_key(experiment)) not in datasets:
                    datasets[key] = load_datasets(experiment)
                check_possible_roles(experiment, datasets[key])
            except CadconError as error:
                raise CadconError(f'method "{setting.method}": {error}') from None
    return plan


class _Sweeping:
    def __init__(self, plan: SweepPlan, folder: Path, packages: tuple[str, ...], force: bool) -> None:
        self.plan = plan
        self.seeds = plan.sweep.seeds
        self.folder = folder
        self.packages = packages
        self.stale = self._find_stale(force)
        self.suspects = find_suspects(plan)
        self.chosen: dict[str, GridPoint] = {}
        self.waiting: deque[RunJob] = deque()
        self.unsettled: set[str] = set()
        """The runs that are waiting or going."""
        self.done: set[str] = set()
        self.failures: dict[str, str] = {}
        self.remarks: set[str] = set()

    def run(self) -> dict[str, list[Path]]:
        for name in self.stale:
            # Without these, an old run is not taken for a finished one if the sweep stops before replacing it.
            for file in (METRICS, RELIANCE, CONFIG):
                (self.folder / name / file).unlink(missing_ok=True)
        self._write_manifest()
        for settings in self.plan.settings.values():
            for setting in settings:
                self._add(setting, self.seeds[0])
        self._choose()
        messages.say(f"{counted(self.plan.run_count, 'run')} in {self.folder}, of which {len(self.done)} are done.")
        if self.unsettled:
            self._work()
        if self.failures:
            lines = [f"{self.folder / name}: {error}" for name, error in self.failures.items()]
            raise CadconError(
                f"{counted(len(lines), 'run')} failed, and {len(self.done)} finished. "
                "Run the same command to try the failed ones again.\n" + "\n".join(lines)
            )
        return {
            method: [self.folder / run_name(self.chosen[method].folder, seed) for seed in self.seeds]
            for method in self.plan.settings
        }

    def _find_stale(self, force: bool) -> set[str]:
        finder = ChangeFinder()
        stale, refusals = set(), []
        for setting in (setting for settings in self.plan.settings.values() for setting in settings):
            for seed in self.seeds:
                name = run_name(setting.folder, seed)
                path = self.folder / name
                if path.exists() and (change := finder.change(path, setting.experiment(seed))):
                    stale.add(name)
                    # Changing the config is how a failed run is mended.
                    if not force and (is_finished(path) or not (path / FAILURE).exists()):
                        refusals.append(change)
        if refusals:
            raise CadconError(
                f"The config or data of {counted(len(refusals), 'run')} has changed. {refusals[0]}\n"
                "Undo that, use another folder, or pass --force to train those runs again and keep the others."
            )
        for name in stale:
            RunFolder(self.folder / name).check_replaceable({})
        return stale

    def _add(self, setting: GridPoint, seed: int) -> None:
        job = RunJob(
            name=run_name(setting.folder, seed),
            parent=self.folder.absolute(),
            shared_file=self.folder.absolute() / MANIFEST,
            config=setting.for_seed(seed),
            keep_model=self.plan.sweep.keep_models,
            suspects=self.suspects,
            packages=self.packages,
            working_dir=Path.cwd(),
        )
        if job.is_done:
            self.done.add(job.name)
            (job.folder / FAILURE).unlink(missing_ok=True)
        else:
            self.waiting.append(job)
            self.unsettled.add(job.name)

    def _choose(self) -> None:
        """Give each method whose trials have all ended its other seeds."""
        for method, settings in self.plan.settings.items():
            trials = [run_name(setting.folder, self.seeds[0]) for setting in settings]
            if method in self.chosen or (len(settings) > 1 and self.unsettled.intersection(trials)):
                continue
            best = 0 if len(settings) == 1 else best_on_validation([self.folder / trial for trial in trials])
            if best is None:
                continue
            self.chosen[method] = settings[best]
            if len(settings) > 1:
                messages.say(f"{settings[best].folder} is the best of {len(settings)} settings on validation data.")
            for seed in self.seeds[1:]:
                self._add(settings[best], seed)
            self._write_manifest()

    def _work(self) -> None:
        settings = self.plan.sweep
        workers: RayWorkers | LocalWorkers | ThisProcess
        if settings.ray:
            workers = RayWorkers(settings.ray)
        elif settings.workers:
            workers = LocalWorkers(min(settings.workers, self.plan.run_count - len(self.done)))
        else:
            workers = ThisProcess()
        with closing(workers):
            while self.unsettled:
                while self.waiting and workers.has_room():
                    job = self.waiting.popleft()
                    (job.folder / FAILURE).unlink(missing_ok=True)
                    log = "" if isinstance(workers, ThisProcess) else f": {self.folder / job.name / LOG}"
                    messages.say(f"{'Queueing' if settings.ray else 'Starting'} {job.name}{log}")
                    workers.start(job)
                self._record(workers.wait())
                self._choose()

    def _record(self, outcome: RunOutcome) -> None:
        job = outcome.job
        self.unsettled.remove(job.name)
        for remark in outcome.remarks:
            if remark not in self.remarks:
                self.remarks.add(remark)
                messages.say(f"{job.name}: {remark}")
        if outcome.error is None:
            self.done.add(job.name)
            metrics = read_json(job.folder / METRICS)
            result = f"validation {metrics['validation_metric']} {validation_score(metrics):.4f}"
        else:
            self.failures[job.name] = outcome.error
            write_json(job.folder / FAILURE, {"format_version": FORMAT_VERSION, "error": outcome.error})
            result = f"failed: {outcome.error}"
        messages.say(f"[{len(self.done) + len(self.failures)}/{self.plan.run_count}] {job.name}: {result}")

    def _write_manifest(self) -> None:
        methods = [
            {
                "name": method,
                "settings": [{"folder": setting.folder, "values": setting.values} for setting in settings],
                "chosen": self.chosen[method].folder if method in self.chosen else None,
            }
            for method, settings in self.plan.settings.items()
        ]
        sweep = self.plan.sweep
        manifest: dict[str, object] = {"seeds": self.seeds, "baseline": sweep.baseline, "methods": methods}
        optional = {"left_out": sweep.left_out, "published": sweep.published}
        manifest |= {key: value for key, value in optional.items() if value}
        manifest = json.loads(json.dumps({"format_version": FORMAT_VERSION, **manifest}))
        write_json(self.folder / MANIFEST, manifest | {"sha256": digest(manifest)})
