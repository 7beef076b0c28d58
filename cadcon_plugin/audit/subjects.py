"""The model under audit, whoever made it, behind one interface and with the labels of the data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_finder, label_key, tidy_label
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.storage.run_files import is_run


class Subject(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    def predict(self, texts: Sequence[Example]) -> list[Prediction]: ...


class Estimated:
    """Anything with `predict_proba(texts)` and `classes_`. Its `predict`, if it has one, gives the answers.

    A pair of texts is given to it as a tuple.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.labels = [tidy_label(str(label)) for label in estimator.classes_]

    def predict(self, texts: Sequence[Example]) -> list[Prediction]:
        if not texts:
            return []
        inputs = [each.text if each.text_pair is None else (each.text, each.text_pair) for each in texts]
        try:
            rows = np.asarray(self.estimator.predict_proba(inputs), dtype=float)
            answers = np.ravel(self.estimator.predict(inputs)) if hasattr(self.estimator, "predict") else None
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            raise CadconError(
                f"The model failed on a list of texts: {error}\n"
                "Give the whole pipeline, from raw text to probabilities."
            ) from error
        if rows.shape != (len(texts), len(self.labels)) or not np.isfinite(rows).all():
            raise CadconError(
                f"The model's predict_proba gave the shape {rows.shape} for {len(texts):,} texts and "
                f"{len(self.labels)} classes_. It must give a finite number for each text and class."
            )
        labels = [self.labels[row.argmax()] for row in rows] if answers is None else self._named(answers, len(texts))
        return [
            Prediction(
                id=text.id,
                text=text.text,
                text_pair=text.text_pair,
                label=label,
                probabilities=dict(zip(self.labels, row.tolist(), strict=True)),
            )
            for text, label, row in zip(texts, labels, rows, strict=True)
        ]

    def _named(self, answers: np.ndarray, count: int) -> list[str]:
        names = dict(zip(self.estimator.classes_, self.labels, strict=True))
        if len(answers) != count or not all(answer in names for answer in answers):
            raise CadconError(
                f"The model's predict gave {listing(answers.tolist())} for {count:,} texts. It must give one of its "
                f"classes_, {listing(self.labels)}, for each."
            )
        return [names[answer] for answer in answers]


@dataclass(frozen=True)
class Renamed:
    """The answer stays the model's own. Labels that get one name pool their probability."""

    model: Subject
    names: Mapping[str, str]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self.names.values()))

    def predict(self, texts: Sequence[Example]) -> list[Prediction]:
        return list(map(self._renamed, self.model.predict(texts)))

    def _renamed(self, prediction: Prediction) -> Prediction:
        chances = dict.fromkeys(self.labels, 0.0)
        for label, chance in (prediction.probabilities or {}).items():
            chances[self.names[label]] += chance
        # The audit asks what a model relies on, which shows in its guess whether it declines or not.
        return replace(prediction, probabilities=chances).answering(self.names[str(prediction.guess)])


def as_run(model: Any, device: Device, required: bool = False) -> Any:
    """The `Run` that `model` is or names, or None. Another kind of model must not cost the import of torch."""
    if isinstance(model, str | os.PathLike) and is_run(Path(model)):
        from cadcon_plugin.training.run import Run

        return Run(model, device)
    if hasattr(type(model), "require_classifier"):
        return model
    if required:
        raise CadconError("--save keeps results with a cadcon run, and the model is none. Keep the JSON instead.")
    return None


def open_subject(model: Any, device: Device = "auto") -> Subject:
    """From a Run, a run's folder, a Hugging Face classifier's name or folder, or an estimator."""
    if (run := as_run(model, device)) is not None:
        run.require_classifier("Audits of a model")
        subject: Subject = run.model
        return subject
    if isinstance(model, str | os.PathLike):
        from cadcon_plugin.models.loading import load_classifier

        loaded = load_classifier(os.fspath(model), device)
        config = getattr(getattr(loaded.unwrapped(), "network", None), "config", None)
        kind = getattr(config, "problem_type", None)
        if len(loaded.labels) < 2 or kind in ("regression", "multi_label_classification"):
            raise CadconError(f'"{model}" gives scores, not one label for each text. Audit a single-label classifier.')
        return loaded
    if hasattr(model, "predict_proba") and hasattr(model, "classes_"):
        return Estimated(model)
    lacks = "classes_. Fit it first" if hasattr(model, "predict_proba") else "predict_proba"
    raise CadconError(
        f"The model, a {type(model).__name__}, has no {lacks}. Give a Run, the name or folder of a Hugging Face "
        "classifier, or anything with predict_proba(texts) and classes_."
    )


def with_labels(model: Subject, labels: Sequence[str], given: Mapping[Any, Any], numbered: bool) -> Subject:
    """`given` maps the model's labels to the data's. A `numbered` model's labels also answer to their positions."""
    gives_tags = Labels.of(model.labels).multi_label
    if gives_tags or Labels.of(labels).multi_label:
        if given or not gives_tags or not set(labels) <= set(model.labels):
            raise CadconError(
                "With several labels a row, the model must be a cadcon run that has the data's tags under the same "
                "names. Rename the data's with --label-map, or use `cadcon behaviour`."
            )
        return model
    own, theirs = label_finder(model.labels), label_finder(labels)
    by_key = {label_key(label): label for label in labels}
    names = {label: by_key[label_key(label)] for label in model.labels if label_key(label) in by_key}
    if numbered and not names and not given and set(by_key) == set(map(str, range(len(model.labels)))):
        names = {label: by_key[str(number)] for number, label in enumerate(model.labels)}
        messages.note(f"The model's labels are matched to the data's by number: --model-labels {_flag(names)}")
    names |= {own(str(old), "--model-labels"): theirs(str(new), "--model-labels") for old, new in given.items()}
    if missing := [label for label in labels if label not in names.values()]:
        unmatched = [label for label in model.labels if label not in names] or list(model.labels)
        raise CadconError(
            f"The model has the labels {listing(model.labels, 20)}, and none is the data's {listing(missing, 20)}. "
            f"Say which is which, as in --model-labels {_flag(dict(zip(unmatched, missing, strict=False)))} "
            "(in Python, model_labels={...}), or rename the data's with --label-map."
        )
    return Renamed(model, {label: names.get(label, label) for label in model.labels})


def _flag(names: Mapping[str, str]) -> str:
    return ",".join(f"{old}={new}" for old, new in list(names.items())[:20])
