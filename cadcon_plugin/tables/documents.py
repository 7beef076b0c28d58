"""Reading a plain text document."""

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.tables.reading import Layout
from cadcon_plugin.tables.streams import decode_lines, open_bytes


def read_document(path: str, encoding: str | None = None) -> str:
    """The characters as they are in the file, line ends included, less a byte order mark."""
    layout = Layout(encoding=encoding)
    with open_bytes(path) as (stream, _):
        is_binary = stream.peek(4).startswith((b"%PDF", b"PK\x03\x04"))
        text = "" if is_binary else "".join(decode_lines(path, stream, layout.encoding, whole=True))
    if is_binary or "\0" in text:
        raise CadconError(f"{path} is not plain text. Save it as a .txt file.")
    return text
