from typing import Any

import click

from cadcon_plugin.commands import _options, _using


@click.command()
@click.argument("run")
@click.argument("file")
@_using.columns_option("by", "Also score each slice: the rows that share a value in one of these columns.")
@click.option("--save", is_flag=True, help="Keep the slices with the run, for `cadcon report`.")
@_using.as_table
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    run: str, file: str, by: list[str], save: bool, as_table: bool, reader_settings: dict[str, Any], device: Any
) -> None:
    """Score a run on a labelled file, as one JSON object."""
    from cadcon_plugin.tables.outputs import STDOUT, check_output

    if save and not by:
        raise click.UsageError("--save keeps slices, so it needs --by.")
    check_output(STDOUT, [file, run])

    from cadcon_plugin.training.run import Run

    _using.show(Run(run, device).evaluate(file, reader_settings, by=by, save=save), as_table)
