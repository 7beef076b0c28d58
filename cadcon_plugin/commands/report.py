import shutil
from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@click.option("--baseline", metavar="METHOD", help="What to compare with. Default: the sweep's, or the first method.")
@click.option("--metric", metavar="NAME", help="Such as macro_f1 or per_label.positive.f1. Default: accuracy.")
@click.option("--every-run", is_flag=True, help="Add a table with a row for each run.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "markdown", "latex", "csv", "html"]),
    default="text",
    show_default=True,
    help="What to print.",
)
@click.option(
    "--output",
    "outputs",
    type=Path,
    metavar="FILE",
    multiple=True,
    help="Also write a .html, .md, .tex, .csv or .txt file. May repeat.",
)
@click.option("-f", "--force", is_flag=True, help="Replace an --output that is not an unchanged file of cadcon's.")
@_options.include_package
def command(
    folders: tuple[Path, ...],
    baseline: str | None,
    metric: str | None,
    every_run: bool,
    format_name: Any,
    outputs: tuple[Path, ...],
    force: bool,
) -> None:
    """Compare methods, with spread and intervals.

    DIR is the folder of a sweep, finished or not, or any folder that holds runs. For the page with plots and
    examples, add --output report.html.
    """
    from cadcon_plugin.console import messages
    from cadcon_plugin.reports.report import Report, format_of, write_report
    from cadcon_plugin.reports.results import runs_below
    from cadcon_plugin.storage.written import check_replaceable, remember_written
    from cadcon_plugin.tables.outputs import STDOUT, check_output

    for output in outputs:
        format_of(output)
    report = Report(folders, baseline, metric)
    runs = runs_below(folders)
    check_output(STDOUT, runs)
    for output in outputs:
        check_output(output, runs)
        check_replaceable(output, force)
    click.echo(report.render(format_name, every_run, shutil.get_terminal_size((120, 24)).columns), nl=False)
    for output in outputs:
        write_report(report, output, every_run)
        remember_written(output)
    if format_name == "text" and not outputs:
        messages.say("\nFor a page with plots and examples, add --output report.html")
