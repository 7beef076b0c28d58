"""The paired bootstrap over test rows and seeds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.data.example import Example, Span
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.evaluation.span_metrics import span_metrics
from cadcon_plugin.reports.columns import Score
from cadcon_plugin.reports.results import RunResult
from cadcon_plugin.storage.files import digest, seed_from

RESAMPLES = 2000
LEVEL = 0.95
_WEIGHTS_AT_ONCE = 4_000_000
_SHARES = {"precision": 1.0, "f1": 0.5, "recall": 0.0}
"""How much the guesses count in what the hits are divided by. The gold rows count for the rest."""

Record = dict[str, Any]


@dataclass(frozen=True)
class Tally:
    """Counts for each test row, (rows, k), and the score of any weighted sums of those rows, (draws, k) → (draws,)."""

    counts: np.ndarray
    score: Callable[[np.ndarray], np.ndarray]


def tally(records: Sequence[Record], score: Score) -> Tally | None:
    """None for a metric that cannot be worked out from counts. An original and its rewrites are one row."""
    if all("spans" in record and isinstance(record["gold"], dict) for record in records):
        return _span_tally(records, score.metric)
    if any("label" not in record and "labels" not in record for record in records):
        return None
    rows = [[record] if score.part == "original" else record.get("counterfactuals", []) for record in records]
    # A text that was declined is not scored.
    rows = [[text for text in row if answer_of(text) is not None] for row in rows]
    if score.metric in ("accuracy", "pair_accuracy"):
        counts = [
            (sum(map(_right, row)) if score.part != "pair" or _right(record) else 0, len(row))
            for record, row in zip(records, rows, strict=True)
        ]
        return Tally(np.array(counts, dtype=float), _ratio)
    labels = sorted({label for row in rows for text in row for side in sides(text) for label in side})
    if (formula := _formula(score.metric, labels)) is None:
        return None
    numbers = {label: number for number, label in enumerate(labels)}
    table = np.zeros((len(rows), 3, len(labels)))
    for index, row in enumerate(rows):
        for text in row:
            given, gold = sides(text)
            for kind, own in enumerate((given & gold, given, gold)):
                table[index, kind, [numbers[label] for label in own]] += 1
    return Tally(table.reshape(len(rows), -1), lambda sums: formula(*np.split(sums, 3, axis=1)))


def _span_tally(records: Sequence[Record], metric: str) -> Tally | None:
    """Every span metric is a mean over texts."""

    def spans(by_name: Record) -> dict[str, Span | None]:
        return {name: Span(span["start"], span["end"]) if span else None for name, span in by_name.items()}

    values = [
        flatten(span_metrics([Example(each["text"], spans=spans(each["gold"]))], [spans(each["spans"])])).get(metric)
        for each in records
    ]
    return None if None in values else Tally(np.array([(value, 1) for value in values], dtype=float), _ratio)


def _ratio(sums: np.ndarray) -> np.ndarray:
    return _divide(sums[:, 0], sums[:, 1], np.nan)


def answer_of(record: Record) -> Any:
    """None where the model declined. Records of earlier releases have no "(none)", and do not say `declined`."""
    answer = record.get("labels", record.get("label"))
    says_none = answer is None and NONE in record.get("probabilities", ()) and not record.get("declined")
    return NONE if says_none else answer


def sides(record: Record) -> list[set[str]]:
    """The labels that were given, and the gold ones."""
    return [set(side) if isinstance(side, list) else {side} for side in (answer_of(record), record["gold"])]


def _right(record: Record) -> bool:
    given, gold = sides(record)
    return given == gold


def _divide(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    return np.asarray(np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0))


def _formula(metric: str, labels: list[str]) -> Callable[..., np.ndarray] | None:
    """A function of each label's hits, guesses and gold rows."""

    def mean_over_labels(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return _divide(_divide(top, bottom).sum(1), (bottom > 0).sum(1), np.nan)

    if metric == "macro_f1":
        return lambda hits, guessed, gold: mean_over_labels(2 * hits, guessed + gold)
    if metric == "balanced_accuracy":
        return lambda hits, guessed, gold: mean_over_labels(hits, gold)
    label, _, name = metric.removeprefix("per_label.").rpartition(".")
    share = _SHARES.get(name)
    if metric.startswith("micro_") and (part := _SHARES.get(metric.removeprefix("micro_"))) is not None:
        return lambda hits, guessed, gold: _divide(hits.sum(1), (part * guessed + (1 - part) * gold).sum(1))
    if label not in labels or share is None:
        return None
    return lambda hits, guessed, gold: _divide(hits, share * guessed + (1 - share) * gold)[:, labels.index(label)]


def rows_digest(records: Sequence[Record]) -> str:
    """The same for any two runs that were tested on the same rows."""
    texts = (text for record in records for text in (record, *record.get("counterfactuals", ())))
    return digest([[text["id"], text["text"], text["gold"]] for text in texts])


class Bootstrap:
    """Every run is scored on the same draws of each test set's rows, and methods with the same seeds draw them alike.

    A test set is drawn once for all its columns, so a mean over columns keeps their correlation.
    """

    def __init__(self, runs: Sequence[RunResult], scores: Sequence[Score]) -> None:
        self.draws: dict[tuple[RunResult, Score], np.ndarray] = {}
        self.rows: dict[tuple[RunResult, str], str] = {}
        """A hash of the rows that a run was tested on, where its predictions were kept."""
        for test_set in dict.fromkeys(score.test_set for score in scores):
            self._resample(runs, test_set, [score for score in scores if score.test_set == test_set])

    def _resample(self, runs: Sequence[RunResult], test_set: str, scores: list[Score]) -> None:
        by_size: defaultdict[int, dict[tuple[RunResult, Score], Tally]] = defaultdict(dict)
        for run in runs:
            if not (records := run.predictions(test_set)):
                continue
            self.rows[run, test_set] = rows_digest(records)
            for score in scores:
                value, counted = score.of(run), tally(records, score)
                # A plugin's model may mean something else by a metric's name.
                if value is not None and counted and np.isclose(counted.score(counted.counts.sum(0)[None]), value):
                    by_size[len(records)][run, score] = counted
        for size, tallies in by_size.items():
            random = np.random.default_rng(seed_from("rows", test_set))
            counts = np.hstack([each.counts for each in tallies.values()])
            step = max(1, _WEIGHTS_AT_ONCE // size)
            blocks = []
            for start in range(0, RESAMPLES, step):
                picks = random.integers(size, size=(min(step, RESAMPLES - start), size))
                blocks.append(np.array([np.bincount(row, minlength=size) for row in picks], dtype=float) @ counts)
            edges = np.cumsum([each.counts.shape[1] for each in tallies.values()])[:-1]
            for (key, each), sums in zip(tallies.items(), np.split(np.vstack(blocks), edges, axis=1), strict=True):
                self.draws[key] = each.score(sums)

    def interval(
        self, runs: Sequence[RunResult], baseline: Sequence[RunResult], scores: Sequence[Score]
    ) -> tuple[float, float] | None:
        """For the mean of `scores` over `runs`, less the same over `baseline`. None if any cannot be resampled."""
        both = [*runs, *baseline]
        if any((run, score) not in self.draws for run in both for score in scores):
            return None
        if any(len({self.rows[run, score.test_set] for run in both}) > 1 for score in scores):
            return None
        differences = self._means(runs, scores) - self._means(baseline, scores)
        low, high = np.nanquantile(differences, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).round(12)
        return float(low), float(high)

    def _means(self, runs: Sequence[RunResult], scores: Sequence[Score]) -> np.ndarray:
        runs = sorted(runs, key=lambda run: run.seed)
        by_seed = np.array([[self.draws[run, score] for score in scores] for run in runs]).mean(1)
        random = np.random.default_rng(seed_from("seeds", [run.seed for run in runs]))
        picks = random.integers(len(runs), size=by_seed.shape)
        return np.asarray(np.take_along_axis(by_seed, picks, axis=0).mean(0))
