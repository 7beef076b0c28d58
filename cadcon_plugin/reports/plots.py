"""The plots of the HTML page, each an SVG in a data URL. As images, they can do nothing with a user's text."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console.errors import one_line, shorten
from cadcon_plugin.reports.comparison import Comparison
from cadcon_plugin.reports.reliance import Reliance
from cadcon_plugin.reports.tables import spread_cell

P = ParamSpec("P")

GREY = "#8b95a3"
# Paul Tol's bright and vibrant colours, which colour-blind readers can tell apart.
_COLOURS = ("#0077bb", "#ee7733", "#009988", "#aa3377", "#ccbb44", "#33bbee", "#cc3311", "#228833", "#332288")
_INK = "#4a5463"
_WIDTH = 10.4
_CURVE_POINTS = 120
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "cadcon",
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c9cfd8",
    "axes.axisbelow": True,
    "grid.color": "#eceff3",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
}
_TAG_NAMES = {
    "ADJ": "adjectives",
    "ADP": "prepositions",
    "ADV": "adverbs",
    "CONJ": "conjunctions",
    "DET": "determiners",
    "NOUN": "nouns",
    "NUM": "numbers",
    "PRON": "pronouns",
    "PRT": "particles",
    "VERB": "verbs",
    "X": "other",
    ".": "punctuation",
}


def method_colours(comparison: Comparison) -> dict[str, str]:
    others = {method.name: _COLOURS[number % len(_COLOURS)] for number, method in enumerate(comparison.others)}
    return {method.name: others.get(method.name, GREY) for method in comparison.methods}


def _as_url(draw: Callable[P, Figure | None]) -> Callable[P, str | None]:
    @wraps(draw)
    def drawing(*args: P.args, **kwargs: P.kwargs) -> str | None:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            if (figure := draw(*args, **kwargs)) is None:
                return None
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    return drawing


def _label(text: str) -> str:
    return shorten(one_line(text), 36)


def _figure(height: float) -> Figure:
    return Figure(figsize=(_WIDTH, height), layout="constrained")


@_as_url
def differences(comparison: Comparison) -> Figure | None:
    """A panel for each column, less those that the mean of their kind stands for."""
    methods = comparison.others
    columns = [column for column in comparison.columns if any(comparison.difference(each, column) for each in methods)]
    means = [column for column in columns if column.is_mean and len({score.group for score in column.scores}) == 1]
    covered = {score for mean in means for score in mean.scores}
    columns = [column for column in columns if column.is_mean or column.scores[0] not in covered]
    if not methods or not columns:
        return None
    colours = method_colours(comparison)
    figure = _figure(0.85 + 0.3 * len(methods))
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, columns, strict=True):
        axes.axvline(0, color=_INK, linewidth=0.8)
        for row, method in enumerate(methods):
            if difference := comparison.difference(method, column):
                if difference.interval:
                    ends = [100 * end for end in difference.interval]
                    axes.plot(ends, [row, row], color=colours[method.name], linewidth=3, alpha=0.45)
                axes.plot(100 * difference.value, row, "o", color=colours[method.name])
        axes.set_title(_label(column.title))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.margins(x=0.1)
        axes.grid(axis="x")
        axes.spines["left"].set_visible(False)
    panels[0].set_yticks(range(len(methods)), [_label(method.name) for method in methods])
    panels[0].set_ylim(len(methods) - 0.4, -0.6)
    return figure


@_as_url
def reliance(comparison: Comparison, rows: Sequence[Reliance]) -> Figure | None:
    if not rows:
        return None
    colours = list(method_colours(comparison).values())
    terms = list(dict.fromkeys((row.term, row.label) for row in rows))
    figure = _figure(0.8 + len(terms) * (0.14 + 0.17 * len(colours)))
    panels = dict(zip(("removed", "planted"), figure.subplots(1, 2, sharex=True, sharey=True), strict=True))
    thickness = 0.8 / len(colours)
    for row in rows:
        for position, spread in enumerate(row.flip_rates):
            if spread is not None:
                place = terms.index((row.term, row.label)) - 0.4 + thickness * (position + 0.5)
                bar = panels[row.edit].barh(place, 100 * spread.mean, 0.85 * thickness, color=colours[position])
                panels[row.edit].bar_label(bar, [str(spread_cell(spread))], padding=3, fontsize=8.5)
    panels["removed"].set_title("% of answers that flip when the term is removed")
    panels["planted"].set_title("% of answers that flip when it is planted")
    panels["removed"].set_yticks(range(len(terms)), [f"“{_label(term)}”\n{_label(label)}" for term, label in terms])
    highest = max(spread.mean for row in rows for spread in row.flip_rates if spread)
    for axes in panels.values():
        axes.set(xlim=(0, max(5, 122 * highest)), ylim=(len(terms) - 0.5, -0.5))
        axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(100, axes.get_xlim()[1])])
        axes.grid(axis="x")
    return figure


@_as_url
def curves(comparison: Comparison) -> Figure | None:
    """A line for each run. Cross-entropy is shown where there is one, since the methods' whole losses differ."""
    colours = method_colours(comparison)
    losses, scores = [], []
    loss_names, metrics = set(), set()
    for method in comparison.methods:
        for run in method.runs:
            if steps := run.lines("log.jsonl"):
                name = "cross_entropy" if all("cross_entropy" in step for step in steps) else "loss"
                points = np.array([(step["step"] / len(steps) * steps[-1]["epoch"], step[name]) for step in steps])
                bins = np.array_split(points, min(_CURVE_POINTS, len(points), max(10, len(points) // 3)))
                losses.append((np.array([each.mean(0) for each in bins]), colours[method.name]))
                loss_names.add(name.replace("_", "-"))
            if epochs := run.metrics.get("epochs"):
                metric = run.metrics["validation_metric"]
                points = np.array([(epoch["epoch"], flatten(epoch["validation"])[metric]) for epoch in epochs])
                scores.append((points, colours[method.name]))
                metrics.add(_label(metric))
    panels = [
        (f"Training {' or '.join(sorted(loss_names))}", losses, ""),
        (f"Validation {' or '.join(sorted(metrics))}", scores, "o"),
    ]
    if not (panels := [panel for panel in panels if panel[1]]):
        return None
    figure = _figure(2.9)
    for axes, (title, lines, marker) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for points, colour in lines:
            dot = "o" if len(points) == 1 else marker
            axes.plot(*points.T, color=colour, linewidth=1.4, alpha=0.85, marker=dot, markersize=4)
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    return figure


@_as_url
def tag_falls(reports: Sequence[Mapping[str, Any]]) -> Figure:
    """The paper's Figure 3, from what the `tni` augmenter measured. With several probes, a dot stands for each."""
    falls = {tag: [100 * report["falls"][tag] for report in reports] for tag in reports[0]["falls"]}
    tags = sorted(falls, key=lambda tag: -sum(falls[tag]))
    threshold = 100 * reports[0]["threshold"]
    means = [float(np.mean(falls[tag])) for tag in tags]
    figure = _figure(2.7)
    axes = figure.subplots()
    axes.bar(range(len(tags)), means, 0.62, color=[GREY if mean < threshold else "#332288" for mean in means])
    for position, mean in enumerate(means):
        top = position, max(threshold, *falls[tags[position]])
        axes.annotate(f"{mean:.1f}", top, (0, 3), textcoords="offset points", ha="center", fontsize=8.5)
    if len(reports) > 1:
        axes.plot(range(len(tags)), [falls[tag] for tag in tags], ".", color="black", markersize=3)
    axes.axhline(threshold, color=_INK, linewidth=0.8, linestyle="--")
    axes.set_xticks(range(len(tags)), [f"{_TAG_NAMES.get(tag, '')}\n{_label(tag)}" for tag in tags], fontsize=8.5)
    axes.set_title(f"Points of accuracy lost without them (dashed: the threshold, {threshold:g})")
    axes.margins(y=0.12)
    axes.grid(axis="y")
    return figure
