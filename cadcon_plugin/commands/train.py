from pathlib import Path

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("config")
@click.option(
    "-s", "--serialization-dir", type=Path, metavar="DIR", help="The run's folder. Default: a new one under runs/."
)
@_options.overrides
@click.option("-r", "--recover", is_flag=True, help="Go on with the run in DIR from its last checkpoint.")
@click.option("-f", "--force", is_flag=True, help="Replace the run in DIR. Other files there are kept.")
@click.option("--dry-run", is_flag=True, help="Check the config and the data, print the resolved config, and stop.")
@_options.include_package
def command(
    config: str, serialization_dir: Path | None, overrides: tuple[str, ...], recover: bool, force: bool, dry_run: bool
) -> None:
    """Train a model from a config.

    CONFIG is a Jsonnet or JSON file, or the name of a shipped config such as quickstart.
    """
    from cadcon_plugin.console import messages
    from cadcon_plugin.evaluation.summary import score_rows
    from cadcon_plugin.training import pipeline

    if dry_run:
        _options.print_json(pipeline.check(config, overrides))
        return
    try:
        run = pipeline.train(config, serialization_dir, overrides, recover=recover, force=force)
    except KeyboardInterrupt:
        messages.say(f"To go on, run the same command with --recover{'' if serialization_dir else ' -s RUN_FOLDER'}.")
        raise
    if messages.is_first_process():
        _options.print_table(score_rows(run.metrics))
        click.echo(f"Saved in {run.path}")
