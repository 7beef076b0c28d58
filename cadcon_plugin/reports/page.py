"""A comparison as one HTML page that runs no script and fetches nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from statistics import fmean
from typing import Any

import cadcon_plugin
from cadcon_plugin.console.errors import counted, shorten
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.reports import plots
from cadcon_plugin.reports.changes import clearest, find_changes
from cadcon_plugin.reports.columns import Column
from cadcon_plugin.reports.comparison import Comparison
from cadcon_plugin.reports.reliance import Reliance, read_reliance
from cadcon_plugin.reports.results import MethodResult
from cadcon_plugin.reports.tables import Cell, ReportTable, all_tables, describe_setting, difference_cell, score_cell
from cadcon_plugin.storage.files import digest
from cadcon_plugin.text.terms import split_at_terms

_EXCERPT = 420
_MAX_NUMBERS_IN_A_ROW = 9


@dataclass(frozen=True)
class Card:
    """A method at a glance."""

    name: str
    score: Cell
    difference: Cell | None
    flip_rate: float | None
    recipe: str


def as_html(comparison: Comparison, name: str) -> str:
    tables = all_tables(comparison, every_run=True)
    reliance = read_reliance(comparison.methods)
    # The widest mean, or the first test set if there is no mean.
    headline = max(
        comparison.columns, key=lambda column: len(column.scores) * (column.scores[0].part != "pair"), default=None
    )
    probes = _tag_reports(comparison)
    return load_template(__package__, "page.html").render(
        name=name,
        version=cadcon_plugin.__version__,
        comparison=comparison,
        headline=headline and headline.title,
        cards=_cards(comparison, headline, reliance) if headline else [],
        tables=tables,
        colours=plots.method_colours(comparison),
        difference_plot=plots.differences(comparison),
        reliance_plot=plots.reliance(comparison, reliance),
        curves_plot=plots.curves(comparison),
        tag_plot=plots.tag_falls(probes) if probes else None,
        changes=find_changes(comparison),
        blocks=_blocks,
        clearest=clearest,
        counted=counted,
        split_at_terms=lambda text: split_at_terms(shorten(text, _EXCERPT), [row.term for row in reliance]),
    )


def _blocks(table: ReportTable) -> Iterator[ReportTable]:
    """A wide table in even parts, so that its last columns, the means, are not scrolled out of sight."""
    fixed = table.text_columns
    numbers = max(1, len(table.header) - fixed)
    size = ceil(numbers / ceil(numbers / _MAX_NUMBERS_IN_A_ROW))
    for start in range(fixed, fixed + numbers, size):
        rows = [row[:fixed] + row[start : start + size] for row in table.rows]
        yield replace(table, header=table.header[:fixed] + table.header[start : start + size], rows=rows)


def _cards(comparison: Comparison, column: Column, reliance: Sequence[Reliance]) -> list[Card]:
    cards = []
    for position, method in enumerate(comparison.methods):
        rates = [spread.mean for row in reliance if (spread := row.flip_rates[position])]
        score = score_cell(comparison.entry(method, column))
        difference = None if method is comparison.baseline else difference_cell(comparison.difference(method, column))
        cards.append(Card(method.name, score, difference, fmean(rates) if rates else None, _recipe(method)))
    return cards


def _recipe(method: MethodResult) -> str:
    nouns = {"originals": "original", "counterfactuals": "rewrite", "other_variants": "other variant"}
    counts = method.runs[0].metrics.get("trained_on", {})
    parts = [counted(counts[key], noun) for key, noun in nouns.items() if counts.get(key)]
    model = method.runs[0].config.get("model")
    while isinstance(model, dict) and "model" in model:
        parts.append(f"{model.get('type')} loss")
        model = model["model"]
    return ", ".join(filter(None, [*parts, describe_setting(method.setting)]))


def _tag_reports(comparison: Comparison) -> list[dict[str, Any]]:
    """What TNI measured, once for each probe: most runs of a sweep share theirs."""
    reports = (report for run in comparison.runs for report in run.optional("augmenters.json") or ())
    return list({digest(each["falls"]): each for each in reports if each["type"] == "tni" and "falls" in each}.values())
