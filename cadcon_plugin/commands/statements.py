import sys
from typing import Any

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--detector", required=True, metavar="RUN", help="A classifier that picks the sentences.")
@click.option("--extractor", required=True, metavar="RUN", help="A span model that marks them.")
@click.option("--label", metavar="LABEL", help="The label to pick. By default the detector's positive_label.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["auto", "jsonl", "highlight"]),
    default="auto",
    show_default=True,
    help="auto is highlight on a terminal, and jsonl elsewhere.",
)
@click.option("--encoding", metavar="NAME", help="The files' encoding.")
@_options.device
@_options.include_package
def command(
    files: tuple[str, ...],
    detector: str,
    extractor: str,
    label: str | None,
    form: str,
    encoding: str | None,
    device: Any,
) -> None:
    """Find the counterfactual statements in running text.

    Each FILE is a plain text document, or - for stdin. Offsets count the characters of the whole document.
    """
    from rich.console import Console

    from cadcon_plugin.console import messages
    from cadcon_plugin.console.errors import counted
    from cadcon_plugin.tables.documents import read_document
    from cadcon_plugin.tables.outputs import STDOUT, check_output

    check_output(STDOUT, [*files, detector, extractor])
    documents = [(file, read_document(file, encoding)) for file in files]

    from cadcon_plugin.statements.finding import find_statements
    from cadcon_plugin.statements.highlight import highlighted
    from cadcon_plugin.storage.files import json_line
    from cadcon_plugin.training.run import Run

    runs = Run(detector, device), Run(extractor, device)
    for file, text in documents:
        statements = find_statements(text, *runs, label=label)
        messages.say(f"{'stdin' if file == '-' else file}: {counted(len(statements), 'statement')}.")
        if form == "highlight" or (form == "auto" and sys.stdout.isatty()):
            Console(soft_wrap=True).print(*map(highlighted, statements), sep="\n", end="\n" if statements else "")
        else:
            sys.stdout.writelines(json_line({"file": file} | statement.to_json()) for statement in statements)
        sys.stdout.flush()
