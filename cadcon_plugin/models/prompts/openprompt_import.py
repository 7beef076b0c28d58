"""Importing OpenPrompt 1.0.1, whose own `import openprompt` fails on transformers 4.40 and later."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace

from cadcon_plugin.console.errors import CadconError

INSTALL = "pip install --no-deps openprompt==1.0.1 && pip install yacs"

# These packages' __init__ import trainers and data loaders that no longer work, so they are not run.
_PACKAGES = ("openprompt", "openprompt.data_utils", "openprompt.prompts")
# What each module defines, and the package that later modules import it from.
_EXPORTS = (
    ("data_utils.utils", "openprompt.data_utils", ("InputExample", "InputFeatures")),
    ("prompt_base", "openprompt", ("Template", "Verbalizer")),
    ("prompts.manual_template", "openprompt.prompts", ("ManualTemplate",)),
    ("prompts.manual_verbalizer", "openprompt.prompts", ("ManualVerbalizer",)),
    ("prompts.mixed_template", "openprompt.prompts", ("MixedTemplate",)),
    ("prompts.soft_template", "openprompt.prompts", ("SoftTemplate",)),
)


@cache
def import_openprompt() -> SimpleNamespace:
    """OpenPrompt's template and verbalizer classes, by their names."""
    classes = {}
    try:
        for package in _PACKAGES:
            _import_bare(package)
        for module, package, names in _EXPORTS:
            for name in names:
                classes[name] = getattr(import_module(f"openprompt.{module}"), name)
                setattr(sys.modules[package], name, classes[name])
    except ImportError as error:
        raise CadconError(
            f'The "openprompt" templates and verbalizers need OpenPrompt ({error}). Run: {INSTALL}'
        ) from error
    return SimpleNamespace(**classes)


def _import_bare(package: str) -> None:
    """Make a package's modules importable without running its __init__."""
    if sys.modules.get(package):
        return
    spec = find_spec(package)
    if spec is None:
        raise ImportError(f"No module named '{package}'")
    sys.modules[package] = module_from_spec(spec)
    parent, _, name = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], name, sys.modules[package])
