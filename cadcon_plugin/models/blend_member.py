"""A trained classifier as a member of a blend. Its weights are loaded only if a text has no stored opinion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from cadcon_plugin.blending.opinions import Opinion, StoredOpinions
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.metrics import classification_metrics
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.decision import label_weights
from cadcon_plugin.models.settings_file import read_settings
from cadcon_plugin.storage.files import digest
from cadcon_plugin.storage.links import link_or_copy
from cadcon_plugin.storage.run_files import (
    CARD,
    DECISION,
    model_files,
    read_config,
    read_record,
    require_finished,
    require_whole_model,
)
from cadcon_plugin.storage.upgrades.run import upgraded_config
from cadcon_plugin.storage.written import file_hash

MEMBERS = "blend.json"


@dataclass
class BlendMember:
    """`folder` has the files of the model that `config` names, and `key` is a hash of them."""

    folder: Path
    config: dict[str, Any]
    key: str
    uses_rewrites: bool
    labels: Labels
    """Those of training, in sorted order."""
    store: Path | None = None
    """The folder in which its opinions are kept."""
    device: str = "cpu"
    _model: Model | None = field(default=None, repr=False)
    _opinions: StoredOpinions | None = field(default=None, repr=False)

    @classmethod
    def at(cls, path: Path, labels: Labels, store: Path | None, device: str = "cpu") -> Self:
        """`path` is a finished run, or a member's folder in the model/ of a blend."""
        if (path.parent / MEMBERS).exists():
            [records] = read_settings(path.parent / MEMBERS, "members")
            for record in (each for each in records if each["folder"] == path.name):
                return cls.from_json(record, path.parent, labels, store, device)
        require_finished(path)
        require_whole_model(path, is_export=False)
        config = read_config(path)
        return cls(
            path / "model", config["model"], model_key(path), config["use_counterfactuals"], labels, store, device
        )

    @classmethod
    def from_json(
        cls, record: Mapping[str, Any], parent: Path, labels: Labels, store: Path | None = None, device: str = "cpu"
    ) -> Self:
        folder = parent / Path(record["folder"]).name
        config = upgraded_config(record["model"])
        return cls(folder, config, record["key"], record["uses_rewrites"], labels, store, device)

    def to_json(self, folder: str) -> dict[str, Any]:
        return {"folder": folder, "model": self.config, "key": self.key, "uses_rewrites": self.uses_rewrites}

    @property
    def inner_config(self) -> dict[str, Any]:
        """Of the classifier inside any wrappers."""
        config = self.config
        while isinstance(config.get("model"), dict):
            config = config["model"]
        return config

    def learnt_shares(self, examples: Sequence[Example]) -> np.ndarray:
        """How much each label counted when it was trained on these examples."""
        weights = "balanced" if self.inner_config["type"] in _BALANCED else self.inner_config.get("class_weights")
        return label_shares(self.labels, examples, weights, self.uses_rewrites)

    def load(self) -> Model:
        if self._model is None:
            model = Model.from_config(self.config, f"{self.folder}, model")
            model.load(self.folder)
            if sorted(model.labels) != self.labels:
                raise CadconError(
                    f"{self.folder} has the labels {listing(model.labels) or '(none)'}, and the training data has "
                    f"{listing(self.labels)}. A blend needs classifiers with the labels of its data."
                )
            self._model = model.to(self.device).eval()
        return self._model

    def release(self) -> None:
        self._model = None

    def read(self, texts: Sequence[Text]) -> Opinion:
        """From the model itself."""
        model = self.load()
        return Opinion.of(model.labels, *model.predict_with_vectors(texts))

    def opinion(self, texts: Sequence[Text]) -> Opinion:
        """From the store, to which any new text is added."""
        if self._opinions is None:
            self._opinions = StoredOpinions(self.store, self.key, self.read)
        return self._opinions(texts)

    def copy_to(self, folder: Path) -> None:
        for path in filter(Path.is_file, self.folder.rglob("*")):
            if path.relative_to(self.folder).as_posix() not in (Path(CARD).name, DECISION):
                link_or_copy(path, folder / path.relative_to(self.folder))

    # With these it can be scored as a model is.

    def eval(self) -> Self:
        return self

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        if not texts:
            return []
        opinion = self.opinion(texts)
        rows = zip(texts, self.labels.answers(opinion.marks), opinion.probabilities.tolist(), strict=True)
        return [Prediction.of(text, answer, dict(zip(self.labels, row, strict=True))) for text, answer, row in rows]

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        vectors = self.opinion(texts).vectors
        return self.predict(texts), vectors if vectors.size else None

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Any]:
        return classification_metrics(examples, predictions, self.labels, self.inner_config.get("positive_label"))


_BALANCED = ("linear_probe", "zero_shot")


def model_key(run: Path) -> str:
    """A hash of the files that its predictions need."""
    hashes = read_record(run).get("sha256", {})
    names = sorted(path.relative_to(run).as_posix() for path in model_files(run))
    return digest([[name, hashes.get(name) or file_hash(run / name)] for name in names])[:24]


def label_shares(labels: Labels, examples: Sequence[Example], class_weights: Any, with_rewrites: bool) -> np.ndarray:
    """Each label's share of the cross-entropy."""
    if labels.multi_label or class_weights == "balanced":
        return np.full(len(labels), 1 / len(labels))
    texts = [(each, each.weight) for each in examples]
    if with_rewrites:
        texts += [(rewrite, each.weight) for each in examples for rewrite in each.counterfactuals]
    counts = np.array([weight for _, weight in texts]) @ labels.encode(text.target for text, _ in texts)
    counts = np.maximum(counts * (label_weights(class_weights, examples, labels) or 1), 1e-3)
    return np.asarray(counts / counts.sum())
