"""A temperature, thresholds and declining, chosen after training, laid over any classifier. This loads no torch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Text
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.operating_points import log_odds, logistic, tempered
from cadcon_plugin.models.answers import WithVectors, decide, decide_tags
from cadcon_plugin.models.declining import Declining
from cadcon_plugin.models.settings_file import FORMAT_VERSION, read_settings
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import ADJUSTMENT as ADJUSTMENT
from cadcon_plugin.storage.run_files import DECISION

if TYPE_CHECKING:
    from cadcon_plugin.models.base import Model
    from cadcon_plugin.models.exported import Exported


class Predicting(Protocol):
    def predict(self, texts: Sequence[Text]) -> list[Prediction]: ...

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors: ...


@dataclass(frozen=True)
class Adjustment:
    """`threshold` applies to the probability of `label` after the temperature. With none, labels stay the model's.

    A model of tags has `tag_thresholds` instead, which also apply after the temperature.
    """

    temperature: float = 1.0
    label: str | None = None
    threshold: float | None = None
    tag_thresholds: Mapping[str, float] | None = None
    declining: Declining | None = None

    @classmethod
    def of(cls, folder: Path, model: "Model | Exported") -> "Adjustment":
        """The one kept in a model's folder, or else the label and threshold that the model was trained with."""
        path = folder / DECISION
        own_tags = getattr(model.unwrapped(), "tag_thresholds", None)
        if not path.exists():
            decision = getattr(model.unwrapped(), "decision", None)
            return cls(1.0, decision.positive_label, decision.threshold, own_tags) if decision else cls()
        read_settings(path, "temperature", "label", "threshold")
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            kept = cls.from_json(read_json(path))
            tags = kept.tag_thresholds or {}
            labels = [None, *model.labels] if kept.threshold is None else model.labels
            levels = [*tags.values(), *([] if kept.threshold is None else [kept.threshold])]
            fits = kept.label in labels and tags.keys() == (own_tags or {}).keys()
            if fits and kept.temperature > 0 and all(0 <= level <= 1 for level in levels):
                return kept
        raise CadconError(f"{path} is damaged. Restore it, or delete it and choose the threshold again.")

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Adjustment":
        declining = Declining.from_json(record["declining"]) if record.get("declining") else None
        plain = (record.get(name) for name in ("label", "threshold", "tag_thresholds"))
        return replace(cls(record.get("temperature", 1.0), *plain), declining=declining)

    def to_json(self) -> dict[str, Any]:
        record = {name: getattr(self, name) for name in ("temperature", "label", "threshold")}
        record |= {"tag_thresholds": self.tag_thresholds} if self.tag_thresholds else {}
        record |= {"declining": self.declining.to_json()} if self.declining else {}
        return {"format_version": FORMAT_VERSION, **record}

    def with_threshold(self, label: str | None, threshold: float) -> "Adjustment":
        """Of tags, None stands for them all."""
        if not self.tag_thresholds:
            return replace(self, label=label, threshold=threshold)
        changed = dict.fromkeys(self.tag_thresholds if label is None else [label], threshold)
        return replace(self, tag_thresholds={**self.tag_thresholds, **changed})

    def folded(self) -> "Adjustment":
        """For the model whose logits are already divided by the temperature."""
        rule = self.declining and replace(self.declining, sharpness=self.declining.sharpness * self.temperature)
        return replace(self, temperature=1.0, declining=rule)

    def at_temperature(self, temperature: float) -> "Adjustment":
        """The threshold moves with the probabilities. With two labels, or with tags, no answer changes."""
        if self.tag_thresholds:
            tags = _tempered_tags(self.tag_thresholds, temperature / self.temperature)
            return replace(self, temperature=temperature, tag_thresholds=tags)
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

    def predict(self, model: Predicting, texts: Sequence[Text]) -> list[Prediction]:
        """`model` answers as it was trained."""
        if self.declining is None or not texts:
            return list(map(self.apply, model.predict(texts)))
        return self.apply_all(*model.predict_with_vectors(texts))

    def apply_all(self, raw: Sequence[Prediction], vectors: np.ndarray | None) -> list[Prediction]:
        answers = list(map(self.apply, raw))
        if self.declining is None or not raw:
            return answers
        region = self.declining.region
        if region is not None and (vectors is None or vectors.shape[1] != region.means.shape[1]):
            raise CadconError(f"{DECISION} was chosen for another model. Choose --accuracy again, or use --reset.")
        return self.declining.apply(raw, answers, vectors)

    def apply(self, prediction: Prediction) -> Prediction:
        """The temperature and the thresholds. Declining needs the text's vector too."""
        chances = dict(prediction.probabilities or {})
        if self.tag_thresholds:
            chances = _tempered_tags(chances, self.temperature)
            return replace(prediction, labels=decide_tags(chances, self.tag_thresholds), probabilities=chances)
        if self.temperature != 1:
            chances = dict(
                zip(chances, tempered(np.array([*chances.values()]), self.temperature).tolist(), strict=True)
            )
        # An ensemble may have declined already.
        stays = self.threshold is None or prediction.withheld is not None
        label = prediction.label if stays else decide(chances, self.label, self.threshold)
        return replace(prediction, label=label, probabilities=chances)


def _tempered_tags(chances: Mapping[str, float], temperature: float) -> dict[str, float]:
    if temperature == 1:
        return dict(chances)
    return dict(zip(chances, logistic(log_odds(np.array([*chances.values()])) / temperature).tolist(), strict=True))
