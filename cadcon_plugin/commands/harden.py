import shlex
import textwrap
from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options
from cadcon_plugin.commands._hints import hint_options
from cadcon_plugin.commands.generate import _EDITOR_OPTIONS, _MODEL_OPTIONS, _PROMPT_OPTIONS

_REWRITING = {
    name: settings
    for name, settings in (_MODEL_OPTIONS | _PROMPT_OPTIONS | _EDITOR_OPTIONS).items()
    if name not in ("task", "label_names")
} | {"backend": {"metavar": "edit|openai|transformers|none", "help": "What writes rewrites.  [default: edit]"}}


@click.command()
@click.argument("file")
@click.option("-s", "--serialization-dir", type=Path, metavar="DIR", help="The folder. Default: a new one under runs/.")
@hint_options
@click.option("--test", "tests", metavar="FILE", multiple=True, help="Scored once, and chooses nothing. May repeat.")
@click.option("--validation", metavar="FILE", help="The data to choose on. Default: a part of FILE.")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), metavar="N", help="Train less, to end by then.")
@click.option("--backbone", metavar="NAME", help="A model on the Hub, or a folder. Default: by language and hardware.")
@click.option("--epochs", type=click.IntRange(1), metavar="N", help="Default: by the size of the data.")
@click.option("--seed", type=int, default=13, show_default=True, help="Of the split, the weights and the order.")
@click.option("-r", "--recover", is_flag=True, help="Go on with the work in DIR.")
@click.option("-f", "--force", is_flag=True, help="Replace what DIR holds. Runs that have not changed are reused.")
@click.option("--keep-labels", is_flag=True, help="Do not turn star ratings into negative and positive.")
@_options.reader_options()
@_options.settings_options("rewriting", _REWRITING)
@_options.check_options
@_options.device
@_options.include_package
def command(
    file: str,
    hints: dict[str, Any],
    reader_settings: dict[str, Any],
    rewriting: dict[str, Any],
    check_settings: dict[str, Any],
    **settings: Any,
) -> None:
    """Train a model that ignores the shortcuts in a labelled file.

    It finds and judges them, trains a plain model and a few others, keeps the best, and writes a report. It needs no
    key: one candidate learns from the editor's rewrites. With --backend and --model, a language model writes them.
    """
    from cadcon_plugin.console.errors import one_line
    from cadcon_plugin.storage.files import read_json
    from cadcon_plugin.workflows.hardening.folder import PAGE, SUMMARY
    from cadcon_plugin.workflows.hardening.harden import harden

    run = harden(file, rewriting=rewriting | check_settings, **hints, **settings, **reader_settings)
    for paragraph in read_json(run.path / SUMMARY)["summary"]:
        click.echo("\n" + textwrap.fill(one_line(paragraph), 100))
    click.echo(f"\nThe report is {run.path / PAGE}. To use the model: cadcon predict {shlex.quote(str(run.path))} FILE")
