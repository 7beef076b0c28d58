"""Results kept item by item in the user's cache, so that slow work is done once and survives a stop."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.storage.files import cache_dir, cache_entry, digest


class Memo:
    """Items and results are JSON values. `key` names all else that a result depends on."""

    def __init__(self, kind: str, key: Any) -> None:
        self.kind = kind
        self.name = f"{digest(key)}.sqlite"

    def known(self, items: Sequence[Any]) -> list[Any | None]:
        """None for each item that has no result yet."""
        if not (path := cache_dir() / self.kind / self.name).exists():
            return [None] * len(items)
        with _opened(path) as database:
            rows = [database.execute("SELECT value FROM results WHERE key = ?", (digest(item),)) for item in items]
            return [row and json.loads(row[0]) for row in map(sqlite3.Cursor.fetchone, rows)]

    def get(self, items: Sequence[Any], compute: Callable[[list[Any]], Sequence[Any]], doing: str, chunk: int) -> Any:
        """The result of each item. Those that are new are computed and committed `chunk` at a time."""
        with cache_entry(self.kind, self.name) as path:
            pairs = zip(items, self.known(items), strict=True)
            new = list({digest(item): item for item, result in pairs if result is None}.items())
            with messages.progress(doing, len(new)) as bar:
                for start in range(0, len(new), chunk):
                    keys, own = zip(*new[start : start + chunk], strict=True)
                    rows = list(zip(keys, map(json.dumps, compute(list(own))), strict=True))
                    with _opened(path) as database:
                        database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)
                    bar.update(len(rows))
        return self.known(items)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=120)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value TEXT)")
            yield database
    except sqlite3.Error as error:
        raise CadconError(f"{path} cannot be used: {error}. Free some disk space, or delete the file.") from error
