"""The files by which a folder is known to be a run, those that it reads, and whether its own are whole."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import read_json, read_versioned
from cadcon_plugin.storage.publishing import finish_publishing
from cadcon_plugin.storage.upgrades.run import upgraded, upgraded_config

FORMAT_VERSION = 1
RECORD = "run.json"
CONFIG = "config.json"
METRICS = "metrics.json"
TRAINED_TEXTS = "trained_on.txt"
HELD_OUT = "held_out.json"
REFERENCE = "reference.json"
DECISION = "decision.json"
ADJUSTMENT = f"model/{DECISION}"
TAG_THRESHOLDS = "tag_thresholds"
"""The key of model/config.json that marks a model of tags, and says from which probability each is given."""
CARD = "model/README.md"
FIXED_FILES = (METRICS, "log.jsonl", "augmenters.json", TRAINED_TEXTS, CONFIG)
"""What every run writes besides its record, which lists the rest."""
_valid_json: set[bytes] = set()


def is_run(folder: Path) -> bool:
    finish_publishing(folder)
    return (folder / RECORD).is_file()


def run_of(path: Path) -> Path | None:
    """The run that `path` is, or whose model/ it is."""
    if is_run(path):
        return path
    whole = path.resolve()
    return whole.parent if whole.name == "model" and is_run(whole.parent) else None


def is_finished(folder: Path) -> bool:
    """The metrics are written last."""
    return (folder / METRICS).exists()


def read_record(folder: Path) -> dict[str, Any]:
    if not is_run(folder):
        raise CadconError(f"{folder} is not a run folder: it has no {RECORD}. Give the folder that training wrote.")
    return upgraded(RECORD, read_versioned(folder / RECORD, FORMAT_VERSION, "Use another folder."))


def read_config(run: Path) -> Any:
    """The run's config, as today's code builds it."""
    return upgraded_config(read_json(run / CONFIG))


def require_finished(folder: Path) -> None:
    read_record(folder)
    if not is_finished(folder):
        raise CadconError(f"The run in {folder} has not finished. Train it again with --recover.")


def require_whole_model(run: Path, is_export: bool) -> None:
    if not has_model(run):
        raise CadconError(f"{run} has no model. Restore it, or train again with --recover.")
    if damage := find_damage(run):
        retrain = f"train the run again: {shlex.join(['cadcon-train', str(run / CONFIG), '-s', str(run), '--recover'])}"
        raise CadconError(f"{damage}. Restore it, or {'export the run again.' if is_export else retrain}")


def own_files(folder: Path) -> list[Path]:
    listed = _object_in(folder / RECORD).get("files", ())
    paths = (folder / name for name in (*FIXED_FILES, *listed, RECORD))
    return [path for path in paths if path.parent.resolve().is_relative_to(folder.resolve())]


def files_read_by(run: Path) -> Iterator[Path]:
    """A project may have moved, so each folder above the run is tried."""
    started_in = Path(_object_in(run / RECORD).get("working_dir", ""))
    return paths_named_in(_object_in(run / CONFIG), dict.fromkeys([started_in, Path(), *run.resolve().parents]))


def paths_named_in(config: Any, starts: Iterable[Path] = (Path(),), key: str = "") -> Iterator[Path]:
    """The files that any setting names, and the folders of data and models."""
    if isinstance(config, dict | list):
        for name, value in config.items() if isinstance(config, dict) else ((key, item) for item in config):
            yield from paths_named_in(value, starts, name)
    elif isinstance(config, str) and config:
        may_be_folder = key.endswith(("path", "backbone", "model", "classifier"))
        # A saved Hugging Face data set is named as FOLDER:SPLIT, perhaps with a slice.
        for name in {config, re.sub(r"(?<=.):\w+(\[.*\])?$", "", config)}:
            paths = (start / os.path.expanduser(name) for start in starts)
            yield from (path for path in paths if os.path.isfile(path) or (may_be_folder and os.path.isdir(path)))


def model_files(folder: Path) -> list[Path]:
    """Those that training saved, and that predictions need."""
    others = (folder / CARD, folder / ADJUSTMENT)
    return [path for path in own_files(folder) if path.is_relative_to(folder / "model") and path not in others]


def has_model(folder: Path) -> bool:
    """A sweep may have removed it as a whole."""
    return any(path.exists() for path in model_files(folder))


def find_damage(folder: Path) -> str | None:
    """What is wrong with a finished run's metrics or, if it has one, its model."""
    paths = [folder / METRICS, *(model_files(folder) if has_model(folder) else ())]
    return next(filter(None, map(file_damage, paths)), None)


def file_damage(path: Path) -> str | None:
    try:
        if path.suffix == ".safetensors":
            with safe_open(path, "numpy"):
                pass
        elif path.suffix == ".json":
            _check_json(path.read_bytes())
        else:
            path.stat()
    except FileNotFoundError:
        return f"{path} is missing"
    except (ValueError, SafetensorError) as error:
        return f"{path} is damaged ({error})"
    return None


def _check_json(content: bytes) -> None:
    """A multilingual tokenizer takes a third of a second to parse, and a command checks it many times."""
    if (key := sha256(content).digest()) not in _valid_json:
        json.loads(content)
        _valid_json.add(key)


def _object_in(path: Path) -> dict[str, Any]:
    with suppress(CadconError):
        if isinstance(content := read_json(path), dict):
            return content
    return {}
