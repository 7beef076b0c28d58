import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

import pytest

from cadcon_plugin.llm.base import LanguageModel
from tests.support import write_csv

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def healthy(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@pytest.fixture
def url(monkeypatch):
    from huggingface_hub import snapshot_download

    # Downloaded first, so that the wait below is for the server alone.
    snapshot_download(MODEL, allow_patterns=["config.json", "generation_config.json", "tokenizer*", "*.safetensors"])
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    with open("server.log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 180
            while not healthy(port):
                assert server.poll() is None, Path("server.log").read_text()
                assert time.monotonic() < deadline, Path("server.log").read_text()
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.mark.hub
def test_transformers_serve(cadcon, url):
    write_csv("in.csv", [["text", "label"], ["The film was good.", "positive"], ["The food was bad.", "negative"]])
    flags = ["--backend", "openai", "--model", MODEL, "--base-url", url, "--max-tokens=20", "--instruction=1"]
    first = cadcon("generate", "in.csv", "--output", "out.csv", *flags).json
    assert first["rewritten"] > 0, Path("out.csv.rejected.jsonl").read_text()
    assert 0 < first["usage"]["completion_tokens"] <= 40 < first["usage"]["prompt_tokens"]
    assert cadcon("generate", "in.csv", "--output", "out.csv", *flags).json["usage"]["requests"] == 0
    brief = LanguageModel.from_config({"type": "openai", "model": MODEL, "base_url": url, "max_tokens": 2})
    assert brief.complete(["Count to twenty."])[0].finish_reason == "length"
