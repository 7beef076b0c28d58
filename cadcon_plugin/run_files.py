"""The files by which a folder is known to be a run."""

from pathlib import Path
from typing import Any

from cadcon_plugin.errors import CadconError
from cadcon_plugin.storage import read_versioned

FORMAT_VERSION = 1
RECORD = "run.json"
CONFIG = "config.json"
METRICS = "metrics.json"


def is_run(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def is_finished(folder: Path) -> bool:
    """The metrics are written last."""
    return (folder / METRICS).exists()


def read_record(folder: Path) -> dict[str, Any]:
    if not is_run(folder):
        raise CadconError(f"{folder} is not a run folder: it has no {RECORD}. Give the folder that training wrote.")
    return read_versioned(folder / RECORD, FORMAT_VERSION, "Use another folder.")


def require_finished(folder: Path) -> None:
    read_record(folder)
    if not is_finished(folder):
        raise CadconError(f"The run in {folder} has not finished. Train it again with --recover.")
