"""Choosing settings that suit the data and the hardware, and working out how long they will take."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from cadcon_plugin.augmenters.changed_sentences import ChangedSentences
from cadcon_plugin.config.configurable import Configurable
from cadcon_plugin.config.types import Count, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.data.example import Example, Text, count_rewrites
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.text.language import is_english
from cadcon_plugin.workflows.planning.backbones import Backbone, find_backbone, shipped_backbones
from cadcon_plugin.workflows.planning.hardware import Hardware, Speed, find_hardware, measure_speed
from cadcon_plugin.workflows.planning.recipes import BATCH_SIZE, PLAIN, SENTENCE_PAIRS, Recipe

_LARGER_BATCHES = (64, 32)
_MOST_BATCH_TOKENS, _FEWEST_STEPS = 2048, 500
_SAMPLE = 2000
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|\S")
_TOKENS_PER_PIECE = 1.1
_MOST_EPOCHS = 8
_GPU_SECONDS = 3600
# A larger backbone is offered only to a GPU with this many GiB, for three texts an original at full length.
_GPU_BACKBONES = {"roberta_large": 38, "roberta_base": 14, "distilroberta": 7}
_MULTILINGUAL_GPU_BACKBONES = {"xlm_roberta_base": 14}
_PROBE_TEXTS = 12 * 1000


@dataclass(frozen=True)
class Schedule(Configurable):
    """Enough epochs for `steps` steps and at least `min_epochs`, or one fewer than that from `large_file` rows.

    The best epoch is kept, so too many cost only time. `rate_factor` scales the backbone's usual learning rate.
    """

    steps: Count = 300
    min_epochs: Count = 3
    large_file: Count = 50_000
    rate_factor: Positive = 1

    def epochs(self, originals: int) -> int:
        if originals >= self.large_file:
            return max(1, self.min_epochs - 1)
        return max(self.min_epochs, min(_MOST_EPOCHS, math.ceil(self.steps / math.ceil(originals / BATCH_SIZE))))


@dataclass(frozen=True)
class TrainingPlan:
    hardware: Hardware
    backbone: Backbone
    max_length: int
    epochs: int
    originals: int
    rewrites: int
    lengths: np.ndarray
    """The estimated tokens of a sample of the texts."""
    speed: Speed | None = None
    sentence_tokens: float = 0
    """The estimated tokens of the changed sentences that an epoch draws for an original, on average."""

    @property
    def share_that_fits(self) -> float:
        return float(np.mean(self.lengths <= self.max_length))

    @property
    def mean_length(self) -> float:
        return float(np.minimum(self.lengths, self.max_length).mean())

    @property
    def batch_size(self) -> int:
        """Larger for many short texts, where a small step would spend half of its time on the weights' upkeep."""
        tokens = self.mean_length * (1 + self.rewrites / self.originals)
        most = min(self.originals / _FEWEST_STEPS, _MOST_BATCH_TOKENS / tokens)
        return next((size for size in _LARGER_BATCHES if size <= most), BATCH_SIZE)

    def classifier(self) -> dict[str, Any]:
        return {"type": "classifier", "backbone": self.backbone.name, "max_length": self.max_length}

    def trainer(self, metric: str | None) -> dict[str, Any]:
        trainer = {"epochs": self.epochs, "batch_size": self.batch_size, "learning_rate": self.backbone.learning_rate}
        return trainer | ({"validation_metric": metric} if metric else {})

    def texts(self, method: Recipe) -> float:
        """An epoch's work, in texts of the mean length."""
        sentences = method.adds_sentences * self.sentence_tokens / self.mean_length
        return self.originals * (1 + method.copies + sentences) + self.rewrites * method.use_counterfactuals

    def seconds(self, method: Recipe, validation_texts: int = 0, test_texts: int = 0) -> float:
        """For one run, less its probe."""
        assert self.speed is not None
        trained, read = self.epochs * self.texts(method), self.epochs * validation_texts + test_texts
        steps = self.epochs * math.ceil(self.originals / self.batch_size)
        return self.speed.seconds(trained * self.mean_length, read * self.mean_length, steps)

    @property
    def probed_texts(self) -> int:
        return min(_PROBE_TEXTS, 12 * self.originals)

    def probe_seconds(self, method: Recipe) -> float:
        return self.seconds(PLAIN, test_texts=self.probed_texts) if method.probes else 0


def make_plan(
    train: Sequence[Example],
    method: Recipe,
    backbone: str | None,
    max_length: int | None,
    epochs: int | None,
    device: Any = "auto",
    seconds: float | None = None,
    smallest: bool = False,
) -> TrainingPlan:
    """The best backbone whose run fits in `seconds`, or else the smallest.

    `smallest` is the same on any hardware, and its plan has no speed.
    """
    hardware = find_hardware(device)
    sample = fixed_sample(train, _SAMPLE)
    lengths = np.array([estimate_tokens(text) for example in sample for text in example.texts])
    rewrites = count_rewrites(train)
    english = is_english(example.text for example in sample)
    if backbone is None and not english:
        messages.note("These texts are not mostly English words, so the backbone is a multilingual one.")
    candidates = [find_backbone(backbone)] if backbone else suitable_backbones(hardware, english)
    for candidate in candidates[-1:] if smallest else candidates:
        longest = min(candidate.shape.positions, 256) if candidate.shape else 256
        length = max_length or min(longest, max(32, 16 * math.ceil(np.quantile(lengths, 0.95) / 16)))
        plan = TrainingPlan(
            hardware, candidate, length, epochs or Schedule().epochs(len(train)), len(train), rewrites, lengths
        )
        plan = replace(plan, sentence_tokens=_sentence_tokens(sample))
        if candidate.shape is not None and not smallest:
            texts = round(plan.batch_size * plan.texts(method) / len(train))
            plan = replace(plan, speed=measure_speed(candidate.shape, hardware.device, texts, round(plan.mean_length)))
            if plan.seconds(method) <= (seconds or _GPU_SECONDS):
                break
    return plan


def suitable_backbones(hardware: Hardware, english: bool) -> list[Backbone]:
    """The best first."""
    shipped = shipped_backbones()
    gigabytes = hardware.gigabytes or (_GPU_BACKBONES["distilroberta"] if hardware.device == "mps" else 0)
    larger, smallest = (_GPU_BACKBONES, "minilm") if english else (_MULTILINGUAL_GPU_BACKBONES, "minilm_multilingual")
    return [*(shipped[key] for key, needed in larger.items() if gigabytes >= needed), shipped[smallest]]


def estimate_tokens(text: Text) -> int:
    """With no tokenizer, which would be a download."""
    return 2 + round(_TOKENS_PER_PIECE * len(_PIECE.findall(f"{text.text} {text.text_pair or ''}")))


def _sentence_tokens(sample: Sequence[Example]) -> float:
    augmenter, rng = ChangedSentences(SENTENCE_PAIRS), Random(0)
    return sum(estimate_tokens(each) for example in sample for each in augmenter.augment(example, rng)) / len(sample)


def is_lopsided(examples: Sequence[Example]) -> bool:
    counts = Counter(example.label for example in examples).values()
    return max(counts) >= 3 * min(counts)


def duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    for unit, size, below in (("minute", 60, 90), ("hour", 3600, 48)):
        if seconds < size * below:
            return f"about {counted(round(seconds / size), unit)}"
    return f"about {counted(round(seconds / 86400), 'day')}"
