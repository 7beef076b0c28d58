"""Options of the commands that use a finished model."""

import shutil
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from cadcon_plugin.commands._options import Function, print_json


def columns_option(flag: str, about: str) -> Callable[[Function], Function]:
    """A flag that may repeat, or be followed by several names. Put it below the command's arguments."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def with_columns(more: tuple[str, ...], **arguments: Any) -> Any:
            if more and not arguments[flag]:
                raise click.UsageError(f"Got unexpected extra argument ({more[0]})")
            return function(**arguments | {flag: [*arguments[flag], *more]})

        option = click.option(f"--{flag}", metavar="COLUMN...", multiple=True, help=about)
        return click.argument("more", nargs=-1, metavar="")(option(with_columns))

    return decorate


positive_label = click.option(
    "--positive-label", metavar="LABEL", help="The label whose probability the threshold is for. Default: the run's."
)
validation = click.option(
    "--validation",
    metavar="FILE",
    help="The labelled rows to choose on. Default: harden's answers if there are enough, or else the run's own.",
)
tests = click.option(
    "--test", "tests", metavar="FILE", multiple=True, help="Rows to show the result on. Default: the run's test sets."
)
as_table = click.option("--table", "as_table", is_flag=True, help="Print tables to read, not JSON.")

suites = click.option(
    "--suite",
    "suites",
    metavar="NAME",
    multiple=True,
    help="Run only this behaviour suite. May repeat. `cadcon list suites` shows all.",
)
fail_above = click.option(
    "--fail-above",
    type=click.FloatRange(0, 1),
    metavar="RATE",
    help="Exit with status 1 if a suite changes more than this share of answers.",
)
save_behaviour = click.option(
    "--save", is_flag=True, help="Keep the behaviour tests with the run, for `cadcon report`."
)


def gate(behaviour: Any, rate: float | None) -> int:
    """The exit status."""
    if rate is None or not (failed := behaviour.above(rate)):
        return 0
    click.echo(f"Over {100 * rate:g}% of answers changed in: {', '.join(failed)}.", err=True)
    return 1


def show(result: Any, as_table: bool) -> None:
    if as_table:
        print_sections(result.sections())
    else:
        print_json(result)


def print_sections(sections: Any) -> None:
    from cadcon_plugin.tables.showing import sections_as_text

    click.echo(sections_as_text(sections, shutil.get_terminal_size().columns if sys.stdout.isatty() else 200))
