"""Writing files so that a crash leaves the old version or the new one, and the user's cache folder."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import SafetensorError

from cadcon_plugin.console.errors import CadconError

T = TypeVar("T")


def sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path to write, which replaces `path` if the block ends well."""
    temporary = path.parent / f".partial-{os.getpid()}-{path.name[-50:]}"
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            sync(temporary)
            temporary.replace(path)
        finally:
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def writing(path: Path, fix: str = "") -> Iterator[None]:
    """Tell of a failure by the path that the user knows. The system names a temporary file, or none."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, SafetensorError) as error:
        if isinstance(error, FileNotFoundError) and error.filename and ".partial-" not in str(error.filename):
            raise
        cause = getattr(error, "strerror", None) or error
        raise CadconError(
            f"{path} could not be written: {cause}. {fix or 'Check the path, and the free space on its disk.'}"
        ) from error


def write_text(path: Path, text: str, errors: str = "strict") -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors=errors)


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def json_line(value: Any) -> str:
    # ASCII keeps a record on one line for readers that also split at U+0085 and U+2028, as str.splitlines does.
    return json.dumps(value) + "\n"


def write_json_lines(path: Path, values: Iterable[Any]) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(map(json_line, values))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise CadconError(f"{path} is missing or damaged ({error}). Restore it, or make it again.") from error


def read_versioned(path: Path, newest: int, fix: str) -> dict[str, Any]:
    """A JSON object whose `format_version` is at most `newest`. `fix` says what to do about any other file."""
    record = read_json(path)
    if not isinstance(record, dict) or not isinstance(version := record.get("format_version"), int):
        raise CadconError(f"{path} is damaged or was not written by cadcon: it has no format_version. {fix}")
    if version > newest:
        raise CadconError(f"{path} has format {version}, and this cadcon reads up to {newest}. Upgrade cadcon.")
    return record


def digest(*values: Any) -> str:
    """A SHA-256 of JSON values that is the same in every process."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def seed_from(*values: Any) -> int:
    return int(digest(*values)[:15], 16)


def cache_dir() -> Path:
    """Releases before platformdirs kept it in ~/.cache on every system, and paid-for replies must stay in reach."""
    earlier = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cadcon"
    return earlier if earlier.is_dir() else user_cache_path("cadcon", appauthor=False)


@contextmanager
def cache_entry(kind: str, name: str) -> Iterator[Path]:
    """The path of an entry in the cache, locked so that runs side by side make it once."""
    folder = cache_dir() / kind
    lock = FileLock(folder / f"{name}.lock")
    with writing_cache():
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield folder / name
    finally:
        lock.release()


@contextmanager
def writing_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CadconError(
            f"cadcon's cache, {cache_dir()}, cannot be written: {error.strerror or error}. Set XDG_CACHE_HOME to a "
            "folder that you can write in."
        ) from error


def cached_json(kind: str, key: Any, compute: Callable[[], T]) -> T:
    """The JSON result of `compute`, made once for each `key`."""
    with cache_entry(kind, f"{digest(key)}.json") as path:
        if not path.exists():
            write_json(path, compute())
        result: T = read_json(path)
        return result
