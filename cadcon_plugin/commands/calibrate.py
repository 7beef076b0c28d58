from typing import Any

import click

from cadcon_plugin.commands import _options, _using


@click.command()
@click.argument("run")
@_using.validation
@_using.tests
@_using.as_table
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    run: str,
    validation: str | None,
    tests: tuple[str, ...],
    as_table: bool,
    reader_settings: dict[str, Any],
    device: Any,
) -> None:
    """Make a run's probabilities match how often it is right.

    Fits one temperature on rows that the model has not learnt, and keeps it with the run.
    """
    from cadcon_plugin.training.run import Run

    _using.show(Run(run, device).calibrate(validation, None, reader_settings, tests=tests), as_table)
