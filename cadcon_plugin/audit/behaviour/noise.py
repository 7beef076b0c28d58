"""Suites that add something beside the point, or change how a text is typed."""

from collections.abc import Sequence
from itertools import islice, pairwise
from random import Random
from typing import Annotated

import regex
from pydantic import Field

from cadcon_plugin.audit.behaviour.base import Suite
from cadcon_plugin.text.words import splice

Choices = Annotated[Sequence[str], Field(min_length=1)]

# An edit later than this could be cut off by a short max_length, and look harmless.
_WITHIN_WORDS = 40
_SENTENCES = (
    "It is Tuesday.",
    "I am writing this on the train.",
    "The table has four legs.",
    "This was posted in the afternoon.",
    "There is a door on the left.",
)
_HASHTAGS = ("#tuesday", "#update", "#post", "#today", "#thread")
_PLAIN_WORD = regex.compile(r"(?<![^\s\"(])(?:\p{L}\p{M}*){4,}(?![^\s.,;!?\")])")


def _added(text: str, addition: str) -> str:
    return f"{text.rstrip()} {addition}" if len(text.split()) <= _WITHIN_WORDS else f"{addition} {text}"


@Suite.register("neutral_sentence")
class NeutralSentence(Suite):
    """Adds one of `sentences`, which have no bearing on any label."""

    def __init__(self, sentences: Choices = _SENTENCES) -> None:
        self.sentences = sentences

    def edit(self, text: str, rng: Random) -> str:
        return _added(text, rng.choice(self.sentences))


@Suite.register("hashtag")
class NeutralHashtag(Suite):
    """Adds one of `hashtags`, which have no bearing on any label."""

    def __init__(self, hashtags: Choices = _HASHTAGS) -> None:
        self.hashtags = hashtags

    def edit(self, text: str, rng: Random) -> str:
        return _added(text, rng.choice(self.hashtags))


@Suite.register("case")
class CaseChange(Suite):
    """Writes the text in lower case or in capitals."""

    def edit(self, text: str, rng: Random) -> str | None:
        changed = [each for each in (text.lower(), text.upper()) if each != text]
        return rng.choice(changed) if changed else None


@Suite.register("typo")
class SwappedLetters(Suite):
    """Swaps two neighbouring letters inside one word."""

    def edit(self, text: str, rng: Random) -> str | None:
        swaps = []
        for word in islice(_PLAIN_WORD.finditer(text), _WITHIN_WORDS // 2):
            inner = list(regex.finditer(r"\X", text, pos=word.start(), endpos=word.end()))[1:-1]
            if own := [(a.start(), b.end(), b[0] + a[0]) for a, b in pairwise(inner) if a[0] != b[0]]:
                swaps.append(own)
        return splice(text, [rng.choice(rng.choice(swaps))]) if swaps else None
