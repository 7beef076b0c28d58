"""Checking, before any work, that an output can be written and that nothing is lost by it."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.run_files import files_read_by, is_run, own_files
from cadcon_plugin.storage.written import check_replaceable, remember_written
from cadcon_plugin.tables.lines import label_file_beside

STDOUT = "-"


def check_output(output: str | os.PathLike[str] | None, inputs: Iterable[object] = ()) -> None:
    """Raise if the file `output`, or `STDOUT`, cannot be written or would replace something that is read.

    An input is a file, `-` for stdin, a folder of data, or a run, which stands for all that its config names. Any
    other input, such as None, a frame or a model's name, is passed over. No run's own file may be an output.
    """
    if output is None:
        return
    if output == STDOUT:
        name, target = "The file that stdout goes to", _status(STDOUT, sys.stdout)
    else:
        name, target = str(output), _status(output)
        _check_writable(Path(output))
    if target is None or not stat.S_ISREG(target.st_mode):
        return
    for path, reader in _everything_read(inputs, [] if output == STDOUT else Path(output).resolve().parents):
        status = _status(path, sys.stdin)
        holds_it = output != STDOUT and os.path.isdir(path) and Path(output).resolve().is_relative_to(path.resolve())
        if holds_it or (status and os.path.samestat(status, target)):
            raise CadconError(f"{name} is {reader}, and would be lost. Write to another file.")


@contextmanager
def replacing(output: Path | None, force: bool) -> Iterator[None]:
    """Around the work that writes `output`. Without `force`, it may replace only what we wrote there, unchanged."""
    if output is not None:
        check_replaceable(output, force)
    yield
    if output is not None:
        remember_written(output)


def _check_writable(output: Path) -> None:
    if os.path.isdir(output):
        raise CadconError(f"{output} is a folder. Give the name of a file to write.")
    if os.path.exists(output) and not output.is_file():
        raise CadconError(f"{output} is a device or a pipe. Give the name of a file to write.")
    parent = next(folder for folder in output.absolute().parents if os.path.exists(folder))
    if not parent.is_dir():
        raise CadconError(f"{output} cannot be written, because {parent} is a file. Give another path.")
    if not os.access(parent, os.W_OK):
        raise CadconError(f"{output} cannot be written, because {parent} is read-only. Give another path.")


def _everything_read(inputs: Iterable[object], enclosing: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    paths = [Path(os.path.expanduser(each)) for each in inputs if isinstance(each, str | os.PathLike) and each]
    runs = [folder for folder in (*paths, *enclosing) if os.path.isdir(folder) and is_run(folder)]
    yield from ((path, "one of this command's inputs") for path in _with_labels(paths) if path not in runs)
    for run in runs:
        yield from ((path, f"a part of the run {run}") for path in own_files(run))
        yield from ((path, f"an input of the run {run}") for path in _with_labels(files_read_by(run)))


def _with_labels(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield path
        if labels := label_file_beside(str(path)):
            yield Path(labels)


def _status(path: str | os.PathLike[str], stream: object = None) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):
        return os.fstat(stream.fileno()) if str(path) == "-" else os.stat(path)  # type: ignore[attr-defined]
    return None
