"""Replacing several files of a folder at once. After a crash, the folder is the old one or the new one."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cadcon_plugin.storage.files import sync, write_json, writing

_STAGING, _READY, _REMOVED = ".staging", ".publishing", ".removed.json"


class Stage(NamedTuple):
    path: Path
    """Each file that is written here takes the place of the folder's own."""
    removed: list[str]
    """The names of the folder's files that are to go."""


@contextmanager
def publishing(folder: Path) -> Iterator[Stage]:
    """One rename decides. If the process dies after it, the next to open the folder finishes the work."""
    finish_publishing(folder)
    stage = Stage(folder / _STAGING, [])
    shutil.rmtree(stage.path, ignore_errors=True)
    try:
        with writing(folder):
            stage.path.mkdir()
            yield stage
            write_json(stage.path / _REMOVED, stage.removed)
            for path in filter(Path.is_file, stage.path.rglob("*")):
                sync(path)
            stage.path.rename(folder / _READY)
    finally:
        shutil.rmtree(stage.path, ignore_errors=True)
    finish_publishing(folder)


def finish_publishing(folder: Path) -> None:
    """Two processes may do this at once. A stranger's folder can reach no file outside itself."""
    if not (ready := folder / _READY).is_dir() or ready.is_symlink():
        return

    def is_inside(path: Path) -> bool:
        return path.parent.resolve().is_relative_to(folder.resolve())

    with writing(folder):
        with suppress(FileNotFoundError):
            for path in filter(is_inside, (folder / name for name in json.loads((ready / _REMOVED).read_bytes()))):
                path.unlink(missing_ok=True)
            (ready / _REMOVED).unlink()
        for path in sorted(filter(Path.is_file, ready.rglob("*"))):
            if is_inside(path) and is_inside(place := folder / path.relative_to(ready)):
                place.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    path.replace(place)
        shutil.rmtree(ready, ignore_errors=True)
