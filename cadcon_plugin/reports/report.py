"""A report on finished runs, in any of its formats. Nothing here loads torch."""

import html
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.reports import formats
from cadcon_plugin.reports.comparison import Comparison
from cadcon_plugin.reports.results import read_results
from cadcon_plugin.reports.tables import all_tables
from cadcon_plugin.storage.files import write_text

Format = Literal["text", "markdown", "latex", "csv", "html"]
Folder = str | os.PathLike[str]

SUFFIXES: dict[str, Format] = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html"}


class Report:
    """The comparison of the runs in one or more folders: those of sweeps, of runs, or that hold either.

    `baseline` defaults to the sweep's, or else the first method. `metric` is a dotted name in a test set's metrics.
    """

    def __init__(
        self, folders: Folder | Sequence[Folder], baseline: str | None = None, metric: str | None = None
    ) -> None:
        paths = [Path(folders)] if isinstance(folders, str | os.PathLike) else list(map(Path, folders))
        self._name = ", ".join(path.resolve().name for path in paths)
        self._comparison = Comparison(read_results(paths), baseline, metric)

    def render(self, format: Format = "text", every_run: bool = False, width: int = 120) -> str:
        """CSV and HTML always show every run. `width` is that of the text format."""
        if format == "csv":
            for gap in self._comparison.gaps:
                messages.warn(gap)
            return formats.as_csv(self._comparison)
        if format == "html":
            from cadcon_plugin.reports.page import as_html

            return as_html(self._comparison, self._name)
        if format not in get_args(Format):
            raise CadconError(f"The format {not_one_of(format, get_args(Format))}")
        tables = all_tables(self._comparison, every_run).values()
        if format == "text":
            return formats.as_text(tables, width)
        return formats.as_markdown(tables) if format == "markdown" else formats.as_latex(tables)

    def _repr_html_(self) -> str:
        page = html.escape(self.render("html"))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40em;border:0"></iframe>'


def format_of(output: Path) -> Format:
    if output.suffix.lower() not in SUFFIXES:
        raise CadconError(f"--output {output}: the ending gives the format, and {not_one_of(output.suffix, SUFFIXES)}")
    return SUFFIXES[output.suffix.lower()]


def write_report(report: Report, output: Path, every_run: bool = False) -> None:
    write_text(output, report.render(format_of(output), every_run), errors="replace")
    messages.say(f"Wrote {output}")
