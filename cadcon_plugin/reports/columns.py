"""The scores that a report has a column for, and the means over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.reports.results import RunResult

Part = Literal["original", "counterfactual", "pair"]

GROUPS = {
    "in_domain": "in-domain mean",
    "counterfactual": "counterfactual mean",
    "out_of_domain": "out-of-domain mean",
    "pair": "pair mean",
}


@dataclass(frozen=True)
class Score:
    """One number of each run: a metric of a test set's originals or rewrites, or its pair accuracy."""

    test_set: str
    part: Part
    metric: str
    group: str

    def of(self, run: RunResult) -> float | None:
        value = flatten(self._metrics(run)).get(self.metric)
        return value if isinstance(value, int | float) else None

    def size(self, run: RunResult) -> int:
        whole = self._whole(run)
        return int((whole if self.part == "original" else whole.get("counterfactual", {})).get("n", 0))

    def seen(self, run: RunResult) -> int:
        """How many of its texts the run trained on."""
        whole = self._whole(run)
        total: int = whole.get("seen_in_training", 0)
        # Where only the total is recorded, the originals count first: a rewrite is never trained on without its own.
        rewrites: int = whole.get("counterfactual", {}).get("seen_in_training", max(0, total - whole.get("n", 0)))
        return rewrites if self.part == "counterfactual" else total - rewrites

    def trained_on(self, run: RunResult) -> bool:
        """Whether the run trained on most of its texts. For pairs, most of either side is enough."""
        if self.part != "pair":
            return 2 * self.seen(run) > self.size(run)
        sides: tuple[Part, ...] = ("original", "counterfactual")
        return any(Score(self.test_set, side, self.metric, self.group).trained_on(run) for side in sides)

    def _whole(self, run: RunResult) -> dict[str, Any]:
        metrics: dict[str, Any] = run.metrics["test"].get(self.test_set, {})
        return metrics

    def _metrics(self, run: RunResult) -> dict[str, Any]:
        return self._whole(run).get("counterfactual", {}) if self.part == "counterfactual" else self._whole(run)


@dataclass(frozen=True)
class Column:
    """The unweighted mean of some scores, or just one of them."""

    title: str
    scores: tuple[Score, ...]

    @property
    def is_mean(self) -> bool:
        return len(self.scores) > 1


def find_columns(runs: Sequence[RunResult], metric: str) -> list[Column]:
    """The test sets by kind, and then each mean that has more than one column to cover."""
    kinds: dict[str, str] = {}
    paired: set[str] = set()
    for run in runs:
        for name, metrics in run.metrics["test"].items():
            kinds.setdefault(name, run.config.get("test_sets", {}).get(name, {}).get("kind", "in_domain"))
            if "pair_accuracy" in metrics:
                paired.add(name)
    columns = []
    for name in sorted(kinds, key=lambda name: list(GROUPS).index(kinds[name])):
        kind = kinds[name]
        if name not in paired:
            columns.append(Column(name, (Score(name, "original", metric, kind),)))
            continue
        scores = [
            Score(name, "original", metric, "in_domain" if kind == "counterfactual" else kind),
            Score(name, "counterfactual", metric, "counterfactual"),
            Score(name, "pair", "pair_accuracy", "pair"),
        ]
        columns += [Column(f"{name} {score.part}", (score,)) for score in scores]
    # No mean has a use for a column that every run trained on.
    scores = [column.scores[0] for column in columns if not all(map(column.scores[0].trained_on, runs))]
    means = [Column(title, tuple(each for each in scores if each.group == group)) for group, title in GROUPS.items()]
    overall = tuple(score for score in scores if score.group != "pair")
    if all(mean.scores != overall for mean in means):
        means.append(Column("overall mean", overall))
    return columns + [mean for mean in means if mean.is_mean]
