"""Counting what of its texts a model could not read."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted

NOTED_UNKNOWN = 0.01
MANY_UNKNOWN = 0.1


@dataclass
class Coverage:
    texts: int = 0
    cut: int = 0
    max_length: int = 0
    tokens: int = 0
    unknown: int = 0

    def report(self, noun: str = "text") -> None:
        if self.cut:
            messages.note(f"{self.cut:,} of {counted(self.texts, noun)} are cut to max_length, {self.max_length}.")
        share = self.unknown / max(1, self.tokens)
        unknown = f"{share:.0%} of the {counted(self.tokens, 'token')} in the {noun}s are unknown to the backbone"
        if share >= MANY_UNKNOWN:
            messages.warn(
                f"{unknown}, which reads them all alike. Train with one that knows their script and emoji, such as "
                "FacebookAI/xlm-roberta-base."
            )
        elif share >= NOTED_UNKNOWN:
            messages.note(f"{unknown}.")


_by_model: ContextVar[defaultdict[int, Coverage] | None] = ContextVar("coverage", default=None)


def coverage_of(model: object) -> Coverage | None:
    """Where a model adds its counts, if they are being kept."""
    counts = _by_model.get()
    return None if counts is None else counts[id(model)]


@contextmanager
def reporting_coverage(noun: str = "text") -> Iterator[None]:
    """At the end, say once how many texts predicted inside the block were cut, and what share of tokens unknown."""
    if _by_model.get() is not None:
        yield
        return
    counts: defaultdict[int, Coverage] = defaultdict(Coverage)
    token = _by_model.set(counts)
    try:
        yield
    finally:
        _by_model.reset(token)
    if counts:
        max(counts.values(), key=lambda each: (each.unknown, each.cut)).report(noun)
