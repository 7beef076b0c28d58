"""The files behind the catalogue: downloaded from URLs pinned to a commit, and checked by SHA-256 on every use."""

import hashlib
import os
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import cache_dir, read_json
from cadcon_plugin.tables.reading import Layout, open_table

Record = dict[str, Any]

PINNED: dict[str, dict[str, str]] = read_json(Path(__file__).with_name("pinned.json"))


def data_dir() -> Path:
    return Path(os.environ.get("CADCON_DATA_DIR") or cache_dir() / "data").expanduser()


def fetch(name: str) -> Path:
    path, pin = data_dir() / name, PINNED[name]
    if not path.exists():
        _download(pin["url"], pin["sha256"], path)
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != pin["sha256"]:
            raise CadconError(f"{path} is not the published file: its SHA-256 differs. Delete it to download it again.")
    return path


def _download(url: str, sha256: str, path: Path) -> None:
    import pooch

    messages.say(f"Downloading {url}")
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        raise CadconError(
            f"{url} could not be downloaded: {error}\n"
            f"Save that file as {path}, or set CADCON_DATA_DIR to a folder that holds it or can be written to."
        ) from error


def records(name: str, layout: Layout = Layout(), named: tuple[str, ...] = ()) -> list[Record]:
    with open_table(str(fetch(name)), layout, named) as table:
        return [dict(row.cells) for row in table.rows]
