"""A plugin that lets a test watch, hold up and crash the workers of a sweep."""

import os
import time
from pathlib import Path

from cadcon_plugin import Augmenter


@Augmenter.register("odd")
class Odd(Augmenter):
    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, examples, context):
        with open("started.txt", "a") as file:
            file.write(f"{self.name} {os.getpid()}\n")
        if self.name == "crash" and not Path("mended").exists():
            os._exit(7)
        while self.name == "held" and not Path("mended").exists():
            time.sleep(0.1)

    def augment(self, example, rng):
        return []
