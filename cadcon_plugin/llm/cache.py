"""The SQLite file that holds every reply, and lets processes side by side share the work."""

import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from filelock import FileLock

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.llm.exchange import Reply
from cadcon_plugin.storage.files import cache_dir, writing_cache

FORMAT_VERSION = 1
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS replies (
    key TEXT PRIMARY KEY, text TEXT, finish_reason TEXT, prompt_tokens INTEGER, completion_tokens INTEGER
);
CREATE TABLE IF NOT EXISTS claims (key TEXT PRIMARY KEY, owner TEXT);
"""


class ReplyCache:
    """Replies by a hash of what was asked. Each is committed as it arrives, so a killed process loses none.

    A process claims the keys it is about to pay for. It holds a file lock meanwhile, which the system frees if the
    process dies, so a claim is never stale.
    """

    def __init__(self) -> None:
        self.path = cache_dir() / "llm" / f"replies-v{FORMAT_VERSION}.sqlite"
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def read(self, keys: Iterable[str]) -> dict[str, Reply]:
        query = "SELECT text, finish_reason, prompt_tokens, completion_tokens FROM replies WHERE key = ?"
        with self._transaction() as database:
            return {key: Reply(*row) for key in keys if (row := database.execute(query, (key,)).fetchone())}

    def write(self, key: str, reply: Reply) -> None:
        with self._transaction() as database:
            database.execute("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?)", (key, *astuple(reply)))

    def discard(self, keys: Iterable[str]) -> None:
        with self._transaction() as database:
            database.executemany("DELETE FROM replies WHERE key = ?", [(key,) for key in keys])

    @contextmanager
    def claim(self, keys: Iterable[str]) -> Iterator[list[str]]:
        """Those of the keys that have no reply and that no other process is working on."""
        owner = uuid.uuid4().hex
        insert = "INSERT OR IGNORE INTO claims SELECT :key, :owner WHERE :key NOT IN (SELECT key FROM replies)"
        try:
            with FileLock(self._lock_path(owner)):
                with self._transaction() as database:
                    mine = [key for key in keys if database.execute(insert, {"key": key, "owner": owner}).rowcount]
                yield mine
        finally:
            self._release(owner)

    def wait_for(self, keys: Iterable[str]) -> None:
        """Return when the processes that claimed these keys have finished or died."""
        query = "SELECT owner FROM claims WHERE key = ?"
        with self._transaction() as database:
            owners = {owner for key in keys for (owner,) in database.execute(query, (key,))}
        for owner in owners:
            with FileLock(self._lock_path(owner)):
                pass
            self._release(owner)

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    def _release(self, owner: str) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM claims WHERE owner = ?", (owner,))
        self._lock_path(owner).unlink(missing_ok=True)

    def _lock_path(self, owner: str) -> Path:
        return self.path.with_name(f"{owner}.lock")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
        except sqlite3.Error as error:
            raise CadconError(
                f"The cache of replies, {self.path}, cannot be used: {error}. Free some disk space or, if the file is "
                "damaged, move it away. XDG_CACHE_HOME moves the cache."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        # Replies are rewrites of the user's texts, so the folder is theirs alone.
        with writing_cache():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock_path("setup").touch()
        # SQLite does not wait for its turn to change the journal mode.
        with FileLock(self._lock_path("setup")):
            connection = sqlite3.connect(self.path, timeout=120, check_same_thread=False)
            connection.executescript(_SCHEMA)
        return connection
