"""Feeding a file of any length to a model, in constant memory."""

from collections.abc import Iterator, Mapping
from itertools import islice
from queue import Queue
from threading import Thread
from typing import Any

from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.tables.memory import Data

CHUNK = 512


def stream_texts(path: Data, settings: Mapping[str, Any], trained_with: Mapping[str, Any]) -> Iterator[Example]:
    """The texts of a file. Where `settings` name no column, one called as in the training data comes first."""
    preferred = {key: name for key in ("text", "text_pair", "id") if isinstance(name := trained_with.get(key), str)}
    return TableReader.from_config(settings, "options").read_texts(path, preferred)


def chunks(examples: Iterator[Example], eager: bool = False) -> Iterator[list[Example]]:
    """Lists of up to CHUNK examples. With `eager`, a short list is given rather than wait on a slow pipe."""
    if not eager:
        yield from iter(lambda: list(islice(examples, CHUNK)), [])
        return
    queue: Queue[Example | Exception | None] = Queue(CHUNK)

    def read() -> None:
        try:
            for example in examples:
                queue.put(example)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    chunk: list[Example] = []
    while isinstance(item := queue.get(), Example):
        chunk.append(item)
        if len(chunk) == CHUNK or queue.empty():
            yield chunk
            chunk = []
    if chunk:
        yield chunk
    if item is not None:
        raise item
