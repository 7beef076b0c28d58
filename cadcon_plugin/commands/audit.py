from typing import Any

import click

from cadcon_plugin.commands import _options
from cadcon_plugin.errors import one_line


@click.command()
@click.argument("file")
@click.option("--run", metavar="RUN", help="Also measure how much this run's model relies on each term.")
@click.option("--other-domain", metavar="FILE", help="A file with the same labels, in which real cues should hold.")
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, help="How many terms to list.")
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    show_default=True,
    help="The highest corrected p-value to list.",
)
@click.option(
    "--survival",
    type=click.FloatRange(0, 1),
    default=0.9,
    show_default=True,
    help="How often a shortcut survives rewrites, relative to a word with no tie to a label.",
)
@click.option(
    "--rows", type=click.IntRange(1), default=100, show_default=True, help="With --run: texts to edit, each way."
)
@click.option("--keep-labels", is_flag=True, help="Do not turn star ratings into negative and positive.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as one JSON object.")
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    file: str, run: str | None, as_json: bool, reader_settings: dict[str, Any], device: Any, **settings: Any
) -> None:
    """Rank the shortcuts that a labelled file teaches.

    With rewrites in FILE, or with --other-domain, real cues such as "worst" are told apart and left out.
    """
    from cadcon_plugin.audit.display import sections
    from cadcon_plugin.audit.findings import audit_file

    opened = None
    if run is not None:
        from cadcon_plugin.training.run import Run

        opened = Run(run, device)
    findings = audit_file(file, reader_settings, run=opened, **settings)
    if as_json:
        _options.print_json(findings)
        return
    for number, section in enumerate(sections(findings)):
        title = one_line(section.title)
        click.echo(f"\n{title}" if number else title)
        if section.rows:
            _options.print_table(section.rows, section.text_columns)
