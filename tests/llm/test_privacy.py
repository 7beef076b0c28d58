"""Which server gets OpenAI's key and the user's texts. Every server here is one that the test started on loopback."""

import threading

import pytest

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.llm.base import LanguageModel
from tests.llm.server import Answer, ChatServer, failure


@pytest.fixture
def other(server, monkeypatch):
    """A second server, beside the one that OPENAI_BASE_URL names."""
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"SECRET-{name}")
    with ChatServer() as second:
        threading.Thread(target=second.serve_forever, args=(0.01,), daemon=True).start()
        yield second
        second.shutdown()


def ask(server, **settings):
    LanguageModel.from_config(server.llm | settings).complete(["good"])
    return server.seen[-1].headers


@pytest.mark.parametrize("custom", ["", "X-Gateway: SECRET\nauthorization: SECRET\nopenai-project: SECRET"])
def test_another_server_gets_nothing_of_openai_s(other, monkeypatch, custom):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", custom)
    assert "SECRET" not in str(ask(other))


def test_the_environment_s_own_server_gets_the_key_and_the_account(server, other):
    headers = ask(server)
    assert (headers["Authorization"], headers["OpenAI-Organization"]) == ("Bearer SECRET-API_KEY", "SECRET-ORG_ID")


def test_a_named_key_goes_alone(other):
    headers = ask(other, api_key_env="OPENAI_API_KEY")
    assert [value for value in headers.values() if "SECRET" in value] == ["Bearer SECRET-API_KEY"]


def test_a_saved_config_given_another_address_sends_no_key(other):
    saved = LanguageModel.from_config({"type": "openai", "model": "chat", "api_key_env": "OPENAI_API_KEY"}).to_config()
    assert "SECRET" not in str(ask(other, **saved | {"base_url": other.url}))


def test_a_server_that_wants_a_key_is_told_how_to_get_one(other):
    other.script = [failure(401)]
    with pytest.raises(CadconError, match="this server's key with api_key_env"):
        ask(other)


@pytest.mark.parametrize(
    ("url", "gets_it"),
    [
        ("https://API.openai.com:443/v1/", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://api.openai.com@host.example/v1", False),
        ("https://host.example/api.openai.com", False),
    ],
)
def test_the_rule_by_address_alone(server, url, gets_it):
    """Nothing is sent."""
    llm = LanguageModel.from_config(server.llm | {"base_url": url})
    assert llm.key_variable == ("OPENAI_API_KEY" if gets_it else None)


@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_takes_no_text_elsewhere(server, other, status):
    server.script = [Answer({}, status, {"Location": f"{other.url}/chat/completions?token=SECRET"})]
    with pytest.raises(CadconError, match=f'redirects to "{other.url}/chat/completions", and nothing was sent'):
        ask(server)
    assert other.seen == []
