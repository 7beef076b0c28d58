from collections.abc import Iterator
from random import Random

from cadcon_plugin import Augmenter, Example, Variant


@Augmenter.register("typos")
class Typos(Augmenter):
    """Doubles each letter with probability `rate`, as a sticky key would."""

    def __init__(self, rate: float = 0.05) -> None:
        self.rate = rate

    def augment(self, example: Example, rng: Random) -> Iterator[Variant]:
        text = "".join(char * 2 if char.isalpha() and rng.random() < self.rate else char for char in example.text)
        if text != example.text:
            yield Variant(text, label=example.label)
