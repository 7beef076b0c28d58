"""The language model interface."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

from cadcon_plugin.config.registry import Component
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, setting_name
from cadcon_plugin.llm.cache import ReplyCache
from cadcon_plugin.llm.dispatch import Dispatcher
from cadcon_plugin.llm.exchange import Reply, Request, TemporaryError, Usage
from cadcon_plugin.storage.files import digest, seed_from

__all__ = ["LanguageModel", "Reply", "Request", "TemporaryError"]

# Greedy decoding would only repeat itself, so later attempts sample at least this warmly.
RETRY_TEMPERATURE = 0.7
# No model's context is shorter. A lower count is of the part that a server had not cached, or is made up.
SHORTEST_CONTEXT = 256
_PACING = ("batch_size", "concurrency", "requests_per_minute", "max_retries", "timeout", "device")


class LanguageModel(Component):
    """Answers prompts. Callers use `complete`; a back end defines `answer` or, for many at once, `answer_batch`.

    The cache, threads, rate limit and back-off come with this class, and follow the attributes below, which a
    subclass may set. A back end raises `TemporaryError` to be called again, and `CadconError` to stop the work.
    """

    kind = "language model"
    builtins = "cadcon_plugin.llm"

    temperature: float | None = 0.0
    max_tokens: int | None = None
    batch_size: int = 1
    concurrency: int = 1
    requests_per_minute: float | None = None
    max_retries: int = 6

    def answer(self, request: Request) -> Reply | str:
        """Call the model once. With `concurrency` above 1, several threads call this at a time."""
        raise NotImplementedError(f"{type(self).__name__} must define answer(request).")

    def answer_batch(self, requests: Sequence[Request]) -> Sequence[Reply | str]:
        """Answer up to `batch_size` requests of like length."""
        return [self.answer(request) for request in requests]

    def prepare(self) -> None:
        """Load or connect. It is called before each round of requests, and never if the cache has every reply."""

    def release(self) -> None:
        """Free what `prepare` took. It is called after each round, so that training has the memory."""

    def identity(self) -> Mapping[str, Any]:
        """The JSON facts that decide a reply, besides the request. They are part of its key in the cache."""
        return {name: value for name, value in self.to_config().items() if name not in _PACING}

    def destination(self) -> str:
        """Where the prompts go, in words for the user."""
        return self.title()

    @cached_property
    def usage(self) -> Usage:
        """What this object has spent so far."""
        return Usage()

    def complete(self, prompts: Sequence[str], attempt: int = 0) -> list[Reply]:
        """A reply to each prompt, in order. Only prompts that the cache lacks reach the model, each of them once.

        Each `attempt` above 0 is another draw, with its own place in the cache. If the work stops, the replies so far
        are in the cache.
        """
        keys, requests = self._requests(prompts, attempt)
        paid_before = self.usage.requests
        with closing(ReplyCache()) as cache:
            replies = _recall(cache, requests)
            while missing := [key for key in requests if key not in replies]:
                with cache.claim(missing) as mine:
                    if mine:
                        replies |= self._ask({key: requests[key] for key in mine}, cache)
                replies |= _recall(cache, {key: requests[key] for key in missing if key not in replies})
                if others := [key for key in missing if key not in replies]:
                    messages.say(
                        f"Another run took on {counted(len(others), 'prompt')}. Waiting, if it is still going."
                    )
                    cache.wait_for(others)
        self.usage.cached += len(prompts) - (self.usage.requests - paid_before)
        if self.max_tokens and len(replies) > 1 and all(one.finish_reason == "too_long" for one in replies.values()):
            raise CadconError(
                f"No prompt fits {self.destination()} beside a reply of {self.max_tokens:,} tokens. "
                f"Lower {setting_name('max_tokens')}, or give the model a longer context."
            )
        return [replies[key] for key in keys]

    def cached(self, prompts: Sequence[str], attempt: int = 0) -> list[Reply | None]:
        """What `complete` would give without calling the model: a reply, or None."""
        keys, requests = self._requests(prompts, attempt)
        with closing(ReplyCache()) as cache:
            replies = _recall(cache, requests)
        return [replies.get(key) for key in keys]

    def _requests(self, prompts: Sequence[str], attempt: int) -> tuple[list[str], dict[str, Request]]:
        if isinstance(prompts, str):
            raise TypeError("Give a list of prompts, not one string.")
        temperature = None if self.temperature is None else float(self.temperature)
        if attempt and temperature is not None:
            temperature = max(temperature, RETRY_TEMPERATURE)
        settings = digest(self.identity(), temperature, self.max_tokens, attempt)
        keys = [digest(settings, prompt) for prompt in prompts]
        return keys, {
            key: Request(
                prompt=prompt, temperature=temperature, max_tokens=self.max_tokens, seed=seed_from(prompt, attempt)
            )
            for key, prompt in zip(keys, prompts, strict=True)
        }

    def _ask(self, requests: Mapping[str, Request], cache: ReplyCache) -> dict[str, Reply]:
        messages.say(f"Sending {counted(len(requests), 'prompt')} to {self.destination()}.")
        self.prepare()
        keys = list(requests)
        if self.batch_size > 1:
            keys.sort(key=lambda key: len(requests[key].prompt))
        replies: dict[str, Reply] = {}
        lock = threading.Lock()

        def work(batch: list[str]) -> None:
            for key, answer in zip(batch, self.answer_batch([requests[key] for key in batch]), strict=True):
                reply = Reply(answer) if isinstance(answer, str) else answer
                # JSON can carry half of a surrogate pair, which no file can hold.
                reply = replace(reply, text=reply.text.encode(errors="replace").decode())
                if _prompt_was_cut(requests[key], reply):
                    reply = replace(reply, finish_reason="too_long")
                if reply.is_final:
                    cache.write(key, reply)
                with lock:
                    replies[key] = reply
                    self.usage.add(reply)
                    bar.update()

        batches = [keys[start : start + self.batch_size] for start in range(0, len(keys), self.batch_size)]
        try:
            with messages.progress("asking the model", len(keys), "prompt") as bar:
                Dispatcher(work, self.concurrency, self.requests_per_minute, self.max_retries).run(batches)
        finally:
            self.release()
        return replies


def _recall(cache: ReplyCache, requests: Mapping[str, Request]) -> dict[str, Reply]:
    """Earlier versions also kept failures. They are dropped, and so asked again."""
    replies = cache.read(requests)
    failed = {key for key, reply in replies.items() if not reply.is_final or _prompt_was_cut(requests[key], reply)}
    cache.discard(failed)
    return {key: reply for key, reply in replies.items() if key not in failed}


def _prompt_was_cut(request: Request, reply: Reply) -> bool:
    """Some servers shorten a prompt in silence. It is plain when fewer tokens were read than the prompt has words."""
    return SHORTEST_CONTEXT <= reply.prompt_tokens < len(request.prompt.split())
