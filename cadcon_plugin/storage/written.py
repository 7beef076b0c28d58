"""Which files outside a run folder we wrote, so that only those are replaced without being asked."""

import hashlib
from contextlib import suppress
from pathlib import Path

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import cache_dir, digest, write_text

# Writing so much takes longer than a tick of any disk's clock, so a change shows in the time.
_WORTH_REMEMBERING = 32 << 20
_hashes_of_weights: dict[tuple[int, ...], str] = {}


def file_hash(path: Path) -> str:
    """A process reads a file of weights once, however often it checks it."""
    if path.suffix != ".safetensors" or (status := path.stat()).st_size < _WORTH_REMEMBERING:
        return _read_hash(path)
    state = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if state not in _hashes_of_weights:
        _hashes_of_weights[state] = _read_hash(path)
    return _hashes_of_weights[state]


def _read_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remember_written(path: Path) -> None:
    """A cache that cannot be written costs only a --force later."""
    with suppress(CadconError):
        write_text(_record_of(path), file_hash(path))


def check_replaceable(path: Path, force: bool) -> None:
    """Raise unless `path` is free, empty, or as we last wrote it."""
    if force or not path.is_file() or not path.stat().st_size:
        return
    record = _record_of(path)
    if not record.exists():
        raise CadconError(f"{path} exists already. Write to another file, or pass --force to replace it.")
    if record.read_text() != file_hash(path):
        raise CadconError(
            f"{path} has been changed since cadcon wrote it. Write to another file, or pass --force to replace it."
        )


def _record_of(path: Path) -> Path:
    return cache_dir() / "written" / digest(str(path.resolve()))
