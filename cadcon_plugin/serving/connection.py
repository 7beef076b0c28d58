"""uvicorn's server, and its fast HTTP parser, which takes under half the time of h11, with two gaps closed."""

import re
from collections.abc import Callable

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEADER_BYTES = 65_536
_OFFERS_UPGRADE = re.compile(rb"(?:[^\r\n]+\r\n)+?upgrade:", re.IGNORECASE)


class Connection(HttpToolsProtocol):
    """httptools keeps headers of any size, and drops the body of a request that offers HTTP/2, as Java's do."""

    _header_bytes = 0
    _in_request = False

    def data_received(self, data: bytes) -> None:
        is_idle = not self._in_request and (self.cycle is None or self.cycle.response_complete)
        if is_idle and _OFFERS_UPGRADE.match(data):
            self._hand_to_h11(data)
            return
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {MOST_HEADER_BYTES:,} bytes.")

    def _hand_to_h11(self, data: bytes) -> None:
        if self.timeout_keep_alive_task is not None:
            self.timeout_keep_alive_task.cancel()
        self.connections.discard(self)
        protocol = H11Protocol(self.config, self.server_state, self.app_state)
        protocol.connection_made(self.transport)
        self.transport.set_protocol(protocol)
        protocol.data_received(data)

    def on_message_begin(self) -> None:
        self._in_request = True
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_request, self._header_bytes = False, 0
        super().on_message_complete()


class TickingServer(uvicorn.Server):
    """Calls `each_tick` ten times a second, in the event loop."""

    each_tick: Callable[[], None]

    async def on_tick(self, counter: int) -> bool:
        self.each_tick()
        return await super().on_tick(counter)
