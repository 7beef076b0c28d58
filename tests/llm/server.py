"""A chat server on loopback whose answers a test scripts."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

OPPOSITES = {"good": "bad", "bad": "good", "awful": "great", "great": "awful"}


class Answer(NamedTuple):
    body: Any
    status: int = 200
    headers: Any = None


class Seen(NamedTuple):
    body: dict
    headers: Any
    path: str
    time: float


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content} | message,
    }
    return Answer({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 4}})


def failure(status, message="No.", code=None, headers=None):
    return Answer({"error": {"message": message, "code": code}}, status, headers)


def text_of(prompt):
    return prompt.rpartition("\n\n")[2]


def flip(prompt):
    return " ".join(OPPOSITES.get(word, word) for word in text_of(prompt).split(" "))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.seen.append(Seen(body, self.headers, self.path, time.monotonic()))
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
            answer = server.script.pop(0) if server.script else None
        if answer is None:
            answer = server.respond(body["messages"][-1]["content"])
        answer = completion(answer) if isinstance(answer, str) else answer
        with server.lock:
            server.busy -= 1
        if answer.status == 0:
            self.close_connection = True
            return
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        with suppress(ConnectionError):
            self.send_response(answer.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(content)} | (answer.headers or {})
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class ChatServer(ThreadingHTTPServer):
    """Gives the answers in `script` first, and then `respond(prompt)`. A status of 0 drops the connection."""

    request_queue_size = 128
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.script, self.seen, self.respond = [], [], flip
        self.busy = self.most_busy = 0

    @property
    def prompts(self):
        return [request.body["messages"][-1]["content"] for request in self.seen]

    @property
    def llm(self):
        return {"type": "openai", "model": "chat", "base_url": self.url, "concurrency": 1}


@contextmanager
def serving(monkeypatch):
    """A running server. Whatever a test leaves unset points at it, and no real key is in reach."""
    with ChatServer() as server:
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "127.0.0.1")
        monkeypatch.setattr("cadcon_plugin.llm.dispatch.FIRST_WAIT", 0.02)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
