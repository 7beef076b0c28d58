"""The answer log: one SQLite file, to which events are only ever appended."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from cadcon_plugin.answers.batch import Repeats
from cadcon_plugin.answers.history import Event, History
from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.files import writing
from cadcon_plugin.storage.upgrades.answers import events_of_old_folder

LOG, ANSWERS, TO_LABEL = "answers.sqlite", "answers.json", "to_label.csv"
FORMAT_VERSION = 1
_WAIT_SECONDS = 120
_SCHEMA = (
    "CREATE TABLE events (number INTEGER PRIMARY KEY, event TEXT NOT NULL)",
    "CREATE TABLE texts (copy TEXT NOT NULL, text TEXT NOT NULL, text_pair TEXT, ids TEXT NOT NULL)",
    "CREATE INDEX texts_by_copy ON texts (copy)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class AnswerLog:
    """The log of a harden folder. Several processes may each have one; threads must not share one unguarded.

    What is added inside `writing` is stored at the end of that block. What is added outside it is a draft, which
    `history` shows and which is never stored.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / LOG
        self._forget()

    def _forget(self) -> None:
        self.history = History(self._texts_of)
        self._new_events: list[Event] = []
        self._new_texts: dict[str, Sequence[Repeats]] = {}

    def read(self) -> History:
        """The history with all that is stored by now. A folder from before the log gives that of its answers.json."""
        if self.path.exists():
            with self._connection() as database:
                if self._catch_up(database):
                    return self.history
        if not self.history.events:
            self._upgrade()
        return self.history

    @contextmanager
    def writing(self) -> Iterator[History]:
        """The history, which nobody else can add to during the block. If the block raises, nothing is stored."""
        with writing(self.path):
            self.folder.mkdir(parents=True, exist_ok=True)
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            try:
                if not self._catch_up(database):
                    self._create(database)
                yield self.history
                self._store(database)
            except BaseException:
                self._forget()
                raise

    def add(self, event: Event) -> None:
        event = {"at": datetime.now(UTC).isoformat(timespec="seconds")} | event
        self.history.apply(event)
        self._new_events.append(event)

    def add_texts(self, copy: str, texts: Sequence[Repeats]) -> None:
        """Before the event of the batch that names this `copy`."""
        self._new_texts[copy] = texts

    def set_scheme(self, scheme: Scheme) -> None:
        if json.dumps(asdict(scheme), sort_keys=True) != json.dumps(asdict(self.history.scheme), sort_keys=True):
            self.add({"kind": "labels", "scheme": asdict(scheme)})

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
                yield database
        except sqlite3.OperationalError as error:
            raise CadconError(f"{self.path} cannot be used: {error}. Check its rights and the free space.") from error
        except sqlite3.DatabaseError as error:
            raise CadconError(
                f"{self.path} is damaged ({error}). Restore it, or move it away to go on from the answers in {ANSWERS}."
            ) from error

    def _catch_up(self, database: sqlite3.Connection) -> bool:
        """Apply the events that were stored since the last time. False if the database is still empty."""
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise CadconError(
                f"{self.path} has format {version}, and this cadcon reads up to {FORMAT_VERSION}. Upgrade cadcon."
            )
        if not version:
            return False
        if self._new_events:
            self._forget()
        query = "SELECT event FROM events WHERE number > ? ORDER BY number"
        for (event,) in database.execute(query, [self.history.events]).fetchall():
            self.history.apply(json.loads(event))
        return True

    def _create(self, database: sqlite3.Connection) -> None:
        for statement in _SCHEMA:
            database.execute(statement)
        self._forget()
        self._upgrade()

    def _upgrade(self) -> None:
        for event in events_of_old_folder(self.folder, _read_old_cell):
            self.add(event)
            # With these the sheet has a past, so that an older copy of it is known for one.
            if event["kind"] == "question" or event.get("who") == TO_LABEL:
                key = text_key(Example(event["text"], text_pair=event["text_pair"]))
                self.add({"kind": "file", "file": TO_LABEL, "changed": {key: event.get("label")}, "removed": []})

    def _store(self, database: sqlite3.Connection) -> None:
        for copy, texts in self._new_texts.items():
            if not database.execute("SELECT 1 FROM texts WHERE copy = ?", [copy]).fetchone():
                rows = ((copy, each.text, each.text_pair, json.dumps(each.ids)) for each in texts)
                database.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", rows)
        database.executemany("INSERT INTO events (event) VALUES (?)", ([json.dumps(each)] for each in self._new_events))
        database.execute("COMMIT")
        self._new_events = []

    def _texts_of(self, copy: str) -> Sequence[Repeats]:
        if copy in self._new_texts:
            return self._new_texts[copy]
        with self._connection() as database:
            rows = database.execute("SELECT text, text_pair, ids FROM texts WHERE copy = ? ORDER BY rowid", [copy])
            return [Repeats(text, text_pair, json.loads(ids)) for text, text_pair, ids in rows]


def _read_old_cell(cell: str, tags: Sequence[str]) -> list[str]:
    """A cell of tags, which may name some that the training data has lost since."""
    scheme = Scheme(tags, takes_tags=True)
    if (answer := scheme.understood(cell)) is not None:
        return sorted(answer)
    return json.loads(cell) if cell.startswith('["') else cell.split("|")
