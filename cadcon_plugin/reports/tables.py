"""A comparison as tables of plain text, which each format then escapes in its own way."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from cadcon_plugin.console.errors import listing
from cadcon_plugin.reports.bootstrap import LEVEL
from cadcon_plugin.reports.columns import Column
from cadcon_plugin.reports.comparison import MIN_TEXTS, ColumnScores, Comparison, Difference, Spread
from cadcon_plugin.reports.kept import KeptRow, read_behaviour, read_slices
from cadcon_plugin.reports.reliance import read_reliance
from cadcon_plugin.reports.results import MethodResult
from cadcon_plugin.reports.sweep_folder import validation_score

TRAINED_ON = "†"
PARTIAL = "‡"
MISSING = "–"
_MOST_SLICES = 60
_SPREADS = ", with a 95% interval for one run or ± over several"


@dataclass(frozen=True)
class Cell:
    """A number, and its spread or interval."""

    value: str
    detail: str = ""
    mark: str = ""
    tone: Literal["", "better", "worse"] = ""
    """Set where an interval on enough texts excludes zero."""

    def __str__(self) -> str:
        return f"{self.value} {self.detail}".strip() + self.mark


@dataclass(frozen=True)
class ReportTable:
    """The first `text_columns` cells of a row say what it is. Any str may be a user's text."""

    title: str
    header: list[str]
    rows: list[list[str | Cell]]
    text_columns: int = 1
    notes: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[Sequence[str | Cell]]:
        return [self.header, *self.rows]


def all_tables(comparison: Comparison, every_run: bool) -> dict[str, ReportTable]:
    """Those that have any rows, by name."""
    tables = {
        "scores": _scores(comparison),
        "published": _published(comparison),
        "differences": _differences(comparison),
        "reliance": _reliance(comparison),
        "slices": _slices(comparison),
        "behaviour": _behaviour(comparison),
        "failures": _failures(comparison),
        "settings": _settings(comparison),
    }
    if every_run:
        tables["runs"] = _runs(comparison)
    return {name: table for name, table in tables.items() if table.rows}


def describe_setting(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={each if isinstance(each, str) else json.dumps(each)}" for key, each in values.items())


def _percent(value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}.1f}"


def spread_cell(spread: Spread | None, mark: str = "") -> Cell:
    if spread is None:
        return Cell(MISSING)
    return Cell(_percent(spread.mean), "" if spread.deviation is None else f"± {_percent(spread.deviation)}", mark)


def _mark(entry: ColumnScores | None) -> str:
    return "" if entry is None else TRAINED_ON if entry.trained_on else PARTIAL if entry.partial else ""


def score_cell(entry: ColumnScores | None) -> Cell:
    return spread_cell(entry, _mark(entry))


def _marks(rows: list[list[str | Cell]]) -> set[str]:
    return {cell.mark for row in rows for cell in row if isinstance(cell, Cell)}


def _scores(comparison: Comparison) -> ReportTable:
    rows: list[list[str | Cell]] = []
    for method in comparison.methods if comparison.columns else ():
        entries = [comparison.entry(method, column) for column in comparison.columns]
        rows.append([method.name, Cell(str(len(method.runs))), *map(score_cell, entries)])
    sides = [column for column in comparison.columns if not column.is_mean and column.scores[0].part != "pair"]
    sizes = {column.title: comparison.size(column.scores[0]) for column in sides}
    notes = [f"Texts: {'; '.join(f'{size:,} in {title}' for title, size in sizes.items())}."]
    if small := [title for title, size in sizes.items() if size < MIN_TEXTS]:
        notes.append(f"Under {MIN_TEXTS} texts are too few to judge by, alone or in a mean: {listing(small, 20)}.")
    if any(score.part == "pair" for score in comparison.scores):
        notes.append("Counterfactual: the rewrites that flip a text's label. Pair: original and rewrite both right.")
    if any(column.is_mean for column in comparison.columns):
        notes.append("Means weigh their columns equally. The overall mean covers all but pair accuracies.")
    if TRAINED_ON in _marks(rows):
        notes.append(f"{TRAINED_ON} The method trained on most of these texts, so they are left out of its means.")
    if PARTIAL in _marks(rows):
        notes.append(f"{PARTIAL} Leaves out columns that the method trained on or lacks.")
    notes += _overlaps(comparison)
    if unequal := comparison.unequal_test_sets():
        notes.append(f"The runs were not all tested on the same rows of {listing(unequal, 20)}. Compare with care.")
    if len(chosen_by := {run.metrics.get("validation_metric") for run in comparison.runs}) > 1:
        notes.append(f"The runs chose their epochs by different metrics: {listing(sorted(map(str, chosen_by)))}.")
    title = f"Test {comparison.metric} in %, mean ± standard deviation over runs"
    header = ["method", "runs", *(column.title for column in comparison.columns)]
    return ReportTable(title, header, rows, notes=notes + comparison.gaps)


def _overlaps(comparison: Comparison) -> Iterator[str]:
    overlaps = []
    for column in comparison.columns:
        score = column.scores[0]
        if not column.is_mean and score.part != "pair":
            counts = [(score.seen(run), score.size(run)) for run in comparison.runs if not score.trained_on(run)]
            seen, size = max(counts, default=(0, 0))
            if seen:
                overlaps.append(f"{seen:,} of {size:,} in {column.title}")
    if overlaps:
        yield f"Test texts that are also in a run's training data, at most: {'; '.join(overlaps)}."


def _published(comparison: Comparison) -> ReportTable:
    def cell(method: MethodResult, column: Column) -> Cell:
        ours = score_cell(comparison.entry(method, column))
        theirs = comparison.published(method, column)
        return Cell(ours.value, f"({MISSING if theirs is None else _percent(theirs)})", ours.mark)

    columns = comparison.published_columns()
    methods = [method for method in comparison.methods if method.published and columns]
    rows: list[list[str | Cell]] = [[each.name, *(cell(each, column) for column in columns)] for each in methods]
    title = "Test accuracy in %: these runs, and in brackets the paper's"
    notes = ["The paper's figures are for its own setting, whatever backbone, rewrites and epochs these runs have."]
    return ReportTable(title, ["method", *(column.title for column in columns)], rows, notes=notes)


def difference_cell(difference: Difference | None) -> Cell:
    if difference is None:
        return Cell(MISSING)
    interval = f"[{', '.join(_percent(end, '+') for end in difference.interval)}]" if difference.interval else ""
    tone: Any = ("better" if difference.value > 0 else "worse") if difference.is_clear else ""
    return Cell(_percent(difference.value, "+"), interval, PARTIAL if difference.partial else "", tone)


def _differences(comparison: Comparison) -> ReportTable:
    found = {
        column: [comparison.difference(each, column) for each in comparison.others] for column in comparison.columns
    }
    found = {column: own for column, own in found.items() if any(own)}
    rows: list[list[str | Cell]] = [
        [method.name, *(difference_cell(own[position]) for own in found.values())]
        for position, method in enumerate(comparison.others if comparison.columns else ())
    ]
    differences = [difference for own in found.values() for difference in own if difference]
    title = f"Difference from {comparison.baseline.name} in points"
    notes = []
    if any(difference.interval for difference in differences):
        title += f", with a {LEVEL:.0%} paired bootstrap interval over test rows and seeds"
        if single := [method.name for method in comparison.methods if len(method.runs) == 1]:
            notes.append(f"With one run, an interval cannot show the spread over seeds: {listing(single, 20)}.")
        if any(difference.few_texts for difference in differences):
            notes.append(f"An interval that involves a column of under {MIN_TEXTS} texts is too narrow to trust.")
    if any(difference.interval is None for difference in differences):
        tested = [(run, name) for run in comparison.runs for name in run.metrics["test"]]
        if any(key not in comparison.bootstrap.rows for key in tested):
            notes.append("Intervals need predictions, and predictions/NAME.jsonl is missing from some or all runs.")
        else:
            notes.append("No interval is given where rows differ, or the predictions cannot reproduce the metric.")
    if PARTIAL in _marks(rows):
        notes.append(f"{PARTIAL} Over the columns that both methods have and neither trained on.")
    return ReportTable(title, ["method", *(column.title for column in found)], rows, notes=notes)


def _reliance(comparison: Comparison) -> ReportTable:
    rows: list[list[str | Cell]] = [
        [row.term, row.label, row.edit, Cell(str(row.texts)), *map(spread_cell, row.flip_rates)]
        for row in read_reliance(comparison.methods)
    ]
    header = ["term", "goes with", "edit", "texts", *(method.name for method in comparison.methods)]
    title = "Shortcut reliance: % of predictions that flip when a term is removed or planted (lower is better)"
    return ReportTable(title, header, rows, text_columns=3)


def _kept_rows(comparison: Comparison, found: Sequence[KeptRow]) -> list[list[str | Cell]]:
    def cell(row: KeptRow, position: int) -> Cell:
        if len(own := row.records[position]) != 1:
            return spread_cell(Spread(row.rates(position)) if own else None)
        return Cell(_percent(own[0][row.key]), f"[{', '.join(map(_percent, own[0]['interval']))}]")

    methods = range(len(comparison.methods))
    return [[*row.names, Cell(f"{row.texts:,}"), *(cell(row, position) for position in methods)] for row in found]


def _slices(comparison: Comparison) -> ReportTable:
    found = read_slices(comparison.methods)
    header = ["data", "column", "value", "texts", *(method.name for method in comparison.methods)]
    notes = [f"The worst {_MOST_SLICES} of {len(found):,} slices."] if len(found) > _MOST_SLICES else []
    title = f"Accuracy by slice in %, worst first{_SPREADS}"
    return ReportTable(title, header, _kept_rows(comparison, found[:_MOST_SLICES]), text_columns=3, notes=notes)


def _behaviour(comparison: Comparison) -> ReportTable:
    header = ["data", "suite", "texts", *(method.name for method in comparison.methods)]
    title = f"Behaviour tests: % of answers that a harmless edit changes (lower is better){_SPREADS}"
    return ReportTable(title, header, _kept_rows(comparison, read_behaviour(comparison.methods)), text_columns=2)


def _failures(comparison: Comparison) -> ReportTable:
    rows: list[list[str | Cell]] = [
        [method.name, row.names[1], f"{failure['label']} > {failure['edited_label']}", failure["change"]]
        for row in read_behaviour(comparison.methods)
        for method, records in zip(comparison.methods, row.records, strict=True)
        for failure in (records[0]["examples"][:1] if records else ())
    ]
    return ReportTable("A failure of each behaviour test", ["method", "suite", "answer", "edit"], rows, text_columns=4)


def _settings(comparison: Comparison) -> ReportTable:
    rows: list[list[str | Cell]] = [
        [
            method.name,
            describe_setting(trial.values) or "as in the config",
            "yes" if trial.chosen else "",
            trial.run.metrics["validation_metric"] if trial.run else "",
            Cell(f"{validation_score(trial.run.metrics):.4f}" if trial.run else MISSING),
        ]
        for method in comparison.methods
        for trial in method.trials
        if len(method.trials) > 1
    ]
    header = ["method", "setting", "chosen", "by", "validation"]
    return ReportTable("Settings tried on the first seed, and chosen on validation data", header, rows, text_columns=4)


def _runs(comparison: Comparison) -> ReportTable:
    rows: list[list[str | Cell]] = []
    for method in comparison.methods:
        entries = [comparison.entry(method, column) for column in comparison.columns]
        for position, run in enumerate(method.runs):
            scores = [Cell(_percent(each.values[position]) if each else MISSING, mark=_mark(each)) for each in entries]
            facts = [str(run.metrics.get("best_epoch", MISSING)), f"{run.metrics.get('train_seconds', 0):,.0f}"]
            rows.append([method.name, str(run.seed), *scores, *map(Cell, facts)])
    header = ["method", "seed", *(column.title for column in comparison.columns), "best epoch", "train seconds"]
    return ReportTable(f"Every run: test {comparison.metric} in %", header, rows, text_columns=2)
