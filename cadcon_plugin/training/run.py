"""A finished run, loaded for use."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import align_labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.devices import Device, pick_device
from cadcon_plugin.errors import CadconError, shorten
from cadcon_plugin.evaluation.evaluate import evaluate
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.saved import load_saved
from cadcon_plugin.readers.base import DatasetReader, read_examples
from cadcon_plugin.readers.sources import first_readable
from cadcon_plugin.run_files import CONFIG, METRICS, require_finished
from cadcon_plugin.storage import read_json
from cadcon_plugin.tables.columns import MissingColumn


class Run:
    """A run folder's `path`, `config` and `metrics`, and its `model`, which loads on first use."""

    def __init__(self, path: str | os.PathLike[str], device: Device = "auto") -> None:
        self.path = Path(path)
        require_finished(self.path)
        pick_device(device)
        self._device = device
        self.config: dict[str, Any] = read_json(self.path / CONFIG)
        self.metrics: dict[str, Any] = read_json(self.path / METRICS)

    @cached_property
    def model(self) -> Model:
        return load_saved(self.path, self._device)

    def predict(self, texts: Iterable[str | tuple[str, str] | Example]) -> list[Prediction]:
        """One prediction for each text, (text, pair) or Example, in order."""
        items = [texts] if isinstance(texts, str) else texts
        return self.model.predict([_as_example(item, number) for number, item in enumerate(items, 1)])

    def evaluate(self, path: str | os.PathLike[str], dataset_reader: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Score a labelled file. `dataset_reader` holds settings to lay over those of the run's reader."""
        return evaluate(self.model, self.read(path, dataset_reader)).metrics

    def read(self, path: str | os.PathLike[str], dataset_reader: Mapping[str, Any] | None = None) -> list[Example]:
        """The examples of a labelled file, with their labels spelt as the model spells them."""

        labels = self.model.labels
        given, own = dict(dataset_reader or {}), dict(self.config["dataset_reader"])

        def read_with(settings: dict[str, Any]) -> list[Example]:
            reader = DatasetReader.from_config(settings, "dataset_reader")
            examples = read_examples(reader if settings is given else reader.for_evaluation(labels), str(path))
            return align_labels(examples, labels) if labels else examples

        if "type" in given:
            return read_with(given)
        if own["type"] == "table":
            own |= {"type": "auto", "group": None}
        # It picked the training rows out of their file, and says nothing of this one.
        own.pop("where", None)
        finds_header = own["type"] in ("auto", "counterfactual") and not own["columns"]
        attempts = [own | given, given] if labels and path != "-" else [own | given]
        examples, by_header = first_readable(read_with, attempts, MissingColumn if finds_header else CadconError)
        if by_header:
            messages.note(f"{path} is not laid out like the training data, so its columns are found from its header.")
        return examples


def _as_example(item: str | tuple[str, str] | Example, number: int) -> Example:
    if isinstance(item, Example):
        return item if item.id else replace(item, id=str(number))
    parts = [item] if isinstance(item, str) else item
    if not isinstance(parts, tuple | list) or len(parts) not in (1, 2) or not all(isinstance(p, str) for p in parts):
        raise CadconError(f"Item {number} is {shorten(repr(item))}. Give a text, a pair of texts or an Example.")
    return Example(parts[0], id=str(number), text_pair=parts[1] if len(parts) == 2 else None)


def load(path: str | os.PathLike[str], device: Device = "auto") -> Run:
    """Open a finished run, ready to predict. Nothing in the folder is executed."""
    run = Run(path, device)
    _ = run.model
    return run
