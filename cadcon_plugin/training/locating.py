"""Finding a finished run's data again, wherever the command is started and after folders have moved."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.storage.run_files import read_record

_PATHS = ("train_data_path", "validation_data_path", "target_data_path", "path", "label_file", "backbone", "runs")


def possible_configs(run: Path, config: Mapping[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Folders to read from, each with the config whose paths hold there. The likeliest comes first.

    Only the data's hashes tell which is right.
    """
    recorded = Path(read_record(run)["working_dir"])
    starts = [start.resolve() for start in (recorded, Path(), *run.resolve().parents, run) if start.is_dir()]
    starts = list(dict.fromkeys(starts))
    yield starts[0], dict(config)
    seen = []
    for start in starts:
        if (moved := _moved(config, [start, *starts])) not in seen:
            seen.append(moved)
            yield start, moved


def find_again(name: str, starts: Sequence[Path]) -> Path | None:
    """The path, or else the longest end of it, under the first of the `starts` that has it."""
    path = Path(name).expanduser()
    # What has a colon further on is an address, or names a split.
    ends = [path] if ":" in name[2:] else [Path(*path.parts[cut:]) for cut in range(len(path.parts))]
    return next((start / end for start in starts for end in ends if (start / end).exists()), None)


def _moved(value: Any, starts: Sequence[Path], key: str = "") -> Any:
    if isinstance(value, Mapping):
        return {name: _moved(each, starts, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_moved(each, starts, key) for each in value]
    return str(find_again(value, starts) or value) if isinstance(value, str) and key in _PATHS else value
