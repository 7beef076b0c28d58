"""A run's scores: as a small table, and as the rule that chooses an epoch or a setting."""

from collections.abc import Iterable, Mapping
from typing import Any

from cadcon_plugin.config.nested import flatten

_SHOWN = (
    "coverage",
    "accuracy",
    "micro_f1",
    "macro_f1",
    "precision",
    "recall",
    "f1",
    "exact_match",
    "counterfactual.accuracy",
    "pair_accuracy",
)


def score_rows(metrics: Mapping[str, Any]) -> list[list[str]]:
    """A header, and a row of percentages for validation and for each test set."""
    return set_rows([("validation", metrics["validation"]), *metrics["test"].items()])


def set_rows(scored: Iterable[tuple[str, Mapping[str, Any]]]) -> list[list[str]]:
    sets = [(name, flatten(scores)) for name, scores in scored]
    names = [name for name in _SHOWN if any(name in scores for _, scores in sets)]
    return [["set", "n", *names]] + [
        [title, str(scores.get("n", "")), *(f"{100 * scores[name]:.1f}" if name in scores else "" for name in names)]
        for title, scores in sets
    ]


def merit(validation: Mapping[str, Any], metric: str) -> tuple[float, float]:
    """Higher is better: the metric, and among equals the lower loss."""
    sign = -1 if metric.split(".")[-1] == "loss" else 1
    return sign * flatten(validation)[metric], -validation.get("loss", 0)
