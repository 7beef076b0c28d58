"""Opening any table: the one place that tells the formats apart."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.tables.columns import header_keys
from cadcon_plugin.tables.delimited import guess_separator, read_delimited
from cadcon_plugin.tables.grid import HEADER_WITHIN
from cadcon_plugin.tables.json_rows import COLUMNS_WITHIN, read_json_document, read_json_lines
from cadcon_plugin.tables.limits import check_whole_size
from cadcon_plugin.tables.lines import has_fasttext_label, read_fasttext
from cadcon_plugin.tables.parquet import read_parquet
from cadcon_plugin.tables.streams import STDIN, decode_lines, open_bytes
from cadcon_plugin.tables.table import Row, Table
from cadcon_plugin.tables.workbooks import read_workbook

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_LABEL_WITHIN = 200


@dataclass(frozen=True)
class Layout:
    """What the user says of a file's form. Whatever is left out is found from the file."""

    columns: Sequence[str] | None = None
    """Names for the columns of a file with no header."""
    delimiter: str | None = None
    quoting: bool = True
    encoding: str | None = None
    sheet: str | None = None
    encoding_errors: str = "strict"

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise CadconError(f"delimiter must be one character, such as ';' or a tab, not {self.delimiter!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise CadconError(
                f'encoding "{self.encoding}" is no known encoding. Try utf-8, utf-16 or cp1252.'
            ) from None


@contextmanager
def open_table(
    path: str, layout: Layout = Layout(), named: Iterable[str] = (), plain_text: bool = False, member: str | None = None
) -> Iterator[Table]:
    """Open a file, or `-` for stdin.

    `named` are column names to know the header by, besides the usual ones. With `plain_text`, stdin or a .txt file
    that has no such header is one text a line. `member` picks a file in a .zip.
    """
    name = "stdin" if path == STDIN else path
    with open_bytes(path, member) as (stream, extension):
        yield _read(name, stream, extension, layout, header_keys(named), plain_text and extension in ("", ".txt"))


def _read(
    name: str, stream: io.BufferedReader, extension: str, layout: Layout, keys: frozenset[str], plain_text: bool
) -> Table:
    is_file, magic = stream.seekable(), stream.peek(4)[:4]
    if magic == _OLD_EXCEL:
        raise CadconError(f"{name} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    if magic in (b"PAR1", b"PK\x03\x04"):
        seekable = stream if is_file else io.BytesIO(stream.read())
        if magic == b"PAR1":
            return read_parquet(name, seekable)
        return read_workbook(name, seekable, keys, layout.columns, layout.sheet)

    # A JSON document may be one line as long as the file.
    lines = decode_lines(name, stream, layout.encoding, layout.encoding_errors, whole=extension == ".json")
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    first = head[-1].strip() if head else ""
    if first.startswith(("[", "{")) and (extension == ".json" or first in ("[", "{") or first.startswith("[{")):
        size = 0
        for line in lines:
            check_whole_size(name, size := size + len(line))
            head.append(line)
        if not (first.startswith("{") and _is_json(first) and sum(bool(line.strip()) for line in head) > 1):
            return read_json_document(name, "".join(head))
    if extension in (".json", ".jsonl", ".ndjson") or (first.startswith("{") and _is_json(first)):
        return read_json_lines(name, chain(head, lines), lookahead=COLUMNS_WITHIN if is_file else 1)
    # A fastText file may begin with texts that have no label.
    if is_file:
        head += islice(lines, _LABEL_WITHIN)
    if layout.columns is None and _is_fasttext(head, keys):
        return read_fasttext(name, chain(head, lines))
    if plain_text and layout.columns is None:
        head += islice(lines, HEADER_WITHIN)
        if (
            guess_separator([first], keys, None)[1] == 0
            and guess_separator(head[: HEADER_WITHIN + 1], keys, None)[1] < 2
        ):
            messages.note(f"{name} has no header with a text column, so each line is read as one text.")
            rows = (Row(number, {"text": line.rstrip("\r\n")}) for number, line in enumerate(chain(head, lines), 1))
            return Table(name, ["text"], (row for row in rows if row.cells["text"].strip()))
    return read_delimited(name, chain(head, lines), keys, layout.columns, layout.delimiter, layout.quoting)


def _is_fasttext(head: list[str], keys: frozenset[str]) -> bool:
    """A table's cells may hold such labels too, under a header."""
    first = next((at for at, line in enumerate(head) if has_fasttext_label(line)), None)
    if first is None:
        return False
    above = head[: min(first, HEADER_WITHIN)]
    return not above or guess_separator(above, keys, None)[1] == 0


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
