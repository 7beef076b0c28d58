from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
def command(folder: Path) -> None:
    """Put back the model that the last `cadcon harden` replaced.

    Its thresholds and its report come back with it, and the answers stay. Run it again to undo that.
    """
    from cadcon_plugin.workflows.hardening.publish import restore

    restore(folder)
