"""Closing the connections that send no request, so that they cannot use up the process's open files."""

import socket
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakSet

FIRST_REQUEST_SECONDS = 30
# Longer than clients and proxies keep an idle connection, so that none sends a request just as it is closed.
KEEP_ALIVE_SECONDS = 75
# A connection that has just opened, or just been answered, may have a request on its way.
_GRACE_SECONDS = 0.5
_SPARE_FILES = 16
_PAUSE_SECONDS = 0.005


class _Wait(NamedTuple):
    last_request: object
    since: float


class IdleConnections:
    """Watches uvicorn's `connections`, from its event loop. One is idle until a request's headers are whole."""

    def __init__(self, connections: Collection[Any]) -> None:
        self._connections = connections
        self._waits: dict[Any, _Wait] = {}

    def close_overdue(self) -> None:
        now = time.monotonic()
        earlier, self._waits = self._waits, {}
        for connection in filter(_is_idle, self._connections):
            wait = earlier.get(connection)
            if wait is None or wait.last_request is not connection.cycle:
                wait = _Wait(connection.cycle, now)
            self._waits[connection] = wait
            if now - wait.since > (FIRST_REQUEST_SECONDS if connection.cycle is None else KEEP_ALIVE_SECONDS):
                connection.transport.abort()

    def close_longest(self) -> None:
        self.close_overdue()
        longest = min(self._waits, key=lambda connection: self._waits[connection].since, default=None)
        if longest is not None and time.monotonic() - self._waits[longest].since > _GRACE_SECONDS:
            longest.transport.abort()


def _is_idle(connection: Any) -> bool:
    return connection.cycle is None or bool(connection.cycle.response_complete)


class Listener(socket.socket):
    """Takes over a listening socket. Near the limit of open files, an idle connection makes room for a new one."""

    def __init__(self, listening: socket.socket, idle: IdleConnections) -> None:
        super().__init__(listening.family, listening.type, listening.proto, listening.detach())
        self._idle = idle
        self._most = most_connections()
        self._accepted: WeakSet[socket.socket] = WeakSet()

    def accept(self) -> tuple[socket.socket, Any]:
        if len(self._accepted) >= self._most:
            self._accepted = WeakSet(each for each in self._accepted if each.fileno() >= 0)
        if len(self._accepted) >= self._most:
            self._idle.close_longest()
            # asyncio tries again at once, for as long as someone waits.
            time.sleep(_PAUSE_SECONDS)
            raise BlockingIOError
        connection, address = super().accept()
        self._accepted.add(connection)
        return connection, address


def most_connections() -> int:
    """As many as the process may open files, less those that are open and a few to spare."""
    with suppress(ImportError), socket.socket() as lowest_free:
        import resource

        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if limit != resource.RLIM_INFINITY:
            return max(1, limit - lowest_free.fileno() - _SPARE_FILES)
    return sys.maxsize
