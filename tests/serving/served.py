"""A server of the test's own, on a free port of loopback."""

import json
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple

from cadcon_plugin import Prediction
from cadcon_plugin.serving.limits import Limits
from cadcon_plugin.serving.served_model import ServedModel
from cadcon_plugin.serving.server import Server, listen


class Reply(NamedTuple):
    status: int
    json: Any
    headers: Any


class Client(NamedTuple):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=30))

    def send(self, method, path, body=None, **headers):
        with self.connect() as connection:
            connection.request(method, path, body, headers)
            return reply_of(connection)

    def post(self, inputs, path="/", **parameters):
        return self.send("POST", path, json.dumps({"inputs": inputs, "parameters": parameters}))

    def metrics(self):
        with self.connect() as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    def until_waiting(self, texts):
        until(lambda: self.send("GET", "/health").json["waiting"] == texts)


def reply_of(connection):
    response = connection.getresponse()
    return Reply(response.status, json.loads(response.read()), response.headers)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def served(predict, **limits):
    with listen("127.0.0.1", 0) as listener:
        client, server = Client(listener.getsockname()[1]), Server(ServedModel(predict), listener, Limits(**limits))
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            yield client
        finally:
            server.stop()
            thread.join(30)
    assert not thread.is_alive()


class Panic(BaseException):
    """As Rust code raises."""


class Echo:
    """A model whose one label is the text. It holds on to "slow" until it is released, and fails on "broken"."""

    def __init__(self):
        self.calls, self.working, self.release = [], threading.Event(), threading.Event()

    def __call__(self, examples):
        texts = [example.text for example in examples]
        self.calls.append(texts)
        if "slow" in texts:
            self.working.set()
            assert self.release.wait(30)
        if any("broken" in text for text in texts):
            raise Panic(f"cannot read {texts}")
        return [Prediction(id="", text=text, label=text, probabilities={text: 1.0}) for text in texts]


def echoed(*texts):
    return [[{"label": text, "score": 1.0}] for text in texts]
