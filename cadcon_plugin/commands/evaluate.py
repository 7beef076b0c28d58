from typing import Any

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("run")
@click.argument("file")
@_options.reader_options()
@_options.device
@_options.include_package
def command(run: str, file: str, reader_settings: dict[str, Any], device: Any) -> None:
    """Score a run on a labelled file, as one JSON object."""
    from cadcon_plugin.training.run import Run

    _options.print_json(Run(run, device).evaluate(file, reader_settings))
