"""A sweep's config, and the run configs that it stands for."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

from pydantic import Field

from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.loading import ConfigSource, Overrides, evaluate_jsonnet, find_config, load_config
from cadcon_plugin.config.secrets import without_secrets
from cadcon_plugin.config.types import CountFromZero, Fraction, NonNegative, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.reports.sweep_folder import describe_left_out
from cadcon_plugin.storage.files import digest
from cadcon_plugin.training.experiment import Experiment

# A method's name becomes a folder's.
MethodName = Annotated[str, Field(pattern=r"^\w([\w .+=,()-]{0,78}[\w+)])?$")]
Values = Annotated[list[Any], Field(min_length=1)]


class SweepMethod(Configurable):
    """One row of the comparison: `config` or else the sweep's base, then `wrap`, `overrides` and a point of `grid`.

    `published` has the accuracies that a paper gives for it, by the report's column. With `left_out`, which is the
    reason, it is not run, and the sweep and its report say so.
    """

    _title = "a method"

    def __init__(
        self,
        name: MethodName,
        config: dict[str, Any] | str | None = None,
        wrap: dict[str, Any] | None = None,
        overrides: dict[str, Any] = {},
        grid: dict[str, Values] | list[dict[str, Any]] = {},
        published: dict[str, Fraction] = {},
        left_out: str | None = None,
    ) -> None:
        self.name = name
        self.published = published
        self.left_out = left_out
        self.config = config
        self.wrap = wrap
        self.overrides = overrides
        if isinstance(grid, dict):
            grid = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        self.points = grid or [{}]
        if any("seed" in settings for settings in (overrides, *self.points)):
            raise ValueError("a method cannot set the seed. List the seeds in the sweep's `seeds`.")
        if len(set(map(digest, self.points))) < len(self.points):
            raise ValueError("its grid has the same setting twice. Remove one.")


class RayCluster(Configurable):
    """Where a Ray cluster is, and what each run reserves on it. `gpus` defaults to 1 if the cluster has any."""

    _title = "a Ray cluster"

    def __init__(self, address: str = "auto", cpus: Positive = 1, gpus: NonNegative | None = None) -> None:
        self.address = address
        self.cpus = cpus
        self.gpus = gpus

    @classmethod
    def _build(cls, config: Any) -> "RayCluster":
        return super()._build({"address": config} if isinstance(config, str) else config)


@dataclass(frozen=True)
class GridPoint:
    """A method at one point of its grid. `folder` is relative to the sweep's, and holds a run for each seed."""

    method: str
    values: dict[str, Any]
    """The point, safe to save and show."""
    folder: str
    config: dict[str, Any]

    def for_seed(self, seed: int) -> dict[str, Any]:
        return self.config | {"seed": seed}

    def experiment(self, seed: int) -> Experiment:
        return Experiment.from_config(self.for_seed(seed), f'method "{self.method}"')


class Sweep(Configurable):
    """Methods × grid values × seeds."""

    _title = "a sweep"

    def __init__(
        self,
        methods: Annotated[Sequence[SweepMethod], Field(min_length=1)],
        base: dict[str, Any] | str | None = None,
        seeds: Annotated[Sequence[int], Field(min_length=1)] = (1, 2, 3),
        baseline: str | None = None,
        shortcuts: CountFromZero = 5,
        keep_models: bool = True,
        workers: CountFromZero = 1,
        ray: RayCluster | None = None,
    ) -> None:
        names = [method.name for method in methods]
        for what, items in (("method", [name.casefold() for name in names]), ("seed", list(map(str, seeds)))):
            if repeated := [item for item, count in Counter(items).items() if count > 1]:
                raise ValueError(f'the {what} "{repeated[0]}" is listed twice. Remove or change one.')
        to_run = {method.name: method for method in methods if method.left_out is None}
        if not to_run:
            raise ValueError(f"every method is left out: {methods[0].left_out}")
        if baseline is not None and baseline not in to_run:
            raise ValueError(f"baseline {not_one_of(baseline, to_run)}")
        if base is None and (bare := [method.name for method in to_run.values() if method.config is None]):
            raise ValueError(f'the method "{bare[0]}" has no config, and the sweep has no base. Give one of them.')
        self.methods = list(to_run.values())
        self.left_out = {method.name: method.left_out for method in methods if method.left_out is not None}
        self.published = {method.name: method.published for method in methods if method.published}
        self.base = base
        self.seeds = list(seeds)
        self.baseline = baseline or self.methods[0].name
        self.shortcuts = shortcuts
        self.keep_models = keep_models
        self.workers = workers
        self.ray = ray


@dataclass(frozen=True)
class SweepPlan:
    """A sweep, and the settings of each of its methods, all checked. Nothing has been read or downloaded."""

    sweep: Sweep
    settings: dict[str, list[GridPoint]]

    @classmethod
    def load(cls, source: ConfigSource, overrides: Overrides = None) -> "SweepPlan":
        name = "sweep" if isinstance(source, Mapping) else str(source)
        own, for_runs = _split_overrides(overrides)
        values = load_config(source, own)
        if "methods" not in values and "train_data_path" in values:
            raise CadconError(
                f"{name} describes one run, not a sweep. Train it with `cadcon train`, or write a sweep such as "
                f"{{base: '{name}', methods: [{{name: 'mine'}}], seeds: [1, 2, 3]}}."
            )
        sweep = Sweep.from_config(values, name)

        def start_from(config: dict[str, Any] | str) -> dict[str, Any]:
            if isinstance(config, str) and not isinstance(source, Mapping):
                beside = find_config(source).parent / config
                config = str(beside) if beside.is_file() else config
            return load_config(config, for_runs)

        base = {} if sweep.base is None else start_from(sweep.base)
        settings: dict[str, list[GridPoint]] = {}
        problems: list[str] = []
        for method in sweep.methods:
            place = f'{name}, method "{method.name}"'
            try:
                settings[method.name] = _settings(method, base if method.config is None else start_from(method.config))
            except CadconError as error:
                problems.append(f"{place}: {error}")
                continue
            for setting in settings[method.name]:
                try:
                    Experiment.from_config(setting.for_seed(sweep.seeds[0]), place)
                except CadconError as error:
                    problems += str(error).splitlines()
        if problems:
            raise CadconError("\n".join(dict.fromkeys(problems)))
        for line in describe_left_out(sweep.left_out):
            messages.note(line)
        return cls(sweep, settings)

    @property
    def run_count(self) -> int:
        return sum(len(settings) + len(self.sweep.seeds) - 1 for settings in self.settings.values())


def _split_overrides(overrides: Overrides) -> tuple[list[Any], list[Any]]:
    """Those of the sweep's own settings, and those of the configs that its methods start from."""
    own: list[Any] = []
    for_runs: list[Any] = []
    for override in [overrides] if isinstance(overrides, str | Mapping) else overrides or ():
        if isinstance(override, str) and override.lstrip().startswith("{"):
            override = evaluate_jsonnet(override, "--overrides")
        parts: dict[str, Any]
        if isinstance(override, str):
            parts = {override.partition("=")[0].strip(): override}
        else:
            parts = {key: {key: value} for key, value in override.items()}
        for key, part in parts.items():
            first = key.partition(".")[0]
            if first == "seed":
                raise CadconError("--overrides seed: a sweep has several. Set them with -o 'seeds=[1, 2, 3]'.")
            if key.startswith("base."):
                raise CadconError(f"--overrides {key}: write {key.removeprefix('base.')}, which reaches the base.")
            (own if first in Sweep.settings() else for_runs).append(part)
    return own, for_runs


def _settings(method: SweepMethod, start: dict[str, Any]) -> list[GridPoint]:
    if method.wrap is not None:
        start = start | {"model": method.wrap | {"model": start.get("model")}}
    settings = []
    names = [_folder_name(without_secrets(point)) for point in method.points]
    for point, name in zip(method.points, names, strict=True):
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            name += f"-{digest(point)[:8]}"
        folder = f"{method.name}/{name}" if method.points != [{}] else method.name
        config = load_config(start, [method.overrides, point])
        settings.append(GridPoint(method.name, without_secrets(point), folder, config))
    trainers = [setting.config.get("trainer") for setting in settings]
    if len({str(each.get("validation_metric") if isinstance(each, dict) else None) for each in trainers}) > 1:
        raise CadconError("its grid changes trainer.validation_metric, by which it is judged. Make those methods.")
    return settings


def _folder_name(point: Mapping[str, Any]) -> str:
    """Short and readable where that is possible, and otherwise with a hash."""
    name = ",".join(
        f"{key.rpartition('.')[2]}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in point.items()
    )
    safe = re.sub(r"[^\w.,=+-]+", "_", name)[:60].strip("._")
    return (name or "default") if safe == name else f"{safe}-{digest(point)[:8]}"
