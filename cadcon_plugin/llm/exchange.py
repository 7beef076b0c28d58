"""What goes to a language model, and what comes back."""

from dataclasses import dataclass

from cadcon_plugin.errors import counted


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
    server's own word.
    """

    text: str
    finish_reason: str = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0


class TemporaryError(Exception):
    """A failure that may pass, so the request is sent again: after `wait` seconds, if the server said how long."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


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
