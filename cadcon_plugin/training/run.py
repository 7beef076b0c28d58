"""A finished run, loaded for use."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.coverage import reporting_coverage
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import Tags, align_labels, label_finder
from cadcon_plugin.evaluation import explanation
from cadcon_plugin.evaluation.evaluate import Predict, evaluate
from cadcon_plugin.evaluation.kept import SLICES, kept_record, read_kept
from cadcon_plugin.evaluation.outcomes import Predictions, Scored
from cadcon_plugin.evaluation.slices import find_slices, score_slices
from cadcon_plugin.evaluation.summary import score_rows
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.exported import Exported
from cadcon_plugin.models.quick_start import open_quickly
from cadcon_plugin.readers.base import DatasetReader
from cadcon_plugin.readers.matching import LABEL_SETTINGS, settings_by_content
from cadcon_plugin.readers.opening import CATALOGUE_PREFIX
from cadcon_plugin.readers.pairs import require_pairs, trained_columns
from cadcon_plugin.readers.slicing import Values, read_with_values
from cadcon_plugin.readers.sources import first_readable
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.readers.unlabelled import as_examples, is_table, predict_filled, table_texts
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import ADJUSTMENT, CONFIG, METRICS, require_finished
from cadcon_plugin.tables.columns import MissingColumn
from cadcon_plugin.tables.memory import Data, Named, name_of, path_of
from cadcon_plugin.tables.showing import Section, Shown
from cadcon_plugin.training import calibration, declining

# What needs torch is imported where it is used, so that an export predicts without it.
if TYPE_CHECKING:
    from cadcon_plugin.models.base import Model

Settings = Mapping[str, Any] | None


class Run(Shown):
    """A run folder's `path`, `config` and `metrics`, and its `model`, which loads on first use.

    Wherever a method takes data, that is a path, a data frame, a Dataset, a list of dicts or a dict of columns.
    `dataset_reader` holds settings, such as `{"text": "body"}`, to lay over those of the run's reader.
    """

    def __init__(self, path: str | os.PathLike[str], device: Device = "auto") -> None:
        self.path = Path(path)
        require_finished(self.path)
        if device not in ("auto", "cpu"):
            pick_device(device)
        self._device = device
        self.config: dict[str, Any] = read_json(self.path / CONFIG)
        self.metrics: dict[str, Any] = read_json(self.path / METRICS)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def model(self) -> "Model":
        from cadcon_plugin.models.loading import load_run

        return load_run(self.path, self._device)

    @property
    def labels(self) -> Sequence[str]:
        """A classifier's labels, and none for a model of spans."""
        return self._lightest().labels

    @cached_property
    def _exported(self) -> Exported | None:
        return open_quickly(self.path, self.config.get("model"), self._device)

    def _lightest(self) -> "Model | Exported":
        return self.model if "model" in vars(self) else self._exported or self.model

    def _adjustment(self) -> Adjustment:
        return Adjustment.of(self.path / "model", self._lightest())

    @cached_property
    def columns(self) -> dict[str, Any]:
        """The reader's settings in training. `text_pair` names a column if the model reads pairs."""
        return trained_columns(self.config, self.metrics)

    @with_plain_numbers
    def predict(
        self,
        texts: Iterable[str | tuple[str, str] | Example] | Data,
        dataset_reader: Settings = None,
        *,
        explain: bool = False,
        threshold: float | None = None,
        label: str | None = None,
    ) -> Predictions:
        """One prediction for each text, (text, pair), Example or row of a table, in order. A str is a text.

        `explain` adds the words behind each answer. `threshold`, on the probability of `label`, replaces the run's.
        """
        predict = self.predictor(explain, threshold, label)
        with reporting_coverage():
            if not is_table(texts):
                examples = as_examples(texts)
                require_pairs(examples, self.columns["text_pair"], "The list")
                return Predictions(predict(examples)).indexed_like(texts)
            rows = table_texts(texts, dataset_reader, self.columns)
            return Predictions(predict_filled(predict, rows)).indexed_like(texts)

    def predictor(self, explain: bool = False, threshold: float | None = None, label: str | None = None) -> Predict:
        if threshold is None and label is not None:
            raise CadconError("The label says which probability a threshold applies to. Give --threshold too.")
        if not explain and isinstance(exported := self._lightest(), Exported):
            laid = self._adjustment() if threshold is None else self.with_threshold(threshold, label)
            return lambda examples: laid.predict(exported, examples)

        from cadcon_plugin.models.adjusted_model import Adjusted
        from cadcon_plugin.models.word_attribution import can_trace, trace

        model = self.model
        if threshold is not None:
            model = Adjusted(model, self.with_threshold(threshold, label))
        if not explain:
            return model.predict
        self.require_classifier("Explanations")
        self.require_one_label("An explanation")
        if can_trace(inner := model.unwrapped()):
            temperature = self._adjustment().temperature
            return lambda examples: list(trace(inner, examples, model.predict(examples), temperature))
        messages.say_once("This kind of model is explained by deleting each word in turn, which is slow.")
        encoder = getattr(inner, "encoder", None)
        window = encoder and encoder.max_length * (-1 if encoder.keeps_end else 1)
        # Outside the caller's count of cut texts, which the edited ones would swell.
        outside = copy_context()
        return lambda texts: list(outside.run(explanation.explain, model.predict, texts, model.predict(texts), window))

    def evaluate(
        self, path: Data, dataset_reader: Settings = None, *, by: str | Sequence[str] = (), save: bool = False
    ) -> Scored:
        """Score labelled data and, with `by`, each slice of it that shares a value in one of those columns.

        `save` keeps the slices with the run, for reports.
        """
        from cadcon_plugin.training.trained_texts import warn_if_trained_on

        columns = [by] if isinstance(by, str) else list(by)
        if columns:
            self.require_classifier("Slices")
        examples, values = self._read(path, dataset_reader, columns)
        slices = find_slices(values)
        warn_if_trained_on(self.path, examples, name_of(path))
        with reporting_coverage():
            evaluation = evaluate(self.model, examples)
        sliced = score_slices(slices, examples, evaluation.predictions, self.model.labels) if columns else {}
        if save and sliced:
            self.keep_result(SLICES, path, sliced["slices"])
        return Scored(evaluation.metrics | sliced)

    def calibrate(
        self, validation: Data = None, test: Data = None, dataset_reader: Settings = None, *, tests: Sequence[Data] = ()
    ) -> calibration.Calibration:
        """Fit a temperature on validation data, by default the run's own, and keep it with the run.

        `test`, or several `tests`, only show the result.
        """
        self.require_classifier("Probabilities")
        evidence = self._evidence(validation, [test, *tests], dataset_reader)
        result, adjustment = calibration.calibrate(evidence, self._adjustment())
        self._adjust(adjustment)
        return result

    @with_plain_numbers
    def choose_threshold(
        self,
        validation: Data = None,
        test: Data = None,
        dataset_reader: Settings = None,
        *,
        tests: Sequence[Data] = (),
        precision: float | None = None,
        recall: float | None = None,
        accuracy: float | None = None,
        label: str | None = None,
    ) -> calibration.Choice:
        """Find where `label` has the wanted precision or recall on validation data, and keep that with the run.

        For an `accuracy`, the run declines from then on what it is unsure of, and what is unlike its training data.
        """
        if accuracy is not None:
            if (precision, recall, label) != (None, None, None):
                raise CadconError("An accuracy is over all labels. Give no precision, recall or label with it.")
            return self._choose_declining(accuracy, validation, [test, *tests], dataset_reader)
        goal, found = calibration.threshold_goal(precision, recall), self._threshold_label(label)
        evidence = self._evidence(validation, [test, *tests], dataset_reader)
        result, adjustment = calibration.choose_threshold(evidence, self._adjustment(), found, *goal)
        self._adjust(adjustment)
        return result

    def _choose_declining(
        self, accuracy: float, validation: Data, tests: Sequence[Data], settings: Settings
    ) -> calibration.Choice:
        from cadcon_plugin.models.adjusted_model import as_trained
        from cadcon_plugin.training.trained_texts import own_training_texts

        declining.check_accuracy(accuracy)
        self.require_one_label("Declining", " Choose each tag's threshold with --precision or --recall.")
        held_out, before, model = (
            self._held_out(validation, tests, settings),
            self._adjustment(),
            as_trained(self.model),
        )
        region = before.declining.region if before.declining else None
        why_not = "its model gives no text vectors, or had too few texts"
        try:
            region = region or declining.fit_region(model, own_training_texts(self.path))
        except CadconError as error:
            why_not = str(error)
        if region is None:
            messages.warn(f"{self.path} will decline what it is unsure of, but not what is unlike its data: {why_not}.")
        result, adjustment = declining.choose_declining(model, before, region, accuracy, *held_out)
        self._adjust(adjustment)
        return result

    def reset(self) -> None:
        """Forget the thresholds, the declining and the temperature that were chosen after training."""
        if self.metrics.get("measured_before_export"):
            raise CadconError(
                f"{self.path} is an export, whose graph holds its temperature. Reset its source, and export."
            )
        ownership.require_ours(self.path, [ADJUSTMENT])
        ownership.remove(self.path, ADJUSTMENT)
        vars(self).pop("model", None)

    def _adjust(self, adjustment: Adjustment) -> None:
        from cadcon_plugin.models.adjusted_model import Adjusted

        ownership.keep_json(self.path, ADJUSTMENT, adjustment.to_json())
        self.model = Adjusted(self.model, adjustment)

    def _evidence(self, validation: Data, tests: Sequence[Data], settings: Settings) -> calibration.Evidence:
        from cadcon_plugin.models.adjusted_model import as_trained

        held_out = self._held_out(validation, tests, settings)
        return calibration.Evidence.of(as_trained(self.model).predict, self.labels, *held_out)

    def _held_out(
        self, validation: Data, tests: Sequence[Data], settings: Settings
    ) -> tuple[list[Example], dict[str, list[Example]]]:
        from cadcon_plugin.training.datasets import held_apart
        from cadcon_plugin.training.trained_texts import own_held_out, warn_if_trained_on

        chosen_on, shown = own_held_out(self.path) if validation is None else (self.read(validation, settings), {})
        if named := [test if path_of(test) else Named(test, "test") for test in tests if test is not None]:
            shown = {name_of(test): held_apart(self.read(test, settings), name_of(test), chosen_on) for test in named}
        if validation is not None:
            warn_if_trained_on(self.path, chosen_on, name_of(validation))
        return chosen_on, shown

    def read(self, path: Data, dataset_reader: Settings = None) -> list[Example]:
        """The examples of labelled data, with their labels spelt as the model spells them."""
        return self._read(path, dataset_reader, ())[0]

    def _read(self, data: Data, settings: Settings, by: Sequence[str]) -> tuple[list[Example], Values]:
        labels = self.model.labels
        given, own = dict(settings or {}), dict(self.config["dataset_reader"])

        def read_with(settings: dict[str, Any]) -> tuple[list[Example], Values]:
            reader = DatasetReader.from_config(settings, "dataset_reader")
            if settings is not given:
                reader = reader.for_evaluation(labels)
            if isinstance(reader, TableReader):
                reader.label_file = given.get("label_file")
            examples, values = read_with_values(reader, data, labels, by)
            require_pairs(examples, self.columns["text_pair"], name_of(data))
            return align_labels(examples, labels) if labels else examples, values

        def attempts() -> Iterator[dict[str, Any]]:
            yield own | given
            if labels and path_of(data) != "-":
                yield given
                yield {key: own[key] for key in LABEL_SETTINGS if own.get(key)} | given
                if not given.keys() & {"text", "label", "columns"}:
                    yield settings_by_content(data, own | given, labels) | given

        if "type" in given:
            return read_with(given)
        if own["type"] == "table":
            own |= {"type": "auto", "group": None}
        # It picked the training rows out of their file, and says nothing of this one.
        own.pop("where", None)
        finds_header = own["type"] in ("auto", "counterfactual") and not own["columns"]
        result, by_header = first_readable(read_with, attempts(), MissingColumn if finds_header else CadconError)
        if by_header:
            messages.note(
                f"{name_of(data)} is not laid out like the training data, so its columns are found from its header."
            )
        return result

    def require_classifier(self, purpose: str) -> None:
        if not self.labels:
            raise CadconError(f"{purpose} need a classifier, and {self.path} holds {self.model.title()}.")

    def require_one_label(self, method: str, fix: str = "") -> None:
        self.require_classifier("Probabilities")
        if isinstance(self.labels, Tags):
            raise CadconError(f"{method} needs one label for each text, and {self.path} gives several.{fix}")

    def with_threshold(self, threshold: float, label: str | None) -> Adjustment:
        """The run's adjustment, with this threshold in place of its own. With no `label`, it is for every tag."""
        self.require_classifier("Thresholds")
        if not 0 <= threshold <= 1:
            raise CadconError(f"The threshold is {threshold}. Give a probability, from 0 to 1.")
        every_tag = label is None and isinstance(self.labels, Tags)
        return self._adjustment().with_threshold(None if every_tag else self._threshold_label(label), threshold)

    def _threshold_label(self, label: str | None) -> str:
        self.require_classifier("Thresholds")
        labels, label = self.labels, self._adjustment().label if label is None else label
        if label is None:
            raise CadconError(
                f"{self.path} has no positive label, so say which of {listing(labels, 20)} the threshold is for, "
                "with --positive-label (in Python, label=)."
            )
        return label_finder(labels)(label, "--positive-label")

    def keep_result(self, name: str, data: Data, parts: Mapping[str, Any]) -> None:
        """Lay `parts` over what the file `name` holds for this data, which it knows by its file name."""
        sets = read_kept(self.path, name)
        title = name_of(data) if name_of(data).startswith(CATALOGUE_PREFIX) else Path(name_of(data)).name
        ownership.keep_json(self.path, name, kept_record(sets | {title: sets.get(title, {}) | dict(parts)}))
        messages.say(f"Kept in {self.path / name}, for `cadcon report`.")

    def records(self) -> list[dict[str, Any]]:
        sets = [("validation", self.metrics["validation"]), *self.metrics["test"].items()]
        return [{"set": name, **flatten(scores)} for name, scores in sets]

    def sections(self) -> Iterator[Section]:
        yield Section(f"The run in {self.path}: scores in %, as measured in training", score_rows(self.metrics))


def load(path: str | os.PathLike[str], device: Device = "auto") -> Run:
    """Open a finished run, ready to predict. Nothing in the folder is executed."""
    run = Run(path, device)
    _ = run.model
    return run
