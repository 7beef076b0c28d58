"""The versioned JSON file in which a model keeps what it needs besides its weights."""

from pathlib import Path
from typing import Any

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.storage.files import read_versioned, write_json

FORMAT_VERSION = 1
CLASSIFIER_RULES = "classifier.json"


def write_settings(path: Path, **values: Any) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **values})


def read_settings(path: Path, *keys: str) -> list[Any]:
    record = read_versioned(path, FORMAT_VERSION, "Restore it, or train again.")
    if missing := [key for key in keys if key not in record]:
        raise CadconError(f"{path} is damaged: it has no {listing(missing)}. Restore it, or train again.")
    return [record[key] for key in keys]
