"""How far training has come, and which epoch was best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.console.errors import CadconError, not_one_of
from cadcon_plugin.evaluation.summary import merit


@dataclass
class Progress:
    step: int = 0
    train_seconds: float = 0.0
    metric: str | None = None
    epochs: list[dict[str, Any]] = field(default_factory=list)
    """`{"epoch", "step", "validation"}` for each finished epoch."""

    def choose_metric(self, wanted: str | None, defaults: Sequence[str], metrics: Mapping[str, Any]) -> None:
        numbers = flatten(metrics)
        self.metric = wanted or next(name for name in defaults if name in numbers)
        if self.metric not in numbers:
            raise CadconError(
                f"trainer.validation_metric, for this validation data: {not_one_of(self.metric, numbers)}"
            )

    def score(self, epoch: Mapping[str, Any]) -> float:
        score: float = flatten(epoch["validation"])[self.metric or ""]
        return score

    @property
    def best(self) -> dict[str, Any]:
        """The epoch with the best score; of equals, the one with the lowest validation loss, and then the first."""
        return max(self.epochs, key=lambda epoch: merit(epoch["validation"], self.metric or ""))

    def out_of_patience(self, patience: int | None) -> bool:
        return bool(patience and self.epochs and self.epochs[-1]["epoch"] - self.best["epoch"] >= patience)
