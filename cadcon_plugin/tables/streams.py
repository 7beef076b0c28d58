"""From a path to bytes, through any compression, and from bytes to lines."""

import gzip
import io
import json
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import chardet
import fsspec

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, did_you_mean, how_to_set, listing, one_line
from cadcon_plugin.tables.limits import (
    MAX_LINE_CHARACTERS,
    MAX_WHOLE_BYTES,
    cell_too_long,
    check_expansion,
    check_whole_size,
)

STDIN = "-"
_BROKEN = re.compile("[\udc80-\udcff]+")
_SAMPLE_BYTES = 100_000
_BROKEN_FIRST = re.compile("[\x00-\x7f]*+[\udc80-\udcff]")
_CLEAR_LEAD = 2


@contextmanager
def open_bytes(path: str, member: str | None = None) -> Iterator[tuple[io.BufferedReader, str]]:
    """The content of stdin, of a file, of a .gz or of the one file in a .zip, and its extension in lower case."""
    with ExitStack() as stack:
        try:
            yield (io.BufferedReader(_Borrowed()), "") if path == STDIN else _open_file(path, member, stack)
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise _damaged(path, error) from error


def zip_members(path: str) -> list[str]:
    """The files in a .zip, less the hidden ones. No other path has any."""
    file = os.path.expanduser(path)
    if not (file.lower().endswith(".zip") and zipfile.is_zipfile(file)):
        return []
    try:
        with zipfile.ZipFile(file) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
    except zipfile.BadZipFile as error:
        raise _damaged(path, error) from error
    check_expansion(path, os.path.getsize(file), (each.file_size for each in members))
    return [each.filename for each in members if not Path(each.filename).name.startswith(".")]


def _damaged(path: str, error: Exception) -> CadconError:
    return CadconError(f"{path} is damaged or cut short ({error}). Fetch or save it again.")


def _open_file(path: str, member: str | None, stack: ExitStack) -> tuple[io.BufferedReader, str]:
    file = Path(os.path.expanduser(path))
    if file.is_dir():
        raise CadconError(f'{path} is a folder. For a folder of texts for each label, use the reader "folders".')
    if not file.exists():
        hint = did_you_mean(file.name, (other.name for other in file.parent.glob("*")))
        raise CadconError(f"{path} does not exist.{hint or f' A relative path starts at {Path.cwd()}.'}")
    files, name = fsspec.filesystem("file"), str(file)
    if file.suffix.lower() == ".zip":
        files = fsspec.filesystem("zip", fo=stack.enter_context(file.open("rb")), skip_instance_cache=True)
        stack.callback(files.close)
        members = [member] if member else zip_members(path)
        if len(members) != 1:
            raise CadconError(f"{path} must hold one file, but holds {listing(members) or 'none'}. Unpack it first.")
        name = members[0]
    try:
        stream = files.open(name, compression="gzip" if name.lower().endswith(".gz") else None)
    except RuntimeError as error:
        raise CadconError(f"{path} cannot be opened ({error}). Unpack it first.") from error
    stack.enter_context(stream)
    if name.lower().endswith(".gz") and file.is_file():
        # A .gz does not state its true size, and unpacking is far quicker than parsing.
        check_expansion(path, file.stat().st_size, map(len, iter(lambda: stream.read(1 << 20), b"")))
        stream.seek(0)
    return io.BufferedReader(stream), Path(name.lower().removesuffix(".gz")).suffix


class _Borrowed(io.RawIOBase):
    """Reads whatever stdin has ready, and leaves it open."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return cast(io.BufferedReader, sys.stdin.buffer).readinto1(buffer)


def detect_encoding(name: str, stream: io.BufferedReader) -> str:
    """A file that starts as UTF-8 is held to it, so that broken bytes further on are refused and not guessed at."""
    encoding: str = json.detect_encoding(stream.peek(4)[:4])
    if encoding != "utf-8" or not stream.seekable():
        return encoding
    # Among many ASCII lines, chardet would overlook a few in another script.
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (chunk := stream.read(1 << 20) + stream.readline(1 << 12)):
        if not chunk.isascii():
            sample += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
            if not _BROKEN_FIRST.match(sample.decode(errors="surrogateescape")):
                break
    stream.seek(0)
    text = sample.decode(errors="surrogateescape")
    whole = len(_BROKEN.sub("", text)) - len(text.encode("ascii", "ignore"))
    if _BROKEN_FIRST.match(text) and 2 * whole < len(sample) - len(sample.decode(errors="ignore").encode()):
        encoding = _legacy_encoding(name, sample)
        messages.note(f"{name} is not UTF-8, so it is read as {encoding}. For another, use {how_to_set('encoding')}.")
    return encoding


def _legacy_encoding(name: str, sample: bytes) -> str:
    """chardet's guess, if it is the commonest encoding or well ahead of any that would give other characters."""
    readings: dict[str, tuple[str, float]] = {}
    options: Any = {"encoding_era": chardet.EncodingEra.MODERN_WEB, "prefer_superset": True, "ignore_threshold": True}
    for guess in chardet.detect_all(sample, max_bytes=len(sample), **options):
        if encoding := guess["encoding"]:
            readings.setdefault(sample.decode(encoding, "replace"), (encoding, guess["confidence"]))
    ranked = [(text, *rest) for text, rest in readings.items()][:3]
    if ranked and ranked[0][0] == sample.decode("cp1252", "replace"):
        return "cp1252"
    if ranked and all(ranked[0][2] > _CLEAR_LEAD * confidence for *_, confidence in ranked[1:]):
        return ranked[0][1]
    shown = "".join(f' In {encoding} it has "{_first_odd_words(text)}".' for text, encoding, _ in ranked)
    raise CadconError(
        f"{name} is not UTF-8, and which encoding it has is not clear.{shown} Save the file as UTF-8, or name its "
        f"encoding with {how_to_set('encoding')}."
    )


def _first_odd_words(text: str) -> str:
    start = next((index for index, character in enumerate(text) if not character.isascii()), 0)
    return one_line(text[max(0, start - 10) : start + 30]).strip()


def decode_lines(
    name: str, stream: io.BufferedReader, encoding: str | None, errors: str = "strict", whole: bool = False
) -> Iterator[str]:
    """The lines of a stream, each with its own line end. A file that is to be read `whole` may be one long line."""
    encoding = encoding or detect_encoding(name, stream)
    # Bad bytes are let through as escapes and looked for line by line, so that the error can name the line.
    text = io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape", newline="")
    number, replaced = 0, []
    try:
        while line := text.readline(MAX_WHOLE_BYTES + 1 if whole else MAX_LINE_CHARACTERS):
            number += 1
            check_whole_size(name, len(line))
            if not whole and len(line) == MAX_LINE_CHARACTERS:
                raise cell_too_long(f"{name}, line {number}")
            if not line.isascii() and _BROKEN.search(line):
                if errors != "replace":
                    raise _undecodable(f"{name}, line {number}", encoding)
                line = _BROKEN.sub("\ufffd", line)
                replaced.append(number)
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise _undecodable(f"{name}, line {max(number, 1)}", encoding, replaceable=False) from None
    if replaced:
        messages.warn(
            f"{name}: bytes that are not {encoding} are read as U+FFFD in {counted(len(replaced), 'line')}: "
            f"line {listing(replaced)}."
        )


def _undecodable(place: str, encoding: str, replaceable: bool = True) -> CadconError:
    replace = f" To read on, with U+FFFD for each broken character, use {how_to_set('encoding_errors', 'replace')}."
    return CadconError(
        f"{place}: the bytes are not {encoding} text. Save the file as UTF-8, or name its encoding with "
        f"{how_to_set('encoding')}.{replace * replaceable}"
    )
