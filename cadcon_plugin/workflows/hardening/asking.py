"""Which target texts the user is asked to label."""

from collections.abc import Iterable

from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.storage.files import digest


def in_asking_order(texts: Iterable[Example], seed: int) -> list[Example]:
    """At random, whatever the order of the file, so that the answers are a fair sample to score a model on."""
    return sorted(texts, key=lambda text: digest(seed, "ask", text_key(text).encode(errors="replace").decode()))
