from typing import Any

import click

from cadcon_plugin.commands import _options, _using


@click.command()
@click.argument("run")
@click.argument("file")
@click.option("--reference", metavar="FILE", help="Texts to compare with.  [default: those it was last measured on]")
@click.option("--fail", is_flag=True, help="Exit with status 1 if the texts have changed.")
@_using.as_table
@_options.reader_options(labels=False)
@_options.device
@_options.include_package
def command(run: str, file: str, fail: bool, as_table: bool, reader_settings: dict[str, Any], **settings: Any) -> int:
    """Tell whether new texts still resemble those that a run or an export was measured on.

    FILE needs no labels, and nothing is changed. The JSON has "changed", the figures behind it, and what to do.
    """
    from cadcon_plugin.tables.outputs import STDOUT, check_output

    check_output(STDOUT, [file, run])

    from cadcon_plugin.workflows.drift import drift

    found = drift(run, file, reader_settings, **settings)
    _using.show(found, as_table)
    return int(fail and found.changed)
