"""Finding a config, evaluating its Jsonnet and applying overrides."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.config.numbers import plain_number
from cadcon_plugin.console.errors import CadconError, did_you_mean, shorten

MAX_SECONDS = 10
MAX_BYTES = 2 * 1024**3

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Overrides = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None

_ASSIGNMENT = re.compile(r"\s*([\w.-]+)\s*=(.*)", re.DOTALL)


def shipped_dir() -> Path:
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "training_configs"
    return in_wheel if in_wheel.is_dir() else package.parent / "training_configs"


def shipped_configs() -> dict[str, Path]:
    root = shipped_dir()
    return {path.relative_to(root).with_suffix("").as_posix(): path for path in sorted(root.rglob("*.jsonnet"))}


def find_config(name: str | os.PathLike[str]) -> Path:
    if Path(name).is_file():
        return Path(name)
    shipped = shipped_configs()
    if str(name) in shipped:
        return shipped[str(name)]
    hint = did_you_mean(str(name), shipped) or " `cadcon list configs` names the shipped ones."
    raise CadconError(f"{name} is neither a file nor the name of a shipped config.{hint}")


def load_config(source: ConfigSource, overrides: Overrides = None) -> dict[str, Any]:
    """The plain values of a config file, a shipped config or a mapping, with the overrides applied in order."""
    if isinstance(source, Mapping):
        config = _merge({}, source)
    else:
        path = find_config(source)
        content = path.read_bytes()
        try:
            code = content.decode(json.detect_encoding(content))
        except UnicodeDecodeError as error:
            raise CadconError(f"{path} is not text ({error}). Save the config as UTF-8.") from error
        config = evaluate_jsonnet(code, str(path))
        if not isinstance(config, dict):
            raise CadconError(f"{path} must give an object in braces, not {shorten(json.dumps(config))}.")
    for override in [overrides] if isinstance(overrides, str | Mapping) else overrides or ():
        _apply(config, override)
    return dict(config)


def evaluate_jsonnet(code: str, name: str) -> Any:
    request = {"name": name, "code": code, "library": str(shipped_dir()), "max_bytes": MAX_BYTES}
    script = Path(__file__).with_name("evaluate_jsonnet.py")
    try:
        # -P keeps the script's folder off the import path, where our types.py would hide the standard one.
        result = subprocess.run(
            [sys.executable, "-P", script], input=json.dumps(request).encode(), capture_output=True, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise CadconError(
            f"{name} took over {MAX_SECONDS} seconds to evaluate, which is the limit. Look for an endless recursion."
        ) from None
    if result.returncode == 0:
        return json.loads(result.stdout)
    problem = result.stderr.decode(errors="replace").strip()
    if result.returncode < 0:
        problem = f"Jsonnet crashed or passed its limit of {MAX_BYTES >> 30} GiB of memory. Look for a huge value."
    elif variable := re.search(r"undefined external variable: (\S+)", problem):
        problem = f"it reads the environment variable {variable[1]}, which is not set. Set it and run again."
    raise CadconError(f"{name}: {problem}")


def _apply(config: dict[str, Any], override: str | Mapping[str, Any]) -> None:
    if isinstance(override, Mapping):
        for key, value in override.items():
            if "." in key:
                _assign(config, key, _merge(None, value))
            else:
                config.update(_merge(config, {key: value}))
    elif assignment := _ASSIGNMENT.fullmatch(override):
        _assign(config, assignment[1], _parse_value(assignment[2]))
    elif override.lstrip().startswith("{"):
        _apply(config, evaluate_jsonnet(override, "--overrides"))
    else:
        raise CadconError(
            f'--overrides "{shorten(override)}" is neither dotted.key=value nor a Jsonnet object such as '
            "'{trainer: {epochs: 1}}'. The output folder is set with -s."
        )


def _merge(old: Any, new: Any) -> Any:
    """Objects merge key by key and anything else is replaced. The result shares no container with `new`."""
    if isinstance(new, Mapping):
        merged = dict(old) if isinstance(old, Mapping) else {}
        for key, value in new.items():
            # Readers have a default type, which would silently take the place of a bare name.
            if str(key).endswith("dataset_reader") and isinstance(merged.get(key), str) and isinstance(value, Mapping):
                merged[key] = {"type": merged[key]}
        return merged | {key: _merge(merged.get(key), value) for key, value in new.items()}
    return [_merge(None, item) for item in new] if isinstance(new, list | tuple) else plain_number(new)


def _parse_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return evaluate_jsonnet(text, "--overrides") if text.lstrip().startswith(("{", "[", "'")) else text


def _assign(config: dict[str, Any], dotted: str, value: Any) -> None:
    parts = dotted.split(".")
    holder: Any = config
    for depth, part in enumerate(parts):
        key: str | int = part
        place = f"--overrides {dotted}: {'.'.join(parts[:depth])}"
        if isinstance(holder, list):
            if not part.isdecimal() or int(part) >= len(holder):
                raise CadconError(f'{place} is a list of {len(holder)}, counted from 0, so it has no item "{part}".')
            key = int(part)
        elif not isinstance(holder, dict):
            raise CadconError(f"{place} is {shorten(repr(holder))}, which has no keys. Set it as a whole.")
        elif holder.get(part) is None:
            holder[part] = {}
        if depth == len(parts) - 1:
            holder[key] = value
        holder = holder[key]
