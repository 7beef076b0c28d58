"""Reading the runs of a sweep, or of any folder, as methods. Only JSON and JSON Lines files are opened."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console.errors import CadconError, counted, listing, shorten
from cadcon_plugin.reports.sweep_folder import (
    FAILURE,
    MANIFEST,
    best_on_validation,
    describe_left_out,
    read_manifest,
    run_name,
)
from cadcon_plugin.storage.files import digest, read_json
from cadcon_plugin.storage.run_files import CONFIG, METRICS, RECORD, is_finished, read_config
from cadcon_plugin.storage.upgrades.run import comparable

_SEED_IN_NAME = re.compile(r"[-_./ ]*(seed|draw|run|(?<![a-z])s)?[-_= ]?\d+$", re.IGNORECASE)
_NOT_THE_METHOD = ("seed", "trainer.device", "trainer.checkpoint_minutes", "trainer.checkpoint_epochs")


@dataclass(frozen=True, eq=False)
class RunResult:
    path: Path
    config: dict[str, Any]
    metrics: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "RunResult":
        config, metrics = read_config(path), read_json(path / METRICS)
        if not (isinstance(config, dict) and isinstance(metrics, dict) and isinstance(metrics.get("test"), dict)):
            raise CadconError(f"{path} has a config.json and a metrics.json that no cadcon run wrote. Move it.")
        return cls(path, config, metrics)

    @property
    def seed(self) -> int:
        return int(self.config.get("seed", 0))

    def optional(self, name: str) -> Any:
        """A JSON file of the run, or None if it was not kept."""
        return read_json(self.path / name) if (self.path / name).exists() else None

    def lines(self, name: str) -> list[dict[str, Any]] | None:
        """A JSON Lines file of the run, or None if it was not kept."""
        path = self.path / name
        if not path.exists():
            return None
        try:
            with path.open(encoding="utf-8") as file:
                return [json.loads(line) for line in file]
        except ValueError as error:
            raise CadconError(f"{path} is damaged ({error}). Restore it, or remove it to do without.") from error

    def predictions(self, test_set: str) -> list[dict[str, Any]] | None:
        return self.lines(f"predictions/{test_set}.jsonl")


@dataclass(frozen=True)
class Trial:
    """A point of a method's grid, on the first seed."""

    values: dict[str, Any]
    run: RunResult | None
    chosen: bool


@dataclass
class MethodResult:
    name: str
    runs: list[RunResult]
    trials: list[Trial] = field(default_factory=list)
    published: dict[str, float] = field(default_factory=dict)
    """The accuracies that its paper gives, by the title of a column."""

    @property
    def setting(self) -> dict[str, Any]:
        return next((trial.values for trial in self.trials if trial.chosen), {})


@dataclass
class Results:
    """`gaps` tells of runs and scores that are missing from `methods`, each of which has at least one run."""

    methods: list[MethodResult] = field(default_factory=list)
    baseline: str | None = None
    gaps: list[str] = field(default_factory=list)


def read_results(folders: Sequence[Path]) -> Results:
    sweeps: list[Path] = []
    runs: list[Path] = []
    for folder in folders:
        if not folder.is_dir():
            raise CadconError(f"{folder} is not a folder. Give the folder of a sweep, or one that holds runs.")
        for place, below, files in os.walk(folder):
            path = Path(place)
            if MANIFEST in files and _is_manifest(path):
                sweeps.append(path)
            elif CONFIG in files and (METRICS in files or RECORD in files):
                runs.append(path)
            else:
                below.sort()
                continue
            below.clear()
    found = {path: _read_sweep(path) for path in _distinct(sweeps)}
    loose = _read_runs(_distinct(runs))
    uses = Counter(method.name for part in (*found.values(), loose) for method in part.methods)
    for label, part in zip(_short_names(list(found)), found.values(), strict=True):
        for method in part.methods:
            if uses[method.name] > 1:
                part.baseline = f"{label}/{part.baseline}" if part.baseline == method.name else part.baseline
                method.name = f"{label}/{method.name}"
    parts = [*found.values(), loose]
    results = Results(
        [method for part in parts for method in part.methods],
        parts[0].baseline,
        [gap for part in parts for gap in part.gaps],
    )
    for method in results.methods:
        if any(run.metrics.get("measured_before_export") for run in method.runs):
            results.gaps.append(
                f"{method.name} is an export, and its scores were measured before export. "
                f"For its own, run: cadcon evaluate {method.runs[0].path} FILE"
            )
    if not results.methods:
        raise CadconError(
            f"{listing(folders)} has no finished run: no folder with a config.json and a metrics.json."
            + "".join(f"\n{gap}" for gap in results.gaps)
        )
    return results


def runs_below(folders: Sequence[Path]) -> list[Path]:
    """Finished or not, and at any depth."""
    return [record.parent for folder in folders for record in folder.rglob(RECORD)]


def _is_manifest(folder: Path) -> bool:
    """A sweep's config may well be called sweep.json too."""
    content = read_json(folder / MANIFEST)
    return isinstance(content, dict) and "format_version" in content


def _distinct(paths: list[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def _read_sweep(folder: Path) -> Results:
    manifest = read_manifest(folder)
    results = Results(baseline=manifest["baseline"], gaps=describe_left_out(manifest.get("left_out", {})))
    first_seed = manifest["seeds"][0]

    def read(name: str) -> RunResult | None:
        return RunResult.read(folder / name) if is_finished(folder / name) else None

    for method in manifest["methods"]:
        settings = method["settings"]
        trials = [run_name(setting["folder"], first_seed) for setting in settings]
        folders = [setting["folder"] for setting in settings]
        chosen = method["chosen"] or folders[best_on_validation([folder / name for name in trials]) or 0]
        wanted = [run_name(chosen, seed) for seed in manifest["seeds"]]
        runs = {name: read(name) for name in dict.fromkeys([*trials, *wanted])}
        unfinished = []
        for name in (name for name, run in runs.items() if run is None):
            if (folder / name / FAILURE).exists():
                error = read_json(folder / name / FAILURE)["error"]
                results.gaps.append(f"{name} failed: {shorten(' '.join(error.split()), 200)}")
            else:
                unfinished.append(name)
        if unfinished:
            results.gaps.append(f"Not finished: {', '.join(unfinished)}.")
        if finished := [run for name in wanted if (run := runs[name])]:
            tried = [
                Trial(setting["values"], runs[name], setting["folder"] == chosen)
                for setting, name in zip(settings, trials, strict=True)
            ]
            published = manifest.get("published", {}).get(method["name"], {})
            results.methods.append(MethodResult(method["name"], finished, tried, published))
    return results


def _read_runs(paths: list[Path]) -> Results:
    """Runs whose configs differ only in the seed are one method."""
    results = Results()
    groups: defaultdict[str, dict[str, RunResult]] = defaultdict(dict)
    for path, name in zip(paths, _short_names(paths), strict=True):
        if not is_finished(path):
            results.gaps.append(f"Not finished: {name}.")
            continue
        run = RunResult.read(path)
        key = digest(
            {key: value for key, value in flatten(comparable(run.config)).items() if key not in _NOT_THE_METHOD}
        )
        # The same seed again is no new sample, and must not narrow the spread.
        while any(other.seed == run.seed for other in groups[key].values()):
            key += "+"
        groups[key][name] = run
    titles = [_SEED_IN_NAME.sub("", next(iter(group))) for group in groups.values()]
    for title, group in zip(titles, groups.values(), strict=True):
        first, runs = next(iter(group)), sorted(group.values(), key=lambda run: run.seed)
        if titles.count(title) > 1 or (len(runs) == 1 and not re.search(r"seed\W?\d+$", first)):
            title = first if len(runs) == 1 else f"{first} and {counted(len(runs) - 1, 'other')}"
        results.methods.append(MethodResult(title or runs[0].path.resolve().parent.name, runs))
    return results


def _short_names(paths: list[Path]) -> list[str]:
    """Each path, less the folders that all of them share."""
    absolute = [Path(os.path.abspath(path)) for path in paths]
    root = os.path.commonpath([path.parent for path in absolute]) if paths else ""
    return [path.relative_to(root).as_posix() for path in absolute]
