"""Scores on the rows that share a value in some column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.metrics import classification_metrics
from cadcon_plugin.evaluation.shares import share_interval

MAX_SLICES = 1000

Slices = dict[str, dict[str, list[int]]]
"""For each column and each of its values, the positions of the examples that have it."""


def find_slices(values: Mapping[str, Sequence[Sequence[str]]]) -> Slices:
    """`values` has, for each column, the values of each example: usually one, but a cell may hold a list."""
    slices: Slices = {}
    for column, cells in values.items():
        positions = defaultdict(list)
        for position, cell in enumerate(cells):
            for value in dict.fromkeys(cell):
                positions[value].append(position)
        if len(positions) > MAX_SLICES:
            raise CadconError(
                f'"{column}" has {len(positions):,} values, and the limit on slices is {MAX_SLICES:,}. '
                "Slice by a column that groups rows, or bin this one."
            )
        slices[column] = dict(sorted(positions.items()))
    return slices


def score_slices(
    slices: Slices, examples: Sequence[Example], predictions: Sequence[Prediction], labels: Sequence[str]
) -> dict[str, Any]:
    """`slices` and `worst_slice`: the one with the lowest accuracy and, of equals, the most rows."""

    def score(positions: list[int]) -> dict[str, Any]:
        own, guesses = [examples[at] for at in positions], [predictions[at] for at in positions]
        metrics = classification_metrics(own, guesses, labels)
        answered = metrics.get("answered", len(own))
        interval = share_interval(round(metrics["accuracy"] * answered), answered) or [0.0, 1.0]
        scores = {"n": len(own), "accuracy": metrics["accuracy"], "interval": interval}
        scores |= {"coverage": metrics["coverage"]} if "coverage" in metrics else {}
        if "micro_f1" in metrics:
            return scores | {name: metrics[name] for name in ("micro_f1", "macro_f1")}
        confusion = {gold: counts for gold, counts in metrics["confusion"].items() if any(counts.values())}
        return {
            **scores,
            # With one gold label, a single mistake would halve it.
            "macro_f1": metrics["macro_f1"] if len(confusion) > 1 else None,
            "confusion": confusion,
        }

    scores = {column: {value: score(rows) for value, rows in values.items()} for column, values in slices.items()}
    return {"slices": scores, "worst_slice": worst_first(scores)[0]}


def worst_first(scores: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> list[dict[str, Any]]:
    records = [
        {"column": column, "value": value} | {key: score[key] for key in ("n", "accuracy", "interval")}
        for column, values in scores.items()
        for value, score in values.items()
    ]
    return sorted(records, key=lambda record: (record["accuracy"], -record["n"]))
