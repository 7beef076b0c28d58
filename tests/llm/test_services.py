"""Errors in the shapes that each service sends, from a server on loopback."""

import time
from contextlib import closing
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.llm import dispatch
from cadcon_plugin.llm.base import LanguageModel, Reply
from cadcon_plugin.llm.cache import ReplyCache
from cadcon_plugin.llm.server_errors import delay_asked
from tests.llm.server import Answer, completion, failure
from tests.support import json_lines, write_csv

FLAGGED = {
    "code": 403,
    "message": 'some/model requires moderation on OpenAI. Your input was flagged for "hate"',
    "metadata": {"reasons": ["hate"], "flagged_input": "context length, insufficient_quota"},
}
MODERATION = {
    "openrouter": Answer({"error": FLAGGED}, 403),
    "openrouter after its status": Answer({"error": FLAGGED}),
    "deepseek": failure(400, "Content Exists Risk", "invalid_request_error"),
    "deepseek as detail": Answer({"detail": "Content Exists Risk"}, 400),
    "azure": failure(400, "The response was filtered.", "content_filter"),
    "gemini": Answer({"choices": [{"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
}
VLLM_WORDINGS = [
    "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens (30 in the messages).",
    "'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is 4096 tokens.",
    "max_tokens=8970 cannot be greater than max_model_len=max_total_tokens=4096.",
    "The request exceeds the context window.",
]


def model(server, **settings):
    return LanguageModel.from_config(server.llm | settings)


def gemini(status, message, *details):
    return Answer([{"error": {"code": status, "message": message, "details": list(details)}}], status)


def quota(period):
    return {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]}


@pytest.fixture
def generate(cadcon, server):
    write_csv("in.csv", [["text", "label"], ["a good film", "positive"], ["an awful film", "negative"]])
    back_end = ("--backend", "openai", "--model", "chat", "--base-url", server.url, "--concurrency", 1)
    return lambda *flags: cadcon("generate", "in.csv", "--output", "out.jsonl", *back_end, *flags)


@pytest.fixture
def clock(monkeypatch, server):
    """Waits take no time, and move this clock."""
    time = SimpleNamespace(now=0.0)
    start = dispatch.Dispatcher.__init__

    def with_clock(self, *arguments):
        start(self, *arguments)
        self._stop.wait = lambda seconds: setattr(time, "now", time.now + seconds + 1e-6)

    monkeypatch.setattr(dispatch, "FIRST_WAIT", 0.5)
    monkeypatch.setattr(dispatch, "time", SimpleNamespace(monotonic=lambda: time.now))
    monkeypatch.setattr(dispatch.Dispatcher, "__init__", with_clock)
    return time


@pytest.mark.parametrize("service", MODERATION)
def test_a_moderated_row_is_rejected_and_the_rest_go_on(server, generate, service):
    server.script = [MODERATION[service]]
    summary = generate().json
    assert (summary["rewritten"], summary["rejected"]) == (1, {"content_filter": 1})


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (failure(403, "This project has no access to omni-moderation."), 'may use "chat"'),
        (gemini(400, "API key not valid. Please pass a valid API key."), "refused the key"),
        (gemini(429, "Over quota.", quota("Day"), {"retryDelay": "3s"}), '"Over quota.". Today\'s quota is used up'),
        (failure(429, "Rate limit exceeded: free-models-per-day"), "Today's quota"),
        (failure(402, "Insufficient Balance"), "Add credit"),
    ],
)
def test_what_no_retry_can_mend_stops_at_once(server, answer, words):
    server.script = [answer]
    with pytest.raises(CadconError, match=words):
        model(server).complete(["good", "bad"])
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "answer",
    [
        completion("the film was gr", "error"),
        completion("the film was gr", "insufficient_system_resource"),
        Answer({"choices": [{"message": {"content": "the film was gr"}, "error": {"code": 502, "message": "Lost"}}]}),
        Answer({"object": "error", "message": "The engine died.", "code": 500}),
        Answer([{"error": {"code": 503, "message": "Overloaded."}}]),
        failure(402, headers={"Retry-After": "0.01"}),
    ],
)
def test_a_failure_in_the_body_is_retried_and_never_cached(server, answer):
    server.script = [answer] * 3
    with pytest.raises(CadconError, match="Gave up after 2 attempts"):
        model(server, max_retries=1).complete(["good"])
    assert model(server).complete(["good"]) == [Reply("bad", "stop", 10, 4)]


@pytest.mark.parametrize("reason", ["aborted", "abort", "tool_calls", "a_new_word"])
def test_an_unknown_ending_is_no_whole_reply_and_is_asked_again(server, generate, reason):
    server.script = [completion("a bad fi", reason)]
    assert generate().json["rejected"] == {"unfinished": 1}
    assert generate().json["usage"]["requests"] == 1
    assert json_lines(Path("out.jsonl"))[0]["counterfactual"] == "a bad film"


def test_failures_that_an_earlier_version_cached_are_asked_again(server):
    llm, long = model(server), "good " * 3000
    old = {"a": ("error", 9), "b": ("aborted", 9), long: ("stop", 2048), "c": ("eos_token", 9), "d": ("length", 9)}
    keys, _ = llm._requests(list(old), 0)
    with closing(ReplyCache()) as cache, cache._transaction() as database:
        database.executemany(
            "INSERT INTO replies VALUES (?, 'old', ?, ?, 1)", [(k, *v) for k, v in zip(keys, old.values(), strict=True)]
        )
    assert [reply.finish_reason for reply in llm.complete(list(old))] == ["stop"] * 4 + ["length"]
    assert server.prompts == ["a", "b", long]


@pytest.mark.parametrize("headers", [None, {"Retry-After": "1"}])
def test_a_minute_of_429_is_waited_out(server, clock, headers):
    server.respond = lambda _: failure(429, headers=headers) if clock.now < 65 else "at last"
    assert model(server).complete(["good"])[0].text == "at last"


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (gemini(429, "Over quota.", quota("Minute"), {"retryDelay": "47s"}), 47),
        (gemini(429, "Please retry in 47.5s.", {"retryDelay": "47s"}), 47.5),
        (failure(429, "Please retry after 26 seconds."), 26),
        (failure(429, "Please try again in 1m12s."), 72),
        (failure(429, "Please try again in 20ms."), 0.02),
    ],
)
def test_a_delay_in_the_body_is_honoured(server, clock, answer, seconds):
    server.script = [answer]
    model(server).complete(["good"])
    assert clock.now == pytest.approx(seconds, abs=1e-3)


@given(st.integers(0, 30), st.integers(0, 59), st.integers(0, 599))
def test_any_duration_is_read(hours, minutes, tenths):
    body = f"Limit 3, used 3. Please try again in {hours}h{minutes}m{tenths / 10}s. Visit 2 sites."
    assert delay_asked({}, body) == pytest.approx(hours * 3600 + minutes * 60 + tenths / 10)


@pytest.mark.parametrize("message", VLLM_WORDINGS)
@pytest.mark.parametrize("limit", [4090, 8970])
def test_max_tokens_that_fill_the_window_are_one_error(server, generate, message, limit):
    server.respond = lambda _: Answer({"object": "error", "message": message, "code": 400}, 400)
    result = generate("--max-tokens", limit)
    assert result.status == 2
    assert "Lower --max-tokens" in result.err
    assert len(server.seen) == (1 if "4096" in message else 2)


@pytest.mark.parametrize(
    "answer",
    [
        failure(400, VLLM_WORDINGS[0]),
        gemini(400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096)."),
        failure(429, "Request too large for chat on tokens per min: limit 4096, requested 9000."),
        Answer(completion("of the last part only").body | {"usage": {"prompt_tokens": 4096, "completion_tokens": 5}}),
    ],
    ids=["vllm", "gemini", "openai", "ollama"],
)
def test_one_long_prompt_is_rejected_alone(server, answer):
    server.script = [answer]
    llm, prompts = model(server, max_tokens=3000), ["good " * 6000, "good"]
    assert [reply.finish_reason for reply in llm.complete(prompts)] == ["too_long", "stop"]
    assert llm.cached(prompts)[0] is None


def test_requests_that_fill_a_shared_context_together_then_go_one_at_a_time(server, capsys):
    together = Barrier(3, timeout=10)

    def respond(prompt):
        if len(server.seen) <= 3:
            together.wait()
            return failure(500, "Context size has been exceeded.", 500)
        time.sleep(0.3)
        return prompt if server.busy == 1 else failure(500, "Context size has been exceeded.", 500)

    server.respond = respond
    replies = model(server, concurrency=3, max_retries=1).complete(["a", "b", "c"])
    assert [reply.text for reply in replies] == ["a", "b", "c"]
    assert "one at a time" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("window", "cut_to", "named", "prompt", "reason"),
    [
        (4096, 4096, True, "good " * 900, "too_long"),
        (4096, 4095, False, "好" * 5000, "too_long"),
        (4096, 2050, False, "好" * 4097, "too_long"),
        (3000, 1502, True, "好" * 3001, "too_long"),
        # It fits, but the reply of 100 tokens pushes its start out.
        (3000, 3000, True, "好" * 2950, "too_long"),
        (3000, 1502, True, "好" * 1502, "stop"),
        (4096, 4096, False, "好" * 2048, "stop"),
    ],
    ids=["small excess", "no spaces", "halved", "odd context", "pushed out", "fits", "round by chance"],
)
def test_a_prompt_that_ollama_cuts_is_rejected(server, window, cut_to, named, prompt, reason):
    """Here a token is a character, and spaces are free. Behind a proxy, Ollama is not `named`."""

    def respond(text):
        tokens = len(text.replace("good ", "goods").replace(" ", ""))
        usage = {"prompt_tokens": tokens if tokens <= window else cut_to, "completion_tokens": 100}
        return Answer(completion("bad").body | {"usage": usage, "system_fingerprint": "fp_ollama" * named})

    server.respond = respond
    llm = model(server)
    assert llm.complete([prompt])[0].finish_reason == reason
    assert (llm.cached([prompt])[0] is None) == (reason == "too_long")
