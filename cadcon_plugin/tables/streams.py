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

from cadcon_plugin import messages
from cadcon_plugin.errors import CadconError, did_you_mean, listing
from cadcon_plugin.tables.table import MAX_LINE_CHARACTERS, cell_too_long

STDIN = "-"
_BROKEN_FIRST = re.compile("[\x00-\x7f]*+[\udc80-\udcff]")
# On a few accents chardet picks among these at random, and would garble an English file's "£5" or "naïve".
_LIKE_WINDOWS_1252 = ["cp1250", "cp1254", "cp1257", "cp1258", "iso8859-2", "iso8859-9", "iso8859-13", "iso8859-15"]


@contextmanager
def open_bytes(path: str) -> Iterator[tuple[io.BufferedReader, str]]:
    """The content of stdin, of a file, of a .gz or of the one file in a .zip, and its extension in lower case."""
    with ExitStack() as stack:
        try:
            yield (io.BufferedReader(_Borrowed()), "") if path == STDIN else _open_file(path, stack)
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise CadconError(f"{path} is damaged or cut short ({error}). Fetch or save it again.") from error


def _open_file(path: str, stack: ExitStack) -> tuple[io.BufferedReader, str]:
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
        members = [member for member in files.find("") if not Path(member).name.startswith(".")]
        if len(members) != 1:
            raise CadconError(f"{path} must hold one file, but holds {listing(members) or 'none'}. Unpack it first.")
        name = members[0]
    try:
        stream = files.open(name, compression="gzip" if name.lower().endswith(".gz") else None)
    except RuntimeError as error:
        raise CadconError(f"{path} cannot be opened ({error}). Unpack it first.") from error
    return io.BufferedReader(stack.enter_context(stream)), Path(name.lower().removesuffix(".gz")).suffix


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
    while (chunk := stream.read(1 << 20)) and chunk.isascii():
        pass
    chunk += stream.read(1 << 12)
    stream.seek(0)
    if _BROKEN_FIRST.match(chunk.decode(errors="surrogateescape")):
        options: Any = {"encoding_era": chardet.EncodingEra.MODERN_WEB, "exclude_encodings": _LIKE_WINDOWS_1252}
        encoding = chardet.detect(chunk, max_bytes=len(chunk), prefer_superset=True, **options)["encoding"] or "cp1252"
        messages.note(f"{name} is not UTF-8, so it is read as {encoding}. For another, set `encoding`.")
    return encoding


def decode_lines(name: str, stream: io.BufferedReader, encoding: str | None, limit: bool = True) -> Iterator[str]:
    """The lines of a stream, each with its own line end."""
    encoding = encoding or detect_encoding(name, stream)
    # Bad bytes are let through as escapes and looked for line by line, so that the error can name the line.
    text = io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape", newline="")
    number = 0
    try:
        while line := text.readline(MAX_LINE_CHARACTERS if limit else -1):
            number += 1
            if limit and len(line) == MAX_LINE_CHARACTERS:
                raise cell_too_long(f"{name}, line {number}")
            if not line.isascii():
                line.encode()
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise CadconError(
            f"{name}, line {max(number, 1)}: the bytes are not {encoding} text. "
            "Save the file as UTF-8, or name its encoding with `encoding` or --encoding."
        ) from None
