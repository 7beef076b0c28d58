from pathlib import Path

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("config")
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@_options.force
@click.option("--epoch", type=click.IntRange(1), default=1, show_default=True, help="The epoch whose draws to show.")
@_options.overrides
@_options.include_package
def command(config: str, output: Path, force: bool, epoch: int, overrides: tuple[str, ...]) -> None:
    """Write the variants that a config trains on, as JSON Lines."""
    from cadcon_plugin.workflows.variants import write_variants

    write_variants(config, overrides, epoch, output, force)
