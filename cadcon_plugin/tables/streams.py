"""From a path to bytes, through any compression, and from bytes to lines."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, cast

from cadcon_plugin import messages
from cadcon_plugin.errors import CadconError, did_you_mean, listing
from cadcon_plugin.tables.table import MAX_LINE_CHARACTERS, cell_too_long

STDIN = "-"
_NON_ASCII = re.compile(r"[^\x00-\x7f]")


def open_bytes(path: str, stack: ExitStack) -> tuple[io.BufferedReader, str]:
    """The content of a file, of a .gz or of the one file in a .zip, and its extension in lower case."""
    if path == STDIN:
        return io.BufferedReader(cast(io.RawIOBase, _Borrowed(sys.stdin.buffer))), ""
    file = Path(os.path.expanduser(path))
    if file.is_dir():
        raise CadconError(f'{path} is a folder. For a folder of texts for each label, use the reader "folders".')
    if not file.exists():
        hint = did_you_mean(file.name, (other.name for other in file.parent.glob("*")))
        raise CadconError(f"{path} does not exist.{hint or f' A relative path starts at {Path.cwd()}.'}")
    stream: IO[bytes] = stack.enter_context(file.open("rb"))
    name = PurePosixPath(file.name.lower())
    if name.suffix == ".gz":
        stream, name = cast(IO[bytes], gzip.GzipFile(fileobj=stream)), PurePosixPath(name.stem)
    elif name.suffix == ".zip":
        archive = zipfile.ZipFile(stream)
        members = [
            member
            for member in archive.namelist()
            if not member.endswith("/") and not PurePosixPath(member).name.startswith(".")
        ]
        if len(members) != 1:
            raise CadconError(f"{path} must hold one file, but holds {listing(members) or 'none'}. Unpack it first.")
        try:
            stream, name = stack.enter_context(archive.open(members[0])), PurePosixPath(members[0].lower())
        except RuntimeError as error:
            raise CadconError(f"{path} cannot be opened ({error}). Unpack it first.") from error
    return cast(io.BufferedReader, stream), name.suffix


class _Borrowed(io.RawIOBase):
    """Reads whatever a stream has ready, and leaves the stream open."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = cast(io.BufferedReader, stream)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: bytearray) -> int:  # type: ignore[override]
        return self.stream.readinto1(buffer)


def detect_encoding(name: str, stream: io.BufferedReader) -> str:
    """The Unicode encoding that the first bytes show, or Windows-1252 for a file with no UTF-8 in it."""
    encoding: str = json.detect_encoding(stream.peek(4)[:4])
    if encoding != "utf-8" or not stream.seekable():
        return encoding
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    while chunk := stream.read(1 << 20):
        if first := _NON_ASCII.search(decoder.decode(chunk)):
            if "\udc80" <= first[0] <= "\udcff":
                messages.note(f"{name} is not UTF-8, so it is read as Windows-1252. For another, set `encoding`.")
                encoding = "cp1252"
            break
    stream.seek(0)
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
