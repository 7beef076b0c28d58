"""A temperature, thresholds and declining, chosen after training, laid over any classifier. This loads no torch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, get_args

import numpy as np

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Text
from cadcon_plugin.data.label_space import DEFAULT_TAG_THRESHOLD, Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.declining import Declining, Region
from cadcon_plugin.models.settings_file import FORMAT_VERSION, read_settings
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import DECISION
from cadcon_plugin.storage.upgrades.run import upgraded_decision

if TYPE_CHECKING:
    from cadcon_plugin.models.base import Model
    from cadcon_plugin.models.exported import Exported

Measure = Literal["precision", "recall"]


class Predicting(Protocol):
    def predict(self, texts: Sequence[Text]) -> list[Prediction]: ...

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors: ...


class Aim(NamedTuple):
    """What a threshold was chosen for."""

    measure: Measure
    wanted: float


@dataclass(frozen=True)
class Adjustment:
    """`threshold` applies to the probability of `label` after the temperature. With none, labels stay the model's.

    A model of tags has `tag_thresholds` instead, which also apply after the temperature. `calibrated`, the `aims`
    of each label's threshold and the accuracy of `declining` are the user's goals, which outlast the model.
    """

    temperature: float = 1.0
    label: str | None = None
    threshold: float | None = None
    tag_thresholds: Mapping[str, float] | None = None
    declining: Declining | None = None
    calibrated: bool = False
    aims: Mapping[str, Aim] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: Path, model: "Model | Exported") -> "Adjustment":
        """The one kept in a model's folder, or else the label and threshold that the model was trained with."""
        inner = model.unwrapped()
        trained = cls.for_labels(Labels.of(model.labels), getattr(inner, "tag_thresholds", None))
        if (kept := cls.kept_in(folder)) is None:
            decision = getattr(inner, "decision", None)
            return (
                replace(trained, label=decision.positive_label, threshold=decision.threshold) if decision else trained
            )
        labels = [None, *model.labels] if kept.threshold is None else model.labels
        if kept.label not in labels or (kept.tag_thresholds or {}).keys() != (trained.tag_thresholds or {}).keys():
            raise _damaged(folder)
        return kept

    @classmethod
    def for_labels(cls, labels: Labels, tag_thresholds: Mapping[str, float] | None = None) -> "Adjustment":
        """One that changes no answer of a model with these labels."""
        if not labels.multi_label:
            return cls()
        return cls(tag_thresholds=tag_thresholds or dict.fromkeys(labels, DEFAULT_TAG_THRESHOLD))

    @classmethod
    def kept_in(cls, folder: Path) -> "Adjustment | None":
        """What a model's folder keeps, if anything."""
        path = folder / DECISION
        if not path.exists():
            return None
        read_settings(path, "temperature", "label", "threshold")
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            kept = cls.from_json(read_json(path))
            shares = [*kept.thresholds.values(), *(aim.wanted for aim in kept.aims.values())]
            known = all(aim.measure in get_args(Measure) for aim in kept.aims.values())
            if known and kept.temperature > 0 and all(0 <= share <= 1 for share in shares):
                return kept
        raise _damaged(folder)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Adjustment":
        record = upgraded_decision(record)
        goals = record["goals"]
        return cls(
            temperature=record["temperature"],
            label=record["label"],
            threshold=record["threshold"],
            tag_thresholds=record.get("tag_thresholds"),
            declining=Declining.from_json(record["declining"]) if record.get("declining") else None,
            calibrated=bool(goals.get("calibration")),
            aims={label: Aim(**aim) for label, aim in goals.get("thresholds", {}).items()},
        )

    def to_json(self) -> dict[str, Any]:
        record = {name: getattr(self, name) for name in ("temperature", "label", "threshold")}
        record |= {"tag_thresholds": self.tag_thresholds} if self.tag_thresholds else {}
        record |= {"declining": self.declining.to_json()} if self.declining else {}
        return {"format_version": FORMAT_VERSION, **record, "goals": self.goals}

    @property
    def goals(self) -> dict[str, Any]:
        """Those that are set, as JSON."""
        goals = {
            "calibration": self.calibrated,
            "thresholds": {label: aim._asdict() for label, aim in self.aims.items()},
            "accuracy": self.declining and self.declining.accuracy,
        }
        return {name: goal for name, goal in goals.items() if goal}

    @property
    def thresholds(self) -> Mapping[str, float]:
        """For `Labels.decide`."""
        return self.tag_thresholds or ({} if self.threshold is None else {self.label or "": self.threshold})

    def with_threshold(self, label: str | None, threshold: float, aim: Aim | None = None) -> "Adjustment":
        """Of tags, None stands for them all."""
        aims = {label: aim} if label and aim else {}
        if not self.tag_thresholds:
            return replace(self, label=label, threshold=threshold, aims=aims)
        changed = dict.fromkeys(self.tag_thresholds if label is None else [label], threshold)
        return replace(self, tag_thresholds={**self.tag_thresholds, **changed}, aims={**self.aims, **aims})

    def folded(self) -> "Adjustment":
        """For the model whose logits are already divided by the temperature."""
        rule = self.declining and replace(self.declining, sharpness=self.declining.sharpness * self.temperature)
        return replace(self, temperature=1.0, declining=rule)

    def at_temperature(self, temperature: float) -> "Adjustment":
        """The threshold moves with the probabilities. With two labels, or with tags, no answer changes."""
        each_alone = Labels(self.thresholds, multi_label=True)
        levels = each_alone.tempered(np.array([*self.thresholds.values()]), temperature / self.temperature)
        moved = {name: self.thresholds[name] and level for name, level in zip(each_alone, levels.tolist(), strict=True)}
        if self.tag_thresholds:
            return replace(self, temperature=temperature, tag_thresholds=moved)
        return replace(self, temperature=temperature, threshold=moved.get(self.label or ""))

    def support(self, chances: Mapping[str, float]) -> dict[str, float]:
        """Scores of which the highest is the answer. With two labels and a threshold of 0.5, the probabilities."""
        if self.threshold is None or self.label is None:
            return dict(chances)
        rival = max(chance for label, chance in chances.items() if label != self.label)
        return {**chances, self.label: rival + 2 * (chances[self.label] - self.threshold)}

    def predict(self, model: Predicting, texts: Sequence[Text]) -> list[Prediction]:
        """`model` answers as it was trained."""
        if self.declining is None or not texts:
            return self.apply_all(model.predict(texts), None)
        return self.apply_all(*model.predict_with_vectors(texts))

    def decide(self, labels: Labels, probabilities: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The marks of the answers, from the model's probabilities as it was trained and the marks of its `own`."""
        if not self.thresholds:
            return own
        return labels.decide(labels.tempered(probabilities, self.temperature), self.thresholds)

    def apply_all(self, raw: Sequence[Prediction], vectors: np.ndarray | None) -> list[Prediction]:
        """The temperature, the thresholds and the declining, laid over the predictions of the model as trained."""
        if not raw or (self.temperature == 1 and not self.thresholds and self.declining is None):
            return list(raw)
        labels = Labels(raw[0].probabilities or (), multi_label=isinstance(raw[0].guess, list))
        chances = labels.chances(raw)
        given = self.decide(labels, chances, labels.marks(each.guess for each in raw))
        # An ensemble may have declined already.
        doubts = [each.doubt for each in raw]
        if (rule := self.declining) is not None:
            doubts = rule.doubts(rule.odds(labels, chances, given), _log_distances(rule.region, vectors)).tolist()
        tempered = labels.tempered(chances, self.temperature).tolist()
        return [
            replace(each, probabilities=dict(zip(labels, row, strict=True))).answering(answer, doubt)
            for each, row, answer, doubt in zip(raw, tempered, labels.answers(given), doubts, strict=True)
        ]


def _log_distances(region: Region | None, vectors: np.ndarray | None) -> np.ndarray | None:
    if region is None:
        return None
    if vectors is None or vectors.shape[1] != region.means.shape[1]:
        raise CadconError(f"{DECISION} was chosen for another model. Choose --accuracy again, or use --reset.")
    return region.log_distances(vectors)


def _damaged(folder: Path) -> CadconError:
    return CadconError(f"{folder / DECISION} is damaged. Restore it, or delete it and choose the threshold again.")
