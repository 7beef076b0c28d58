"""The `cadcon` and `cadcon-train` programs."""

import io
import os
import pkgutil
import sys
from importlib import import_module

import click

import cadcon_plugin
from cadcon_plugin import commands
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.hardware.allocator import collect_garbage_seldom, keep_freed_memory

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


class _Commands(click.Group):
    """Each module of `commands` is a subcommand, whose `command` is imported when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__) if module.name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands)
@click.version_option(cadcon_plugin.__version__, prog_name="cadcon")
def cadcon() -> None:
    """Train text classifiers that rely on what a text means, not on shortcuts."""


def run(command: click.Command, arguments: list[str] | None = None, name: str = "cadcon") -> int:
    """Run a command and give its exit status. A user's mistake is a message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or an ASCII locale, cannot carry every character of a table.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = command.main(arguments, name, standalone_mode=False, **_SETTINGS)  # type: ignore[call-overload]
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return 2
    except click.Abort:
        click.echo("Interrupted.", err=True)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (CadconError, OSError) as error:
        click.echo(f"error: {error}", err=True)
        return 2
    except MemoryError:
        click.echo("error: out of memory. Use less data or a smaller model, or free some memory.", err=True)
        return 2
    return status if isinstance(status, int) else 0


def main() -> None:
    keep_freed_memory()
    collect_garbage_seldom()
    sys.exit(run(cadcon))


def train_main() -> None:
    from cadcon_plugin.commands.train import command

    keep_freed_memory()
    collect_garbage_seldom()
    sys.exit(run(command, name="cadcon-train"))
