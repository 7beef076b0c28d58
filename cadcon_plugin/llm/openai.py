"""The `openai` back end."""

import json
import os
import re
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from cadcon_plugin.config.secrets import HIDDEN, without_secrets
from cadcon_plugin.config.types import Count, CountFromZero, NonNegative, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, setting_name, shorten
from cadcon_plugin.llm import server_errors
from cadcon_plugin.llm.base import SHORTEST_CONTEXT, LanguageModel, Reply, Request, TemporaryError
from cadcon_plugin.llm.endpoint import Endpoint

OPENAI_URL = "https://api.openai.com/v1"
KEY_VARIABLE, URL_VARIABLE = "OPENAI_API_KEY", "OPENAI_BASE_URL"
# Ollama cuts a prompt to its context, to a token less, or to half of it and up to three more. Contexts are round.
_ROUND_CONTEXT, _NEAR_ROUND = 512, (-1, 0, 1, 2, 3)
_SPARE_PADDING = 8
_SERVER_FAILED = ("error", "insufficient_system_resource")
_ON_REFUSAL = {
    "max_tokens": "so the limit is sent as max_completion_tokens",
    "temperature": "so it samples at its own",
}


@LanguageModel.register("openai")
class OpenAIModel(LanguageModel):
    """A chat model at OpenAI or, with `base_url`, at any compatible server such as vLLM, Ollama or llama.cpp.

    Without `base_url`, OPENAI_BASE_URL is used if it is set. OPENAI_API_KEY goes only to that server and to OpenAI.
    Any other gets the key in the environment variable that `api_key_env` names, or none. Without `max_tokens`, the
    server's own limit holds. `max_retries` counts the repeats of a request that failed for a passing cause, and
    `timeout` is in seconds.

    A repeat waits as long as the server asks, up to ten minutes, or else half a second, doubling each time; after a
    429 it triples, to outlast a limit by the minute. When the work stops, requests under way get three seconds. A
    refused `temperature` is left out, and a refused `max_tokens` is sent as max_completion_tokens.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key_env: str | None = None,
        temperature: NonNegative | None = 0.0,
        max_tokens: Count | None = None,
        concurrency: Count = 8,
        requests_per_minute: Positive | None = None,
        max_retries: CountFromZero = 6,
        timeout: Positive = 600.0,
    ) -> None:
        if api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", api_key_env):
            raise CadconError(
                f"{setting_name('api_key_env')} is the name of an environment variable, in capitals, and not the key."
            )
        self.model = model
        self._given_endpoint = None if base_url is None else Endpoint.parse(base_url, setting_name("base_url"))
        # Saved with no address, OpenAI's variable would follow whichever address is given to that config later.
        self.api_key_env = None if base_url is None and api_key_env == KEY_VARIABLE else api_key_env
        self.temperature = temperature
        self.max_tokens = max_tokens
        self.concurrency = concurrency
        self.requests_per_minute = requests_per_minute
        self.max_retries = max_retries
        self.timeout = timeout
        self._client: Any = None
        self._reached = False
        self._refused: dict[str, int] = {}
        self._is_crowded = False
        self._is_ollama = False

    @property
    def endpoint(self) -> Endpoint:
        return self._given_endpoint or _default_endpoint()

    @property
    def owns_openai_variables(self) -> bool:
        """Whether this is the server that the environment's OPENAI_ variables are meant for."""
        return self.endpoint.is_openai or self.endpoint.origin == _default_endpoint().origin

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or (KEY_VARIABLE if self.owns_openai_variables else None)

    def to_config(self) -> dict[str, Any]:
        address = self._given_endpoint and self._given_endpoint.url
        return super().to_config() | {"base_url": address, "api_key_env": self.api_key_env}

    def identity(self) -> Mapping[str, Any]:
        return {"type": "openai", "server": self.endpoint.url, "model": self.model}

    def destination(self) -> str:
        return f"{self.model} at {self.endpoint.url}"

    def prepare(self) -> None:
        from openai import DefaultHttpxClient, Omit, OpenAI

        endpoint, key = self.endpoint, self._key()
        if not key and (endpoint.is_openai or self.api_key_env):
            raise CadconError(f"{endpoint.url} needs a key. Put it in the environment variable {self.key_variable}.")
        if not (key.isascii() and key.isprintable()):
            raise CadconError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        headers: dict[str, Any] = {}
        if not self.owns_openai_variables:
            headers = dict.fromkeys(_headers_from_environment(), Omit()) | {"Authorization": f"Bearer {key or 'none'}"}
        # The client's own retries would ignore our rate limit, and would repeat a request that no quota is left for.
        self._client = OpenAI(
            api_key=key or "none",
            base_url=endpoint.url,
            default_headers=headers | endpoint.headers,
            default_query=endpoint.query,
            timeout=self.timeout,
            max_retries=0,
            # A redirect would take the texts to a server that the user did not name.
            http_client=DefaultHttpxClient(follow_redirects=False),
        )
        self._create = self._client.chat.completions.with_raw_response.create
        self._turn = threading.Lock()

    def release(self) -> None:
        self._client.close()

    def answer(self, request: Request) -> Reply:
        reply = self._send(request)
        return replace(reply, finish_reason="too_long") if self._overflowed(request, reply) else reply

    def _overflowed(self, request: Request, reply: Reply) -> bool:
        """Ollama drops part of a prompt that does not fit its context, or that the reply pushes out, and says nothing.

        So the prompt is sent again, padded to the length of both. Only a server with room counts them all.
        """
        total = reply.prompt_tokens + reply.completion_tokens
        if reply.finish_reason != "stop" or total < SHORTEST_CONTEXT or not reply.prompt_tokens:
            return False
        # A proxy may hide that the server is Ollama.
        is_round = any((reply.prompt_tokens - offset) % _ROUND_CONTEXT == 0 for offset in _NEAR_ROUND)
        if self.endpoint.is_openai or not (self._is_ollama or is_round):
            return False
        padded = request.prompt + " x" * (reply.completion_tokens + _SPARE_PADDING)
        probe = replace(request, prompt=padded, max_tokens=1 if self._is_ollama else request.max_tokens)
        return self._send(probe).prompt_tokens <= total

    def _send(self, request: Request) -> Reply:
        import openai

        settings: dict[str, Any] = {}
        if request.temperature is not None and "temperature" not in self._refused:
            settings["temperature"] = request.temperature
        if request.max_tokens is not None:
            # Some compatible servers know only the old name, and pass over the new one in silence.
            settings["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = request.max_tokens
        try:
            chat = [{"role": "user", "content": request.prompt}]
            with self._turn if self._is_crowded else nullcontext():
                response = self._create(model=self.model, messages=chat, **settings).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            raise self._connection_error(error.__cause__ or error) from None
        self._reached = True
        status, complaint = response.status_code, response.text
        if response.is_success:
            answer = self._reply(response)
            if isinstance(answer, Reply):
                return answer
            complaint = json.dumps(answer)
        # Moderation comes first, because its complaint may quote the user's text.
        if status in (200, 400, 403, 422, 451) and server_errors.MODERATED.search(complaint):
            return Reply("", "content_filter")
        if status in (400, 422) and self._learn_refused_setting(complaint, settings):
            return self._send(request)
        if window := server_errors.window_filled_by_reply(complaint, request):
            raise CadconError(
                f"{setting_name('max_tokens')} is {request.max_tokens:,}, and {self.model} has room for {window:,} "
                f"tokens of prompt and reply together. Lower {setting_name('max_tokens')}, or leave it out."
            )
        if status == 413 or (status in (200, 400, 422, 429) and server_errors.TOO_LONG.search(complaint)):
            return Reply("", "too_long")
        raise self._failure(status, response.headers, complaint)

    def _reply(self, response: Any) -> Reply | dict[str, Any]:
        """The reply or, where a server failed after it had sent its status, the error."""
        try:
            body = response.json()
            body = body[0] if isinstance(body, list) else body
            if body.get("error") or body.get("object") == "error":
                return {"error": body.get("error") or body}
            self._is_ollama |= body.get("system_fingerprint") == "fp_ollama"
            usage = body.get("usage") or {}
            tokens = (int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0))
            if not body.get("choices"):
                return Reply("", "no_choices", *tokens)
            choice = body["choices"][0]
            if choice.get("error") or choice.get("finish_reason") in _SERVER_FAILED:
                return {"error": choice.get("error") or f"The reply ended with {choice['finish_reason']}"}
            message = choice.get("message") or {}
            if message.get("refusal"):
                return Reply(str(message["refusal"]), "refusal", *tokens)
            content = message.get("content") or ""
            if not isinstance(content, str):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            return Reply(content, str(choice.get("finish_reason") or "stop"), *tokens)
        except (ValueError, TypeError, AttributeError, LookupError):
            raise CadconError(
                f"{self.endpoint.url} sent something other than a chat completion: {self._quote(response.text)} "
                f"Check {setting_name('base_url')}, which usually ends in /v1."
            ) from None

    def _learn_refused_setting(self, complaint: str, settings: Mapping[str, Any]) -> bool:
        for name, consequence in _ON_REFUSAL.items():
            if name in settings and name in complaint and server_errors.UNSUPPORTED.search(complaint):
                # Several threads may be refused at once, and only the first tells the user.
                if self._refused.setdefault(name, threading.get_ident()) == threading.get_ident():
                    messages.note(f"{self.model} refuses the setting {name}, {consequence}.")
                return True
        return False

    def _connection_error(self, cause: BaseException) -> Exception:
        kind = type(cause).__name__
        text = f"{self.endpoint.url} did not answer ({kind}: {self._hide_secrets(str(cause))})."
        if kind.startswith("Connect") and not self._reached:
            return CadconError(f"{text} Check {setting_name('base_url')}, and that the server is running.")
        return TemporaryError(text)

    def _failure(self, status: int, headers: Mapping[str, str], complaint: str) -> Exception:
        server = self.endpoint.url
        if status == 401 or server_errors.BAD_KEY.search(complaint):
            # The server's own words are left out: OpenAI's repeat a part of the key.
            return CadconError(f"{server} refused the key ({status}). {self._key_advice()}")
        if 300 <= status < 400:
            target = self._hide_secrets(without_secrets(headers.get("location", ""), "url"))
            return CadconError(
                f'{server} redirects to "{shorten(target, 200)}", and nothing was sent there. '
                f"If you trust that server, give it as {setting_name('base_url')}."
            )
        text = f"{server} answered {status}: {self._quote(complaint)}"
        # OpenRouter's 402 has this header while other requests hold the credit.
        if (status == 402 and "retry-after" not in headers) or server_errors.NO_CREDIT.search(complaint):
            return CadconError(f"{text} The quota is used up. Add credit, and run this again.")
        if server_errors.DAILY_QUOTA.search(complaint):
            return CadconError(f"{text} Today's quota is used up. Run this again tomorrow.")
        if server_errors.CROWDED.search(complaint):
            self._is_crowded = True
            return TemporaryError(f"{text} Requests now go one at a time. For more, give the server a longer context.")
        if status in (402, 408, 409, 429) or not 400 <= status < 500:
            return TemporaryError(text, server_errors.delay_asked(headers, complaint), rate_limit=status == 429)
        if status == 403:
            return CadconError(f'{text} The key must be one that may use "{self.model}". {self._key_advice()}')
        return CadconError(
            f'{text} Check the model "{self.model}", its settings, and {setting_name("base_url")} '
            "(it often ends in /v1)."
        )

    def _key_advice(self) -> str:
        if self.key_variable:
            return f"Check the environment variable {self.key_variable}."
        return (
            f"{KEY_VARIABLE} goes only to OpenAI and to {URL_VARIABLE}. "
            f"Name the variable that holds this server's key with {setting_name('api_key_env')}."
        )

    def _quote(self, body: str) -> str:
        text = server_errors.message_in(body)
        return f'"{shorten(" ".join(self._hide_secrets(text).split()), 300)}".'

    def _key(self) -> str:
        return os.environ.get(self.key_variable or "", "").strip()

    def _hide_secrets(self, text: str) -> str:
        secrets = sorted(filter(None, [self._key(), *self.endpoint.secrets]), key=len, reverse=True)
        return re.sub("|".join([*map(re.escape, secrets), r"\bsk-[\w*-]{8,}"]), HIDDEN, text)


def _default_endpoint() -> Endpoint:
    return Endpoint.parse(os.environ.get(URL_VARIABLE) or OPENAI_URL, URL_VARIABLE)


def _headers_from_environment() -> list[str]:
    """The names of those that the official client fills from OPENAI_ variables, besides the key's."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")]
    return ["OpenAI-Organization", "OpenAI-Project", *(name for name in custom if name.lower() != "authorization")]
