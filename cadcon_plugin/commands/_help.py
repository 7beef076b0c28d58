"""Help that fits a screen."""

from collections.abc import Sequence
from typing import Any

import click


def _show_all(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        context.meta["help_all"] = True
        click.echo(context.get_help())
        context.exit()


class ShortHelpCommand(click.Command):
    """--help lists the options that are named `first`, and --help-all the others too."""

    def __init__(self, *arguments: Any, first: Sequence[str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.first = [*first, "help_all"]
        about = "List every flag."
        self.params.append(
            click.Option(
                ["--help-all"], is_flag=True, is_eager=True, expose_value=False, callback=_show_all, help=about
            )
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {each.name: record for each in self.params if (record := each.get_help_record(ctx))}
        with formatter.section("Options"):
            formatter.write_dl([records.pop(name) for name in self.first])
        if ctx.meta.get("help_all"):
            with formatter.section("Other options"):
                formatter.write_dl(list(records.values()))
