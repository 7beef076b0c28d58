"""A downloaded model, with a Hub that is away, slow or failing. The Hub is a server of the test's own."""

import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from cadcon_plugin import CadconError
from cadcon_plugin.encoder import offline
from cadcon_plugin.encoder.retrieval import SentenceEncoder
from cadcon_plugin.encoder.sentence_settings import sentence_settings
from cadcon_plugin.storage.files import write_json

COMMIT = "0" * 40
CARD = '---\ntags: [sentence-transformers]\n---\nEach input text should start with "query: ".'


@pytest.fixture
def snapshot(tiny, monkeypatch):
    """An encoder like e5 in the Hub's cache, with no record of the files that it lacks."""
    model = Path("hub/models--some--model").resolve()
    folder = shutil.copytree(tiny("bert"), model / "snapshots" / COMMIT)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(COMMIT)
    (folder / "README.md").write_text(CARD)
    write_json(folder / "modules.json", [{"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}])
    write_json(folder / "1_Pooling/config.json", {"pooling_mode_cls_token": True})
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(model.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return folder


@pytest.fixture
def use_hub(snapshot, monkeypatch):
    def use(port):
        address = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{revision}/{filename}")
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to try again"))

    return use


def assert_loads_whole(capsys):
    encoder = SentenceEncoder("some/model", "cpu")
    assert (encoder.pooling, encoder.prefix, constants.HF_HUB_OFFLINE) == ("cls", "query: ", False)
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize("is_silent", [False, True])
def test_a_hub_that_refuses_or_never_answers(use_hub, is_silent, capsys, monkeypatch):
    monkeypatch.setattr(offline, "_PATIENCE_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if is_silent:
            deaf.listen()
        use_hub(deaf.getsockname()[1])
        assert_loads_whole(capsys)


@pytest.mark.parametrize(("status", "good_answers"), [(429, 0), (503, 0), (502, 1), *((429, n) for n in (2, 4, 7))])
def test_a_hub_that_fails_is_asked_no_more(snapshot, use_hub, status, good_answers, capsys):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file = snapshot / self.path.split("/", 4)[-1]
            self.send_response(status if len(asked) > good_answers else 200 if file.is_file() else 404)
            headers = {"X-Repo-Commit": COMMIT, "ETag": "tag", "Content-Length": "0", "Retry-After": "60"}
            for header in (headers | ({} if file.is_file() else {"X-Error-Code": "EntryNotFound"})).items():
                self.send_header(*header)
            self.end_headers()

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        use_hub(hub.server_port)
        try:
            assert_loads_whole(capsys)
        finally:
            hub.shutdown()
    assert len(asked) == good_answers + 1


def test_offline_a_model_keeps_its_prefix(snapshot):
    assert sentence_settings("some/model").prefix == "query: "


@pytest.mark.parametrize("lost", ["modules.json", "1_Pooling/config.json", "README.md"])
def test_offline_settings_that_were_never_downloaded_are_not_guessed(snapshot, lost):
    (snapshot / lost).unlink()
    with pytest.raises(CadconError, match="once with a network"):
        sentence_settings("some/model")


def test_offline_a_plain_encoder_needs_no_settings(snapshot):
    (snapshot / "modules.json").unlink()
    (snapshot / "README.md").write_text("A masked language model.")
    assert sentence_settings("some/model").pooling == "mean"
