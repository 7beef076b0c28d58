"""Serving the page on loopback. Importing this needs no extra."""

import secrets
import socket
import sys
from typing import Any

from cadcon_plugin.console.errors import CadconError, import_extra, setting_name
from cadcon_plugin.workflows.labelling.desk import Desk


class PageServer:
    """It has its port, and so its `url`, from the start. Port 0 takes any free one."""

    def __init__(self, desk: Desk, who: str, port: int) -> None:
        import_extra("fastapi", "serve")
        uvicorn: Any = import_extra("uvicorn", "serve")
        from cadcon_plugin.workflows.labelling.web import build_app

        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise CadconError(f"Port {port} cannot be used: {error}. Give another {setting_name('port')}.") from None
        # Without it each answer is 40 ms late.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/?token={token}"
        self._desk = desk
        quiet = {"log_config": None, "log_level": "error", "access_log": False}
        config = uvicorn.Config(build_app(desk, token, who), ws="none", lifespan="off", proxy_headers=False, **quiet)
        self._http = uvicorn.Server(config)

    def run(self) -> None:
        """Until Ctrl-C, or `stop`."""
        usual = sys.getswitchinterval()
        # A request gives up the interpreter dozens of times, and each time would wait 5 ms for the thread that refits.
        sys.setswitchinterval(0.0005)
        try:
            with self._listener, self._desk:
                self._http.run([self._listener])
        finally:
            sys.setswitchinterval(usual)

    def stop(self) -> None:
        self._http.should_exit = True
