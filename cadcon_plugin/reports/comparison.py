"""The numbers of a report: each method's scores, their spread, and its differences from the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console.errors import CadconError, listing, not_one_of
from cadcon_plugin.evaluation.kept import BEHAVIOUR, SLICES
from cadcon_plugin.reports.bootstrap import Bootstrap
from cadcon_plugin.reports.columns import Column, Score, find_columns
from cadcon_plugin.reports.results import MethodResult, Results
from cadcon_plugin.storage.run_files import RECORD

# On fewer, a bootstrap interval is too narrow to give a verdict by: on one text it has no width at all.
MIN_TEXTS = 30
_NOT_FRACTIONS = ("n", "answered", "loss", "seen_in_training")
_NOT_OF_ONE_SIDE = ("counterfactual", "pair_accuracy", "combined_accuracy", "confusion")


@dataclass(frozen=True)
class Spread:
    """A value for each run."""

    values: Sequence[float]

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def deviation(self) -> float | None:
        """The sample standard deviation."""
        return stdev(self.values) if len(self.values) > 1 else None


@dataclass(frozen=True)
class ColumnScores(Spread):
    trained_on: bool = False
    partial: bool = False
    """A mean that leaves out some of its columns."""


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float] | None
    partial: bool
    few_texts: bool

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and not self.few_texts and (self.interval[0] > 0 or self.interval[1] < 0)


class Comparison:
    def __init__(self, results: Results, baseline: str | None = None, metric: str | None = None) -> None:
        self.methods = results.methods
        self.gaps = list(results.gaps)
        self.runs = [run for method in self.methods for run in method.runs]
        self.metric = self._choose_metric(metric)
        self.columns = find_columns(self.runs, self.metric)
        self.scores = [column.scores[0] for column in self.columns if not column.is_mean]
        by_name = {method.name: method for method in self.methods}
        if baseline is not None and baseline not in by_name:
            raise CadconError(f"--baseline {not_one_of(baseline, by_name)}")
        self.baseline = by_name.get(baseline or results.baseline or "", self.methods[0])
        if baseline is None and results.baseline not in (None, self.baseline.name):
            self.gaps.append(f"The baseline, {results.baseline}, has no finished run. {self.baseline.name} stands in.")
        self.others = [method for method in self.methods if method is not self.baseline]

    def _choose_metric(self, wanted: str | None) -> str:
        names = dict.fromkeys(
            name
            for run in self.runs
            for metrics in run.metrics["test"].values()
            for name in flatten(metrics)
            if name.rpartition(".")[2] not in _NOT_FRACTIONS and name.partition(".")[0] not in _NOT_OF_ONE_SIDE
        )
        if not names and any((run.path / name).exists() for run in self.runs for name in (SLICES, BEHAVIOUR)):
            return "accuracy"
        if not names:
            raise CadconError(
                f"No run has a test set ({listing(run.path for run in self.runs)}), so there is nothing to compare. "
                "Add test_sets to the config, and train again."
            )
        if wanted is not None and wanted not in names:
            raise CadconError(f"--metric {not_one_of(wanted, names)}")
        return wanted or next(name for name in ("micro_f1", "accuracy", "f1", *names) if name in names)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.runs, self.scores)

    def entry(self, method: MethodResult, column: Column) -> ColumnScores | None:
        fair = _fair(method, column.scores)
        if fair:
            return ColumnScores(_values(method, fair), partial=len(fair) < len(column.scores))
        if not column.is_mean and _has(method, column.scores[0]):
            return ColumnScores(_values(method, column.scores), trained_on=True)
        return None

    def published(self, method: MethodResult, column: Column) -> float | None:
        """The paper's figure, which is an accuracy, and so has no place beside another metric."""
        return method.published.get(column.title) if self.metric == "accuracy" else None

    def published_columns(self) -> list[Column]:
        return [
            column
            for column in self.columns
            if any(self.published(method, column) is not None for method in self.methods)
        ]

    def difference(self, method: MethodResult, column: Column) -> Difference | None:
        """From the baseline, over the columns that both have and neither trained on."""
        shared = _fair(self.baseline, _fair(method, column.scores))
        if method is self.baseline or not shared:
            return None
        return Difference(
            round(fmean(_values(method, shared)) - fmean(_values(self.baseline, shared)), 12),
            self.bootstrap.interval(method.runs, self.baseline.runs, shared),
            partial=len(shared) < len(column.scores),
            few_texts=any(self.size(score) < MIN_TEXTS for score in shared),
        )

    def size(self, score: Score) -> int:
        """How many texts it is measured on: the fewest, should the runs differ."""
        return min(filter(None, map(score.size, self.runs)), default=0)

    def unequal_test_sets(self) -> list[str]:
        """Those whose rows are not the same in every run, as far as the files that were kept can tell."""
        records = [(run.optional(RECORD) or {}).get("data", {}) for run in self.runs]
        unequal = []
        for score in self.scores:
            signs: list[list[object]] = [
                [score.size(run) for run in self.runs],
                [record.get(f"test.{score.test_set}", {}).get("sha256") for record in records],
                [self.bootstrap.rows.get((run, score.test_set)) for run in self.runs],
            ]
            if any(len(set(filter(None, values))) > 1 for values in signs):
                unequal.append(score.test_set)
        return list(dict.fromkeys(unequal))


def _has(method: MethodResult, score: Score) -> bool:
    return all(score.of(run) is not None for run in method.runs)


def _fair(method: MethodResult, scores: Sequence[Score]) -> list[Score]:
    return [score for score in scores if _has(method, score) and not any(map(score.trained_on, method.runs))]


def _values(method: MethodResult, scores: Sequence[Score]) -> list[float]:
    return [fmean(score.of(run) or 0.0 for score in scores) for run in method.runs]
