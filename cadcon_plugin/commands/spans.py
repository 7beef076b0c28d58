from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options


@click.group()
def command() -> None:
    """Export or score files of spans."""


@command.command()
@click.argument("file")
@click.option("--format", "form", required=True, type=click.Choice(["semeval", "conll", "jsonl"]), help="The form.")
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@_options.force
@_options.reader_options(labels=False)
@_options.include_package
def export(file: str, form: str, output: Path, force: bool, reader_settings: dict[str, Any]) -> None:
    """Write spans as the task's submission CSV, as word-a-line CoNLL or as JSON Lines.

    FILE holds predicted or gold spans: JSON Lines, the task's CSV, or - for either on stdin.
    """
    from cadcon_plugin.console import messages
    from cadcon_plugin.console.errors import counted
    from cadcon_plugin.readers.base import read_examples
    from cadcon_plugin.readers.spans import SpanReader
    from cadcon_plugin.statements.export import export_spans
    from cadcon_plugin.tables.outputs import check_output, replacing

    check_output(output, [file])
    examples = read_examples(SpanReader.from_config(reader_settings, "options").for_evaluation(), file)
    with replacing(output, force):
        export_spans(examples, form, output)
    messages.say(f"Wrote {counted(len(examples), 'text')} to {output}.")


@command.command()
@click.argument("predictions")
@click.argument("gold")
@_options.reader_options(labels=False)
@_options.include_package
def score(predictions: str, gold: str, reader_settings: dict[str, Any]) -> None:
    """Give the task's span score, as one JSON object.

    Each file is JSON Lines or the task's CSV, and PREDICTIONS may be a submission. The options describe GOLD.
    """
    from cadcon_plugin.readers.spans import SpanReader
    from cadcon_plugin.statements.scoring import score_files

    _options.print_json(score_files(predictions, gold, SpanReader.from_config(reader_settings, "options")))
