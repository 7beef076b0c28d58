from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("file")
@click.option("--output", type=Path, metavar="CONFIG", help="The config to write. Default: FILE's name with .jsonnet.")
@click.option("--sweep", is_flag=True, help="Also write a sweep that compares methods. With no --test, split FILE.")
@click.option("-f", "--force", is_flag=True, help="Overwrite what an earlier init wrote.")
@click.option("--validation", metavar="FILE", help="Validation data. Default: a tenth of FILE.")
@click.option("--test", "tests", metavar="FILE", multiple=True, help="Test data like FILE's. May repeat.")
@click.option("--out-of-domain", metavar="FILE", multiple=True, help="Test data from another domain. May repeat.")
@click.option("--backbone", metavar="NAME", help="A model on the Hub, or a folder. Default: by the hardware.")
@click.option("--max-length", type=click.IntRange(8), metavar="TOKENS", help="Default: by the texts, 256 at most.")
@click.option("--epochs", type=click.IntRange(1), metavar="N", help="Default: by the size of the data.")
@click.option("--sample", type=click.IntRange(20), metavar="N", help="A quick try: N originals, the rewritten first.")
@click.option("--keep-labels", is_flag=True, help="Do not turn star ratings into negative and positive.")
@_options.reader_options(weight=True)
@_options.include_package
def command(file: str, reader_settings: dict[str, Any], **settings: Any) -> None:
    """Write a config for a labelled file, and say how long it will take."""
    from cadcon_plugin.workflows.starter.start import start

    for line in start(file, reader_settings, **settings):
        click.echo(line)
