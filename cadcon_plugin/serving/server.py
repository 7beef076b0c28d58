"""Listening, and stopping. Importing this needs no extra."""

import errno
import ipaddress
import os
import signal
import socket
import threading
from contextlib import suppress

from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, import_extra, setting_name
from cadcon_plugin.data.example import Example
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.serving.batching import Batcher
from cadcon_plugin.serving.idle import KEEP_ALIVE_SECONDS, IdleConnections, Listener
from cadcon_plugin.serving.limits import Limits
from cadcon_plugin.serving.protocol import RequestReader
from cadcon_plugin.serving.served_model import ServedModel
from cadcon_plugin.training.interrupts import handling
from cadcon_plugin.training.run import Run


@with_plain_numbers
def serve(
    run: Run | str | os.PathLike[str],
    host: str = "127.0.0.1",
    port: int = 8080,
    *,
    device: Device = "auto",
    max_bytes: int = Limits.max_bytes,
    max_batch: int = Limits.max_batch,
    max_characters: int = Limits.max_characters,
    max_waiting: int = Limits.max_waiting,
) -> None:
    """Answer HTTP requests with a run or an export, until Ctrl-C or SIGTERM. Port 0 takes any free port.

    The limits are on a request's body, its number of texts, each text, and the texts that wait for the model.
    `device` applies to a run that is given by its path.
    """
    limits = Limits(max_bytes, max_batch, max_characters, max_waiting)
    for module in ("fastapi", "httptools", "prometheus_client", "uvicorn"):
        import_extra(module, "serve")
    run = run if isinstance(run, Run) else Run(run, device)
    with listen(host, port) as listener:
        run.require_classifier("Text-classification endpoints")
        server = Server(ServedModel.of(run), listener, limits)

        def stop(*_: object) -> None:
            if server.is_stopping:
                raise KeyboardInterrupt
            server.stop()
            messages.say("Finishing the open requests. Press Ctrl-C again to stop now.")

        with handling(stop, signal.SIGINT, signal.SIGTERM):
            messages.say(f"Serving {run.path} at {server.url} (Ctrl-C stops it).")
            server.run()


def listen(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a busy port is known at once."""
    if type(port) is not int or not 0 <= port <= 65535:
        raise CadconError(f"{setting_name('port')} is {port!r}. Give a number from 0 to 65535.")
    if not host.strip():
        # The system would take it for every address.
        raise CadconError(f"{setting_name('host')} is empty. Give an address of this machine, such as 127.0.0.1.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None)
        if number in (errno.EADDRINUSE, errno.EACCES):
            cause = "is in use" if number == errno.EADDRINUSE else "needs more rights"
            raise CadconError(f"Port {port} of {host} {cause}. Give another {setting_name('port')}.") from None
        raise CadconError(
            f'Cannot listen on "{host}": {error}. Give {setting_name("host")} an address of this machine.'
        ) from None
    # Connections inherit it. asyncio sets it only on its own sockets, and without it each answer is 40 ms late.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        messages.warn(f"Anyone who can reach {host} can use the model: the server has no password and no encryption.")
    return listener


class Server:
    """The model works in the thread that calls `run`, and HTTP in another, which so stays responsive."""

    def __init__(self, model: ServedModel, listener: socket.socket, limits: Limits) -> None:
        import uvicorn

        from cadcon_plugin.serving.app import build_app
        from cadcon_plugin.serving.connection import Connection, TickingServer

        # A model that cannot predict fails here, and the first request finds it warm.
        (trial,) = model.predict([Example("a", id="trial", text_pair="b" if model.needs_pairs else None)])
        reader = RequestReader(
            limits,
            needs_pairs=model.needs_pairs,
            takes_pairs=model.needs_pairs or model.takes_pairs(),
            function="sigmoid" if isinstance(trial.guess, list) else "softmax",
            cut_side="left" if model.keeps_end else "right",
        )
        self._batcher = Batcher(model.predict, limits)
        host, port = listener.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        config = uvicorn.Config(
            build_app(reader, self._batcher, model, list(trial.probabilities or ())),
            # uvloop would accept connections behind the back of the listener.
            loop="asyncio",
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
        self._http = TickingServer(config)
        idle = IdleConnections(self._http.server_state.connections)
        self._http.each_tick = idle.close_overdue
        self._listener = Listener(listener, idle)

    def run(self) -> None:
        thread = threading.Thread(target=self._http.run, args=[[self._listener]], name="http", daemon=True)
        thread.start()
        try:
            self._batcher.work(thread.is_alive)
            if not self.is_stopping:
                raise RuntimeError("The HTTP thread ended, with the error above.")
        finally:
            self._http.should_exit = self._http.force_exit = True
            # After a second signal some are left, which the model will never answer.
            for task in list(self._http.server_state.tasks):
                with suppress(RuntimeError):
                    task.get_loop().call_soon_threadsafe(task.cancel)
            thread.join(2)
            self._listener.close()

    def stop(self) -> None:
        """`run` returns once the open requests are answered."""
        self._http.should_exit = True

    @property
    def is_stopping(self) -> bool:
        return bool(self._http.should_exit)
