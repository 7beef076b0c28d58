"""The files in which a finished run keeps its slices and behaviour tests, for reports."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import read_versioned

FORMAT_VERSION = 1
SLICES = "slices.json"
BEHAVIOUR = "behaviour.json"


def kept_record(sets: Mapping[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "sets": sets}


def read_kept(run: Path, name: str) -> dict[str, dict[str, Any]]:
    """By the name of the data, and then by column or by suite."""
    path, fix = run / name, "Delete it, and measure again with --save."
    sets = read_versioned(path, FORMAT_VERSION, fix).get("sets") if path.exists() else {}
    if not isinstance(sets, dict) or not all(isinstance(each, dict) for each in sets.values()):
        raise CadconError(f"{path} is damaged. {fix}")
    return sets
