"""Measures of a set of rewrites."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from cadcon_plugin.checks.checks import Checks, cleaned
from cadcon_plugin.checks.comparing import changed_part, edit_distance, whole
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Text, Variant
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.text.nltk_data import require_nltk_data


@dataclass
class MeasuredPair:
    original: Example
    rewrite: Variant
    edit_distance: float
    fault: str | None
    """Why the checks would reject the rewrite, once it is cleaned."""
    wrapped: bool
    """Whether cleaning would take something from around it."""
    flipped: bool | None = None
    bertscore: float | None = None


def vocabulary(texts: Iterable[Text]) -> set[str]:
    require_nltk_data("tokenizers/punkt_tab")
    from nltk import word_tokenize

    return {word for text in texts for word in word_tokenize(whole(text))}


class Quality:
    """The rewrites are measured as they stand. Models read only those of a fixed `sample` of the originals."""

    def __init__(self, examples: Sequence[Example], checks: Checks, sample: int | None, source: str) -> None:
        self.source = source
        self.examples = examples
        rewritten = [example for example in examples if example.counterfactuals]
        if not rewritten:
            raise CadconError(f"{source} has no rewrites to measure. Write some with `cadcon generate`.")
        given = [(example, rewrite) for example in rewritten for rewrite in example.counterfactuals]
        self._old_words, self._new_words = vocabulary(rewritten), vocabulary(rewrite for _, rewrite in given)
        clean = [(example, cleaned(example, rewrite)) for example, rewrite in given]
        self.pairs = [
            MeasuredPair(example, rewrite, edit_distance(*changed_part(example, rewrite)), fault, tidy != rewrite)
            for (example, rewrite), (_, tidy), fault in zip(given, clean, checks.faults(clean), strict=True)
        ]
        chosen = set(map(id, fixed_sample(rewritten, sample)))
        self._sample = [pair for pair in self.pairs if id(pair.original) in chosen]
        self._by_models: dict[str, Any] = {}
        if judge := checks.judge({label: label for label in labels_of(examples)}):
            labels = judge.labels_of([pair.rewrite for pair in self._sample])
            for pair, label in zip(self._sample, labels, strict=True):
                pair.flipped = label == pair.rewrite.label
            originals = judge.labels_of([pair.original for pair in self._sample])
            self._by_models["flip_rate"] = fmean(bool(pair.flipped) for pair in self._sample)
            self._by_models["judge_accuracy"] = fmean(
                label == pair.original.label for pair, label in zip(self._sample, originals, strict=True)
            )

    def add_bertscore(self, model: str, layer: int | None, device: Device = "auto") -> None:
        from cadcon_plugin.workflows.quality.bertscore import bertscores, usual_layer

        layer = layer or usual_layer(model)
        scores = bertscores([changed_part(pair.original, pair.rewrite) for pair in self._sample], model, layer, device)
        for pair, score in zip(self._sample, scores, strict=True):
            pair.bertscore = score
        self._by_models |= {"bertscore": fmean(scores), "bertscore_model": model, "bertscore_layer": layer}

    def summary(self) -> dict[str, Any]:
        return {
            "originals": len(self.examples),
            "pairs": len(self.pairs),
            "diversity": len(self._new_words - self._old_words),
            "overlap": len(self._new_words & self._old_words) / len(self._old_words),
            "edit_distance": fmean(pair.edit_distance for pair in self.pairs),
            "failed_checks": dict(Counter(pair.fault for pair in self.pairs if pair.fault).most_common()),
            "wrapped": sum(pair.wrapped for pair in self.pairs),
            **self._by_models,
            **({"sampled_pairs": len(self._sample)} if self._by_models else {}),
        }
