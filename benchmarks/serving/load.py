"""A server of our own on loopback, and a load client that takes little of the CPU that they share."""

import json
import os
import re
import selectors
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psutil

HOST = "127.0.0.1"
_LENGTH = re.compile(rb"content-length: (\d+)", re.I)


class Reply(NamedTuple):
    status: int
    body: bytes
    seconds: float


@contextmanager
def started_server(run, **environment):
    """`cadcon serve` on a free port: gives its process and that port."""
    command = [sys.executable, "-m", "cadcon_plugin", "serve", run, "--host", HOST, "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            for line in process.stderr:
                if found := re.search(rf"http://{HOST}:(\d+)", line):
                    break
                print(line, end="", file=sys.stderr)
            else:
                raise RuntimeError("The server did not start.")
            yield psutil.Process(process.pid), int(found[1])
        finally:
            process.terminate()


def request_for(text):
    body = json.dumps({"inputs": text}).encode()
    head = f"POST / HTTP/1.1\r\nHost: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def ask(port, texts, clients):
    """A reply for each text. Each client keeps its connection, and sends one text as soon as it has its last answer.

    A lost connection raises, and so does a minute with no answer.
    """
    waiting, replies = enumerate(map(request_for, texts)), {}
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())

        def send_next(connection):
            number, request = next(waiting, (None, None))
            if request is None:
                selector.unregister(connection)
            else:
                selector.modify(connection, selectors.EVENT_READ, (number, time.perf_counter(), bytearray()))
                connection.sendall(request)

        for _ in range(clients):
            connection = stack.enter_context(socket.create_connection((HOST, port)))
            selector.register(connection, selectors.EVENT_READ)
            send_next(connection)
        while selector.get_map():
            if not (ready := selector.select(60)):
                raise TimeoutError("The server has not answered for a minute.")
            for key, _ in ready:
                number, sent, received = key.data
                if not (more := key.fileobj.recv(65536)):
                    raise ConnectionError("The server closed a connection.")
                received += more
                head, ended, body = bytes(received).partition(b"\r\n\r\n")
                if ended and len(body) >= int(_LENGTH.search(head)[1]):
                    replies[number] = Reply(int(head[9:12]), body, time.perf_counter() - sent)
                    send_next(key.fileobj)
    return [replies[number] for number in sorted(replies)]
