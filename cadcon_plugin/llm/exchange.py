"""What goes to a language model, and what comes back."""

from dataclasses import dataclass

from cadcon_plugin.console.errors import counted

BYTES_IN_A_TOKEN = 4
"""Roughly, for estimates."""
_OTHER_WORDS = {
    "stop": ("eos", "eos_token", "end_turn", "stop_sequence", "complete"),
    "length": ("max_tokens", "model_length"),
    "content_filter": ("safety", "recitation", "prohibited_content", "blocklist", "sensitive"),
}
_OUR_WORD = {other: ours for ours, others in _OTHER_WORDS.items() for other in others}


@dataclass(frozen=True, kw_only=True)
class Request:
    prompt: str
    temperature: float | None
    """None leaves it to the model."""
    max_tokens: int | None
    seed: int
    """For a back end that can seed its sampling. It is the same for the same prompt and attempt."""


@dataclass(frozen=True)
class Reply:
    """`finish_reason` is `stop` for a whole reply.

    Otherwise it is `length`, `content_filter`, `refusal`, `no_choices`, `too_long` (the prompt does not fit) or a
    server's own word, which means that the reply was broken off.
    """

    text: str
    finish_reason: str = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __post_init__(self) -> None:
        # Gemini writes "content_filter: PROHIBITED_CONTENT".
        word = str(self.finish_reason or "stop").partition(":")[0].lower()
        object.__setattr__(self, "finish_reason", _OUR_WORD.get(word, word))

    @property
    def is_final(self) -> bool:
        """Whether it may be kept. A server that broke off may finish next time, or get a longer context."""
        return self.finish_reason in ("stop", "length", "content_filter", "refusal", "no_choices")


class TemporaryError(Exception):
    """A failure that may pass, so the request is sent again: after `wait` seconds, if the server said how long."""

    def __init__(self, message: str, wait: float | None = None, rate_limit: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.rate_limit = rate_limit


@dataclass
class Usage:
    """The replies and tokens that were paid for, and the replies that the cache gave."""

    requests: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def add(self, reply: Reply) -> None:
        self.requests += 1
        self.prompt_tokens += reply.prompt_tokens
        self.completion_tokens += reply.completion_tokens

    def __str__(self) -> str:
        return (
            f"{counted(self.requests, 'request')} used {self.prompt_tokens:,} prompt tokens and "
            f"{self.completion_tokens:,} completion tokens; the cache answered {self.cached:,}."
        )
