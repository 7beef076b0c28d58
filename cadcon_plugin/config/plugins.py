"""Importing the code that registers components: our own subpackages and third parties' plugins."""

import os
import pkgutil
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError

ENTRY_POINT_GROUP = "cadcon.plugins"


def import_tree(name: str) -> None:
    """Import a module or, if it is a package, every module in it."""
    package = import_module(name)
    for module in pkgutil.iter_modules(getattr(package, "__path__", ())):
        if not module.name.startswith("__") and module.name not in ("tests", "setup", "conftest"):
            import_tree(f"{name}.{module.name}")


def include_package(name: str) -> None:
    """Import a plugin that is installed or lies in the working directory."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        import_tree(name)
    except Exception as error:
        raise CadconError(
            f"--include-package {name} failed with {type(error).__name__}: {error}. "
            "Give the import name of a working module that is installed or in the working directory."
        ) from error


@cache
def load_installed_plugins() -> tuple[str, ...]:
    """Load every entry point. A broken plugin stops nothing; its error is shown and returned."""
    failures = []
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry_point.load()
        except (Exception, SystemExit) as error:
            failures.append(f'The plugin "{entry_point.name}" failed to import: {type(error).__name__}: {error}')
            messages.warn(failures[-1])
    return tuple(failures)
