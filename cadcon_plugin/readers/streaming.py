"""Feeding a file of any length to a model, in constant memory."""

from collections.abc import Iterator
from contextvars import copy_context
from itertools import islice
from queue import Queue
from threading import Thread
from typing import TypeVar

CHUNK = 512
T = TypeVar("T")


def chunks(items: Iterator[T], eager: bool = False) -> Iterator[list[T]]:
    """Lists of up to CHUNK items. With `eager`, a short list is given rather than wait on a slow pipe."""
    if not eager:
        yield from iter(lambda: list(islice(items, CHUNK)), [])
        return
    queue: Queue[tuple[T] | Exception | None] = Queue(CHUNK)

    def read() -> None:
        try:
            for item in items:
                queue.put((item,))
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=copy_context().run, args=[read], daemon=True).start()
    chunk: list[T] = []
    while isinstance(got := queue.get(), tuple):
        chunk += got
        if len(chunk) == CHUNK or queue.empty():
            yield chunk
            chunk = []
    if chunk:
        yield chunk
    if got is not None:
        raise got
