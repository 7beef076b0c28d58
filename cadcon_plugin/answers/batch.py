"""A batch of target texts, and the one random order of its rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.files import digest


class Repeats(NamedTuple):
    """A text, with the id of each row that has it."""

    text: str
    text_pair: str | None
    ids: list[str]


def gather_repeats(rows: Iterable[Example]) -> dict[str, Repeats]:
    """By key, in an order and a spelling that do not depend on the order of the rows."""
    gathered: dict[str, Repeats] = {}
    for row in sorted(rows, key=lambda row: (row.text, row.text_pair or "", row.id)):
        gathered.setdefault(text_key(row), Repeats(row.text, row.text_pair, [])).ids.append(row.id)
    return gathered


def _lot(seed: int, key: str, repeat: int = 0) -> str:
    """A text's first row has the lot that d108833 gave the text, so the questions of its folders are still a sample."""
    return digest(seed, "ask", key.encode(errors="replace").decode(), *([repeat] if repeat else []))


def in_random_order(texts: Iterable[Example], seed: int) -> list[Example]:
    """The same order for the same texts, whatever order they come in."""
    return sorted(texts, key=lambda text: _lot(seed, text_key(text)))


@dataclass(frozen=True)
class Batch:
    """The texts of one target. They are read from the log when they are first needed."""

    id: str
    """The same for the same texts, in any file and any order."""
    name: str
    date: str
    """When it was first given, in ISO 8601."""
    seed: int
    n: int
    """Its rows, with repeats."""
    path: str | None
    """Where it was last read from. None for data in memory."""
    copy: str
    """The log's name for its texts with the ids that they had there."""
    load: Callable[[], Sequence[Repeats]]

    @cached_property
    def _repeats(self) -> dict[str, tuple[Example, list[str]]]:
        texts = ((Example(each.text, id=each.ids[0], text_pair=each.text_pair), each.ids) for each in self.load())
        return {text_key(text): (text, ids) for text, ids in texts}

    @cached_property
    def texts(self) -> dict[str, Example]:
        """Each distinct text, by its key."""
        return {key: text for key, (text, _) in self._repeats.items()}

    @cached_property
    def ids(self) -> dict[str, list[str]]:
        return {key: ids for key, (_, ids) in self._repeats.items()}

    @cached_property
    def counts(self) -> dict[str, int]:
        return {key: len(ids) for key, ids in self.ids.items()}

    @cached_property
    def order(self) -> list[str]:
        """The key of every row, shuffled. Any beginning of it is a random sample of the rows."""
        lots = ((_lot(self.seed, key, repeat), key) for key, count in self.counts.items() for repeat in range(count))
        return [key for _, key in sorted(lots)]

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The distinct keys in the order in which they are first drawn, each with its place."""
        return {key: rank for rank, key in enumerate(dict.fromkeys(self.order))}
