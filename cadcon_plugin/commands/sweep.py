import shlex
from pathlib import Path

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("config")
@click.option("-s", "--serialization-dir", type=Path, metavar="DIR", help="The sweep's folder. Default: runs/NAME.")
@_options.overrides
@click.option("-f", "--force", is_flag=True, help="Train again the runs whose config or data has changed.")
@click.option("--dry-run", is_flag=True, help="Check every config and its data, list the settings, and stop.")
@_options.include_package
def command(
    config: str, serialization_dir: Path | None, overrides: tuple[str, ...], force: bool, dry_run: bool
) -> None:
    """Train several methods over settings and seeds.

    CONFIG is a Jsonnet or JSON file, or the name of a shipped sweep such as sweeps/demo. Run the same command again to
    go on where it stopped. An override sets one of the sweep's own settings, such as workers=4, or else a setting of
    the config that the methods start from, such as trainer.epochs=1.
    """
    from cadcon_plugin.console import messages
    from cadcon_plugin.console.errors import counted
    from cadcon_plugin.sweeps.sweep import check, sweep

    if dry_run:
        plan = check(config, overrides)
        seeds = list(map(str, plan.sweep.seeds))
        rows = [
            [setting.folder, ", ".join(seeds) if len(settings) == 1 else f"{seeds[0]}, and the others if it is best"]
            for settings in plan.settings.values()
            for setting in settings
        ]
        _options.print_table([["folder", "seeds"], *rows], text_columns=2)
        click.echo(counted(plan.run_count, "run"))
        return
    folder = serialization_dir or Path("runs", Path(config).stem)
    try:
        sweep(config, folder, overrides, force=force, include_packages=click.get_current_context().meta["packages"])
    except KeyboardInterrupt:
        messages.say("To go on, run the same command.")
        raise
    click.echo(f"Saved in {folder}. To compare the methods, run: cadcon report {shlex.quote(str(folder))}")
