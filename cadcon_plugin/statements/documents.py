"""Reading a plain text document."""

import zipfile
import zlib
from contextlib import ExitStack
from gzip import BadGzipFile

from cadcon_plugin.errors import CadconError
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.streams import decode_lines, open_bytes


def read_document(path: str, encoding: str | None = None) -> str:
    """The characters as they are in the file, line ends included, less a byte order mark."""
    layout = Layout(encoding=encoding)
    with ExitStack() as stack:
        try:
            stream, _ = open_bytes(path, stack)
            is_binary = stream.peek(4).startswith((b"%PDF", b"PK\x03\x04"))
            text = "" if is_binary else "".join(decode_lines(path, stream, layout.encoding, limit=False))
        except (BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise CadconError(f"{path} is damaged or cut short ({error}). Fetch or save it again.") from error
    if is_binary or "\0" in text:
        raise CadconError(f"{path} is not plain text. Save it as a .txt file.")
    return text
