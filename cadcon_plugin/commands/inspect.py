from typing import Any

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("file")
@_options.reader_options(weight=True)
@_options.include_package
def command(file: str, reader_settings: dict[str, Any]) -> None:
    """Show how a labelled file is read: rows, labels, columns and warnings."""
    from cadcon_plugin.readers.auto import AutoReader
    from cadcon_plugin.workflows.inspection import inspect_file

    _options.print_json(inspect_file(file, AutoReader.from_config(reader_settings, "options")))
