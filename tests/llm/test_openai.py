"""The official client, against a server on loopback."""

import base64
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from itertools import pairwise

import pytest

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.llm.base import LanguageModel, Reply
from cadcon_plugin.storage.files import cache_dir
from tests.llm.server import Answer, ChatServer, completion, failure
from tests.support import ROOT

PROMPTS = [f"good {number}" for number in range(12)]
FLIPPED = [f"bad {number}" for number in range(12)]


def model(server, **settings):
    return LanguageModel.from_config(server.llm | settings)


def texts(replies):
    return [reply.text for reply in replies]


def test_replies_come_in_order_with_bounded_concurrency(server):
    together = threading.Barrier(4, timeout=20)
    server.respond = lambda prompt: (together.wait(), time.sleep(-int(prompt[5:]) % 4 / 100), prompt.upper())[-1]
    assert texts(model(server, concurrency=4).complete(PROMPTS)) == [prompt.upper() for prompt in PROMPTS]
    assert server.most_busy == 4


def test_a_prompt_is_paid_for_once(server):
    first = model(server)
    assert first.complete(["good", "awful", "good"]) == [Reply(text, "stop", 10, 4) for text in ("bad", "great", "bad")]
    assert vars(first.usage) == {"requests": 2, "cached": 1, "prompt_tokens": 20, "completion_tokens": 8}
    again = model(server, concurrency=3, timeout=5, temperature=0, base_url=server.url + "/")
    assert texts(again.complete(["awful", "good"])) == ["great", "bad"]
    assert len(server.seen) == 2


def test_the_cache_tells_servers_models_settings_and_attempts_apart(server):
    for settings in ({}, {"model": "other"}, {"temperature": 0.5}, {"max_tokens": 9}, {"base_url": server.url + "2"}):
        model(server, **settings).complete(["good"])
    model(server).complete(["good"], attempt=1)
    assert [request.body["temperature"] for request in server.seen] == [0, 0, 0.5, 0, 0, 0.7]


def test_429_twice_backs_off_and_succeeds(server):
    server.script = [failure(429), failure(429)]
    assert texts(model(server).complete(["good"])) == ["bad"]
    first, second = (later.time - earlier.time for earlier, later in pairwise(server.seen))
    assert first >= 0.015
    assert second >= 0.03


@pytest.mark.parametrize("headers", [{"Retry-After": "0.2"}, {"retry-after-ms": "200"}])
def test_the_servers_wait_is_honoured(server, headers):
    server.script = [failure(429, headers=headers)]
    model(server).complete(["good"])
    assert server.seen[1].time - server.seen[0].time >= 0.2


@pytest.mark.parametrize("answer", [failure(503), Answer(None, 0), failure(200)])
def test_passing_failures_are_retried_and_then_given_up(server, answer):
    server.script = [answer] * 4
    with pytest.raises(CadconError, match="Gave up after 3 attempts"):
        model(server, max_retries=2).complete(["good"])
    assert texts(model(server).complete(["good"])) == ["bad"]


def test_the_rate_limit_spaces_requests(server):
    started = time.monotonic()
    model(server, concurrency=6, requests_per_minute=600).complete(PROMPTS[:6])
    assert all(request.time - started >= 0.1 * index for index, request in enumerate(server.seen))


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (failure(429, "You exceeded your current quota", "insufficient_quota"), "quota is used up"),
        (failure(401), "refused the key"),
        (failure(404, "No such model"), 'Check the model "chat"'),
        (failure(429, headers={"Retry-After": "7200"}), "120 minutes"),
        (Answer(b"<html>A login page</html>"), "other than a chat completion"),
    ],
)
def test_a_lasting_failure_stops_at_once_and_keeps_what_was_paid_for(server, answer, words):
    server.script = [None] * 3 + [answer]
    with pytest.raises(CadconError, match=words):
        model(server).complete(PROMPTS)
    assert len(server.seen) == 4
    assert texts(model(server).complete(PROMPTS)) == FLIPPED
    assert server.prompts[4:] == PROMPTS[3:]


def test_replies_under_way_at_a_failure_are_kept(server):
    together = threading.Barrier(3, timeout=20)

    def respond(prompt):
        together.wait()
        return failure(401) if prompt == PROMPTS[0] else (time.sleep(0.5), "late")[1]

    server.respond = respond
    with pytest.raises(CadconError):
        model(server, concurrency=3).complete(PROMPTS)
    assert [reply is not None for reply in model(server).cached(PROMPTS)] == [False, True, True] + [False] * 9


def test_a_server_that_is_down_is_named_at_once(server):
    with ChatServer() as stopped:
        llm = model(stopped)
    with pytest.raises(CadconError, match="that the server is running"):
        llm.complete(["good"])


def test_settings_that_a_model_refuses_are_renamed_or_dropped_with_a_note(server, capsys):
    server.script = [
        failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", "unsupported_parameter"),
        failure(400, "'temperature' does not support 0 with this model.", "unsupported_value"),
    ]
    assert texts(model(server, max_tokens=50).complete(["good", "bad"])) == ["bad", "good"]
    assert [sorted(request.body.keys() - {"model", "messages"}) for request in server.seen] == [
        ["max_tokens", "temperature"],
        ["max_completion_tokens", "temperature"],
        ["max_completion_tokens"],
        ["max_completion_tokens"],
    ]
    assert "refuses the setting temperature" in capsys.readouterr().err


def test_odd_but_valid_replies(server):
    server.script = [completion([{"type": "text", "text": "parts"}]), completion("half \ud83d", None)]
    assert model(server).complete(["a", "b"]) == [Reply("parts", "stop", 10, 4), Reply("half ?", "stop", 10, 4)]


def test_a_prompt_that_does_not_fit_stops_nothing_and_is_not_cached(server):
    server.script = [failure(400, "Too long", "context_length_exceeded")]
    assert [reply.finish_reason for reply in model(server).complete(["good", "bad"])] == ["too_long", "stop"]
    assert texts(model(server).complete(["good"])) == ["bad"]


@pytest.mark.parametrize("status", [400, 401, 403, 500])
def test_no_secret_reaches_an_error_the_log_the_cache_or_the_config(server, monkeypatch, capsys, status):
    monkeypatch.setenv("OPENAI_API_KEY", "key-SECRET\n")
    url = server.url.replace("//", "//me:pass%2FSECRET@") + "?token=query-SECRET"
    llm = model(server, base_url=url, max_retries=1)
    server.script = [None] + [failure(status, "key-SECRET pass/SECRET query-SECRET")] * 2
    with pytest.raises(CadconError) as caught:
        llm.complete(["good", "bad"])
    shown = "".join([*traceback.format_exception(caught.value), *capsys.readouterr(), json.dumps(llm.to_config())])
    assert "SECRET" not in shown
    assert not any(b"SECRET" in file.read_bytes() for file in cache_dir().rglob("*.*"))
    assert server.seen[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:pass/SECRET").decode()
    assert server.seen[0].path == "/v1/chat/completions?token=query-SECRET"


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": "http://me:a/SECRET@127.0.0.1/v1"},
        {"base_url": "me:SECRET@127.0.0.1"},
        {"api_key_env": "sk-SECRET"},
        {"api_key": "SECRET"},
    ],
)
def test_a_misplaced_secret_is_refused_unseen(server, settings):
    with pytest.raises(CadconError) as caught:
        model(server, **settings)
    assert "SECRET" not in str(caught.value)


def test_the_key_and_the_address_come_from_the_environment(server, monkeypatch):
    llm = model(server, base_url=None, api_key_env="MY_KEY")
    with pytest.raises(CadconError, match="variable MY_KEY"):
        llm.complete(["good"])
    monkeypatch.setenv("MY_KEY", "mine")
    llm.complete(["good"])
    assert [request.headers["Authorization"] for request in server.seen] == ["Bearer mine"]


def test_a_damaged_cache_is_named(server):
    (cache_dir() / "llm").mkdir(parents=True)
    (cache_dir() / "llm" / "replies-v1.sqlite").write_bytes(b"not a database" * 99)
    with pytest.raises(CadconError, match=r"replies-v1\.sqlite, cannot be used"):
        model(server).complete(["good"])
    assert not server.seen


def test_two_processes_share_the_work_and_one_takes_over_when_the_other_is_killed(server):
    stuck, killed = threading.Event(), threading.Event()
    flip = server.respond

    def respond(prompt):
        if prompt == PROMPTS[3] and not killed.is_set():
            stuck.set()
            killed.wait(120)
        elif prompt == PROMPTS[-1]:
            other.send_signal(signal.SIGKILL)
            killed.set()
        return flip(prompt)

    server.respond = respond
    code = f"from cadcon_plugin.llm.base import *; LanguageModel.from_config({server.llm}).complete({PROMPTS[:6]})"
    with subprocess.Popen([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(ROOT)}) as other:
        assert stuck.wait(120)
        assert texts(model(server).complete(PROMPTS)) == FLIPPED
    assert server.prompts == PROMPTS[:4] + PROMPTS[6:] + PROMPTS[3:6]
