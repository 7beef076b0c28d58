"""Data sets of Hugging Face `datasets`, on the Hub or saved in a folder."""

import re
from importlib import import_module
from pathlib import Path

from cadcon_plugin.console.errors import CadconError, import_extra, listing, not_one_of
from cadcon_plugin.tables.memory import Named, table_in_memory
from cadcon_plugin.tables.table import Table

_SPLIT = re.compile(r"(.{2,}?):(\w+(?:\[[^\]]*\]\S*)?(?: ?\+ ?\w+(?:\[[^\]]*\])?)*)")
_HUB_NAME = re.compile(r"[\w-]+(?:/[\w.-]+)?")


def is_dataset(path: str) -> bool:
    """Whether the path is a folder from `save_to_disk`, or is NAME:SPLIT and no file."""
    place, match = Path(path), _SPLIT.fullmatch(path)
    if _is_saved(place):
        return True
    return not place.exists() and match is not None and bool(Path(match[1]).is_dir() or _HUB_NAME.fullmatch(match[1]))


def _is_saved(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file() or all(
        (folder / name).is_file() for name in ("state.json", "dataset_info.json")
    )


def read_dataset(path: str, subset: str | None = None, revision: str | None = None) -> Table:
    datasets = import_extra("datasets", "datasets")
    match = None if Path(path).exists() else _SPLIT.fullmatch(path)
    name, split = (match[1], match[2]) if match else (path, None)
    try:
        if not _is_saved(Path(name)):
            if split is None:
                raise CadconError(f'"{path}" names no split. Write NAME:SPLIT, such as "{path}:train".')
            return table_in_memory(Named(datasets.load_dataset(name, subset, split=split, revision=revision), path))
        saved = datasets.load_from_disk(name)
        if split is None and isinstance(saved, dict):
            raise CadconError(f'"{path}" names no split of {listing(saved)}. Write "{path}:{next(iter(saved))}".')
        if split is not None:
            splits = saved if isinstance(saved, dict) else {str(saved.split or "train"): saved}
            if unknown := [each for each in re.findall(r"(?:^|\+) ?(\w+)", split) if each not in splits]:
                raise CadconError(f"{name}: the split {not_one_of(unknown[0], splits)}")
            instruction = import_module("datasets.arrow_reader").ReadInstruction.from_spec(split)
            parts = instruction.to_absolute({key: len(part) for key, part in splits.items()})
            slices = [splits[part.splitname].select(range(part.from_, part.to)) for part in parts]
            saved = datasets.concatenate_datasets(slices)
    except (OSError, ValueError) as error:
        raise CadconError(f"{path} could not be loaded: {error} Check its name, subset and split.") from error
    return table_in_memory(Named(saved, path))
