"""A temperature and a threshold, chosen after training, laid over any classifier. Importing this loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.operating_points import tempered
from cadcon_plugin.models.answers import decide
from cadcon_plugin.models.settings_file import FORMAT_VERSION, read_settings
from cadcon_plugin.storage.run_files import ADJUSTMENT as ADJUSTMENT
from cadcon_plugin.storage.run_files import DECISION

if TYPE_CHECKING:
    from cadcon_plugin.models.base import Model
    from cadcon_plugin.models.exported import Exported


@dataclass(frozen=True)
class Adjustment:
    """`threshold` applies to the probability of `label` after the temperature. With none, labels stay the model's."""

    temperature: float = 1.0
    label: str | None = None
    threshold: float | None = None

    @classmethod
    def of(cls, folder: Path, model: "Model | Exported") -> "Adjustment":
        """The one kept in a model's folder, or else the label and threshold that the model was trained with."""
        path = folder / DECISION
        if not path.exists():
            decision = getattr(model.unwrapped(), "decision", None)
            return cls(1.0, decision.positive_label, decision.threshold) if decision else cls()
        match read_settings(path, "temperature", "label", "threshold"):
            case [int() | float() as temperature, label, None] if temperature > 0 and label in (None, *model.labels):
                return cls(temperature, label)
            case [int() | float() as temperature, label, int() | float() as threshold] if (
                temperature > 0 and label in model.labels and 0 <= threshold <= 1
            ):
                return cls(temperature, label, threshold)
        raise CadconError(f"{path} is damaged. Restore it, or delete it and choose the threshold again.")

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **vars(self)}

    def at_temperature(self, temperature: float) -> "Adjustment":
        """The threshold moves with the probabilities. With two labels, no answer changes."""
        if self.threshold is None:
            return replace(self, temperature=temperature)
        moved = tempered(np.array([self.threshold, 1 - self.threshold]), temperature / self.temperature)
        return replace(self, temperature=temperature, threshold=float(moved[0]) if self.threshold else 0.0)

    def support(self, chances: Mapping[str, float]) -> dict[str, float]:
        """Scores of which the highest is the answer. With two labels and a threshold of 0.5, the probabilities."""
        if self.threshold is None or self.label is None:
            return dict(chances)
        rival = max(chance for label, chance in chances.items() if label != self.label)
        return {**chances, self.label: rival + 2 * (chances[self.label] - self.threshold)}

    def apply(self, prediction: Prediction) -> Prediction:
        chances = dict(prediction.probabilities or {})
        if self.temperature != 1:
            chances = dict(
                zip(chances, tempered(np.array([*chances.values()]), self.temperature).tolist(), strict=True)
            )
        label = prediction.label if self.threshold is None else decide(chances, self.label, self.threshold)
        return replace(prediction, label=label, probabilities=chances)
