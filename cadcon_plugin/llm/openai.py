"""The `openai` back end."""

import json
import os
import re
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from cadcon_plugin.config.secrets import HIDDEN
from cadcon_plugin.config.types import Count, CountFromZero, NonNegative, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.llm import server_errors
from cadcon_plugin.llm.base import LanguageModel, Reply, Request, TemporaryError
from cadcon_plugin.llm.endpoint import Endpoint

OPENAI_URL = "https://api.openai.com/v1"
KEY_VARIABLE = "OPENAI_API_KEY"
_SERVER_FAILED = ("error", "insufficient_system_resource")
_ON_REFUSAL = {
    "max_tokens": "so the limit is sent as max_completion_tokens",
    "temperature": "so it samples at its own",
}


@LanguageModel.register("openai")
class OpenAIModel(LanguageModel):
    """A chat model at OpenAI or, with `base_url`, at any compatible server such as vLLM, Ollama or llama.cpp.

    The key is read from the environment variable named by `api_key_env`. Without `base_url`, OPENAI_BASE_URL is used
    if it is set. Without `max_tokens`, the server's own limit holds. `max_retries` counts the repeats of a request
    that failed for a passing cause, and `timeout` is in seconds.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key_env: str = KEY_VARIABLE,
        temperature: NonNegative | None = 0.0,
        max_tokens: Count | None = None,
        concurrency: Count = 8,
        requests_per_minute: Positive | None = None,
        max_retries: CountFromZero = 6,
        timeout: Positive = 600.0,
    ) -> None:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", api_key_env):
            raise CadconError("api_key_env is the name of an environment variable, in capitals, and not the key.")
        self.model = model
        self._given_endpoint = None if base_url is None else Endpoint.parse(base_url, "base_url")
        self.api_key_env = api_key_env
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

    @property
    def endpoint(self) -> Endpoint:
        variable = "OPENAI_BASE_URL"
        return self._given_endpoint or Endpoint.parse(os.environ.get(variable) or OPENAI_URL, variable)

    def to_config(self) -> dict[str, Any]:
        return super().to_config() | {"base_url": self._given_endpoint and self._given_endpoint.url}

    def identity(self) -> Mapping[str, Any]:
        return {"type": "openai", "server": self.endpoint.url, "model": self.model}

    def destination(self) -> str:
        return f"{self.model} at {self.endpoint.url}"

    def prepare(self) -> None:
        from openai import OpenAI

        endpoint, key = self.endpoint, self._key()
        if not key and (endpoint.url == OPENAI_URL or self.api_key_env != KEY_VARIABLE):
            raise CadconError(f"{endpoint.url} needs a key. Put it in the environment variable {self.api_key_env}.")
        if not (key.isascii() and key.isprintable()):
            raise CadconError(f"{self.api_key_env} holds a character that no key has. Copy the key again.")
        # The client's own retries would ignore our rate limit, and would repeat a request that no quota is left for.
        self._client = OpenAI(
            api_key=key or "none",
            base_url=endpoint.url,
            default_headers=endpoint.headers,
            default_query=endpoint.query,
            timeout=self.timeout,
            max_retries=0,
        )
        self._create = self._client.chat.completions.with_raw_response.create
        self._turn = threading.Lock()

    def release(self) -> None:
        self._client.close()

    def answer(self, request: Request) -> Reply:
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
            return self.answer(request)
        if window := server_errors.window_filled_by_reply(complaint, request):
            raise CadconError(
                f"max_tokens is {request.max_tokens:,}, and {self.model} has room for {window:,} tokens of prompt and "
                "reply together. Lower max_tokens, or leave it out."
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
                "Check base_url, which usually ends in /v1."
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
            return CadconError(f"{text} Check base_url, and that the server is running.")
        return TemporaryError(text)

    def _failure(self, status: int, headers: Mapping[str, str], complaint: str) -> Exception:
        server = self.endpoint.url
        if status == 401 or server_errors.BAD_KEY.search(complaint):
            # The server's own words are left out: OpenAI's repeat a part of the key.
            return CadconError(
                f"{server} refused the key ({status}). Check the environment variable {self.api_key_env}."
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
        if status in (402, 408, 409, 429) or not 300 <= status < 500:
            return TemporaryError(text, server_errors.delay_asked(headers, complaint), rate_limit=status == 429)
        if status == 403:
            return CadconError(f'{text} Check that the key in {self.api_key_env} may use "{self.model}".')
        return CadconError(f'{text} Check the model "{self.model}", its settings, and base_url (it often ends in /v1).')

    def _quote(self, body: str) -> str:
        text = server_errors.message_in(body)
        return f'"{shorten(" ".join(self._hide_secrets(text).split()), 300)}".'

    def _key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip()

    def _hide_secrets(self, text: str) -> str:
        secrets = sorted(filter(None, [self._key(), *self.endpoint.secrets]), key=len, reverse=True)
        return re.sub("|".join([*map(re.escape, secrets), r"\bsk-[\w*-]{8,}"]), HIDDEN, text)
