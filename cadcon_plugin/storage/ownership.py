"""Which files of a run folder may be replaced: those that the run wrote, as long as nobody has changed them.

A file is claimed before it is written and sealed with its hash after. One with no hash, as after a crash or in a
folder of an earlier release, counts as unchanged.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.storage.files import write_json
from cadcon_plugin.storage.run_files import (
    FIXED_FILES,
    HELD_OUT,
    METRICS,
    RECORD,
    REFERENCE,
    file_damage,
    own_files,
    read_record,
)
from cadcon_plugin.storage.written import file_hash

FOLDERS = ("model", "predictions", "tensorboard", "data")
_SAVED_RESULTS = ("slices.json", "behaviour.json", HELD_OUT, REFERENCE)


def run_files(folder: Path) -> list[str]:
    """A record also lists files that are not training's to remove, such as harden's verdicts and report."""
    names = (path.relative_to(folder).as_posix() for path in own_files(folder))
    return [name for name in names if name in (*FIXED_FILES, *_SAVED_RESULTS) or name.partition("/")[0] in FOLDERS]


def users_files(folder: Path, names: Iterable[str]) -> list[str]:
    """Those that the user wrote or changed. A model's file that no longer opens is damaged, and nobody's work."""
    hashes, own = read_record(folder)["sha256"], own_files(folder)

    def is_users(name: str) -> bool:
        if (path := folder / name) not in own:
            return True
        if name not in hashes or hashes[name] == file_hash(path):
            return False
        return not ((name == METRICS or name.startswith("model/")) and file_damage(path))

    return [name for name in names if (folder / name).exists() and is_users(name)]


def require_ours(folder: Path, names: Iterable[str]) -> None:
    if theirs := users_files(folder, names):
        raise CadconError(
            f"{folder} holds {listing(theirs)}, which cadcon did not write or which has been changed since, and this "
            "would be lost. Move that away or delete it, and run the command again."
        )


def claim(folder: Path, *names: str) -> None:
    """Before writing files. It raises if one is the user's."""
    require_ours(folder, names)
    adopt(folder, *names)


def adopt(folder: Path, *names: str) -> None:
    """For files that a library has just made for the run, under names of its own."""
    _update(folder, add=names, forget=names)


def seal(folder: Path, *names: str) -> None:
    """After writing files."""
    _update(folder, add=names, hashes={name: file_hash(folder / name) for name in names})


def remove(folder: Path, *names: str) -> None:
    """Delete those that are ours, and leave the others to the user."""
    theirs = users_files(folder, names)
    for name in names:
        if name not in theirs:
            (folder / name).unlink(missing_ok=True)
    _update(folder, forget=names)


def keep_json(folder: Path, name: str, content: Any) -> None:
    claim(folder, name)
    write_json(folder / name, content)
    seal(folder, name)


def _update(folder: Path, add: Iterable[str] = (), forget: Iterable[str] = (), hashes: dict[str, str] = {}) -> None:
    record, forget = read_record(folder), set(forget)
    files = set(record["files"]).difference(forget).union(add).difference(FIXED_FILES)
    kept = {name: each for name, each in record["sha256"].items() if name not in forget}
    write_json(folder / RECORD, record | {"files": sorted(files), "sha256": dict(sorted((kept | hashes).items()))})
