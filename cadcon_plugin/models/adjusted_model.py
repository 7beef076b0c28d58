"""A classifier with its run's temperature and threshold."""

from collections.abc import Sequence
from typing import Any

from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.wrapper import ModelWrapper


class Adjusted(ModelWrapper):
    """For prediction only. It is no registered model: a run has the adjustment beside its model."""

    def __init__(self, model: Model, adjustment: Adjustment) -> None:
        super().__init__(as_trained(model), weight=0)
        self.adjustment = adjustment

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return self.adjustment.predict(self.model, texts)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        metrics = self.model.score(examples, predictions)
        if self.adjustment.threshold is None:
            return metrics
        own = metrics.get("per_label", {}).get(self.adjustment.label, {})
        detection = {name: own[name] for name in ("precision", "recall", "f1") if name in own}
        return metrics | detection | {"threshold": self.adjustment.threshold}


def as_trained(model: Model) -> Model:
    return model.model if isinstance(model, Adjusted) else model
