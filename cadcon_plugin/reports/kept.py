"""The slices and behaviour tests that were kept with each run, gathered into rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from cadcon_plugin.evaluation.kept import BEHAVIOUR, SLICES, read_kept
from cadcon_plugin.reports.results import MethodResult

Record = dict[str, Any]


@dataclass(frozen=True)
class KeptRow:
    """`records` has, for each method, a record from each of its runs that has one. Their `key` is the figure."""

    names: tuple[str, ...]
    key: str
    records: list[list[Record]]

    @property
    def texts(self) -> int:
        return int(min(record["n"] for own in self.records for record in own))

    def rates(self, method: int) -> list[float]:
        return [record[self.key] for record in self.records[method]]


def read_slices(methods: Sequence[MethodResult]) -> list[KeptRow]:
    """Worst first, by the method that does worst on each."""
    rows = _gather(methods, SLICES, "accuracy", lambda scores: (((v or "(empty)",), s) for v, s in scores.items()))
    return sorted(rows, key=lambda row: min(fmean(row.rates(at)) for at, own in enumerate(row.records) if own))


def read_behaviour(methods: Sequence[MethodResult]) -> list[KeptRow]:
    return _gather(methods, BEHAVIOUR, "failure_rate", lambda record: [((), record)] if record["n"] else [])


def _gather(
    methods: Sequence[MethodResult],
    file: str,
    key: str,
    split: Callable[[Record], Iterable[tuple[tuple[str, ...], Record]]],
) -> list[KeptRow]:
    found: dict[tuple[str, ...], list[list[Record]]] = {}
    for position, method in enumerate(methods):
        for run in method.runs:
            for data, parts in read_kept(run.path, file).items():
                for name, part in parts.items():
                    for rest, record in split(part):
                        found.setdefault((data, name, *rest), [[] for _ in methods])[position].append(record)
    return [KeptRow(names, key, records) for names, records in found.items()]
