"""The span score of SemEval-2020 Task 5 (Yang et al. 2020)."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Span

Spans = Mapping[str, Span | None]

SPAN_METRICS = ("f1", "exact_match", "precision", "recall", "per_span")


def span_metrics(examples: Sequence[Example], predicted: Sequence[Spans]) -> dict[str, Any]:
    """Each text's word overlap and exact match, averaged. `per_span` has the same for each name by itself."""
    rows = [(example.text, gold_spans(example), own) for example, own in zip(examples, predicted, strict=True)]
    names = list(dict.fromkeys(name for _, gold, own in rows for name in (*gold, *own)))

    def means(names: Sequence[str]) -> dict[str, float]:
        columns = zip(*(_score(text, gold, own, names) for text, gold, own in rows), strict=True)
        return dict(zip(("precision", "recall", "f1", "exact_match"), map(fmean, columns), strict=True))

    return {"n": len(rows), **means(names), "per_span": {name: means([name]) for name in names}}


def gold_spans(example: Example) -> Spans:
    if example.spans is None:
        raise CadconError(
            f'{example.place or f"Example {example.id}"} has no spans. Use the reader "spans" or "semeval_spans".'
        )
    return example.spans


def _score(text: str, gold: Spans, predicted: Spans, names: Sequence[str]) -> tuple[float, float, float, float]:
    pairs = [(gold.get(name), predicted.get(name)) for name in names]
    if all(right == guess for right, guess in pairs):
        return 1, 1, 1, 1
    shared = sum(
        _length(text, Span(max(right.start, guess.start), min(right.end, guess.end)))
        for right, guess in pairs
        if right and guess
    )
    if not shared or ("antecedent" in names and gold.get("antecedent") and not predicted.get("antecedent")):
        return 0, 0, 0, 0
    precision = shared / sum(_length(text, guess) for _, guess in pairs)
    recall = shared / sum(_length(text, right) for right, _ in pairs)
    return precision, recall, 2 * precision * recall / (precision + recall), 0


def _length(text: str, span: Span | None) -> int:
    # The task's script slices with its inclusive end, and so never sees a span's last character.
    return len(text[span.start : span.end - 1].split()) if span else 0
