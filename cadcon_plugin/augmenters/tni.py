"""Tagging-based noise infusion, which makes CADCon's positives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.config.types import Count, Fraction, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Range, Variant, fingerprint
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.storage.files import cached_json
from cadcon_plugin.text.taggers import TAGS, Tag, Tagger, TextBlobTagger
from cadcon_plugin.text.words import delete_words

# With fewer rows than this, one changed answer is a fall of over a point.
MIN_PROBE_ROWS = 100


@Augmenter.register("tni")
class TaggingNoise(Augmenter):
    """CADCon's positives: the original with k words of non-causal parts of speech replaced by the unknown token.

    A tag is non-causal if deleting all its words costs a plain classifier less than `threshold` in accuracy, measured
    on up to `probe_rows` originals: validation rows first, then training rows. `k` is `rate` times the mean number of
    non-causal words in a training text, rounded, and at least 1. Both are derived when left out.
    """

    refresh = "epoch"
    makes = ("positive",)

    def __init__(
        self,
        k: Count | None = None,
        non_causal_tags: Annotated[Sequence[Tag], Field(min_length=1)] | None = None,
        tagger: Tagger = TextBlobTagger(),
        threshold: Fraction = 0.01,
        rate: Positive = 0.18,
        probe_rows: Count = 1000,
    ) -> None:
        self.given_k, self.given_tags = k, non_causal_tags
        self.k, self.non_causal_tags = k, non_causal_tags
        self.tagger = tagger
        self.threshold = threshold
        self.rate = rate
        self.probe_rows = probe_rows
        self.measured: dict[str, Any] = {}
        self._candidates: dict[str, np.ndarray] = {}

    def fit(self, examples: Sequence[Example], context: FitContext) -> None:
        self._candidates.clear()
        if self.given_tags is None:
            self.measured = self._measure(examples, context)
            self.non_causal_tags = [tag for tag in TAGS if self.measured["falls"][tag] < self.threshold]
        mean = sum(len(self._words(ex.text)) + len(self._words(ex.text_pair)) for ex in examples) / len(examples)
        if mean == 0:
            raise CadconError(
                "tni: no training text has a word of a non-causal tag, so there is nothing to replace. "
                "Raise threshold, or name the tags in non_causal_tags."
            )
        self.k = self.given_k or max(1, int(self.rate * mean + 0.5))
        self.measured["mean_non_causal_words"] = mean
        messages.say(f"tni: k is {self.k}; the non-causal tags are {' '.join(self.non_causal_tags or ())}")

    def augment(self, example: Example, rng: Random) -> Iterator[Variant]:
        if self.k is None or self.non_causal_tags is None:
            raise CadconError("tni: call fit first, or give both k and non_causal_tags.")
        first, second = self._words(example.text), self._words(example.text_pair)
        total = len(first) + len(second)
        chosen = rng.sample(range(total), min(self.k, total))
        masked: list[Range] = [tuple(first[index]) for index in chosen if index < len(first)]
        masked_pair: list[Range] = [tuple(second[index - len(first)]) for index in chosen if index >= len(first)]
        if chosen:
            yield Variant(example.text, example.text_pair, example.label, "positive", tuple(masked), tuple(masked_pair))

    def report(self) -> dict[str, Any]:
        tags = list(self.non_causal_tags or ())
        return {"k": self.k, "non_causal_tags": tags, "threshold": self.threshold, **self.measured}

    def _words(self, text: str | None) -> np.ndarray:
        """The ranges of a text's non-causal words. Tagging is slow, so each text is tagged once."""
        text = text or ""
        if text not in self._candidates:
            tags = self.non_causal_tags or ()
            ranges = [(word.start, word.end) for word, tag in self.tagger.tag_text(text) if tag in tags]
            self._candidates[text] = np.array(ranges, dtype=np.int32)
        return self._candidates[text]

    def _measure(self, examples: Sequence[Example], context: FitContext) -> dict[str, Any]:
        rows = fixed_sample(context.validation, self.probe_rows)
        if len(rows) < self.probe_rows:
            rows += fixed_sample(examples, self.probe_rows - len(rows))
        rows = [replace(row, variants=()) for row in rows]
        if len(rows) < MIN_PROBE_ROWS:
            messages.warn(
                f"tni: {len(rows)} rows are too few to measure a fall of one point. Name the tags instead, "
                "such as non_causal_tags: ['ADP', 'CONJ', 'DET', 'PRON', 'PRT']."
            )
        probe = context.require_probe()

        def compute() -> dict[str, Any]:
            texts = {text for row in rows for text in (row.text, row.text_pair) if text}
            tagged = {text: self.tagger.tag_text(text) for text in texts}
            model = probe.model()

            def without(text: str, tag: str) -> str:
                return delete_words(text, (word for word, own in tagged[text] if own == tag))

            def right(edited: list[Example]) -> list[bool]:
                return [guess.answer == row.label for guess, row in zip(model.predict(edited), edited, strict=True)]

            intact = right(rows)
            falls = {}
            with messages.progress("tni: deleting each tag", len(TAGS), "tag") as bar:
                for tag in TAGS:
                    edited = [
                        replace(
                            row, text=without(row.text, tag), text_pair=row.text_pair and without(row.text_pair, tag)
                        )
                        for row in rows
                    ]
                    changed = [index for index, row in enumerate(rows) if edited[index] != row]
                    lost = sum(intact[index] for index in changed) - sum(right([edited[index] for index in changed]))
                    falls[tag] = lost / len(rows)
                    bar.update()
            return {"probe_rows": len(rows), "probe_accuracy": sum(intact) / len(rows), "falls": falls}

        return cached_json("tni", [probe.key, self.tagger.to_config(), fingerprint(rows)], compute)
