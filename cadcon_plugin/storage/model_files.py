"""Knowing a local model again by what its files hold, for a cache's key."""

from pathlib import Path

from cadcon_plugin.storage.files import cached_json
from cadcon_plugin.storage.written import file_hash


def model_files(name: str) -> list[tuple[str, str]]:
    """The hash of each file of the folder `name`. A name on the Hub gives none.

    Dates would not do: `cp -p`, `rsync -a` and archives put other weights under the same ones.
    """
    folder = Path(name)
    files = sorted([*folder.glob("*"), *folder.glob("*/*.json")])
    return [(file.relative_to(folder).as_posix(), _hash(file)) for file in files if file.is_file()]


def _hash(file: Path) -> str:
    """Weights are read once. No copy can keep both the inode and the time of its last change."""
    status = file.stat()
    state = [str(file.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return cached_json("hashes", state, lambda: file_hash(file))
