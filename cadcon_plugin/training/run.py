"""A finished run, loaded for use."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import copy_context
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.coverage import reporting_coverage
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import align_labels, label_finder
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
from cadcon_plugin.storage.run_files import ADJUSTMENT, METRICS, read_config, require_finished
from cadcon_plugin.storage.upgrades.harden import upgrade_summary
from cadcon_plugin.tables.columns import MissingColumn
from cadcon_plugin.tables.memory import Data, Named, name_of, path_of
from cadcon_plugin.tables.showing import Section, Shown
from cadcon_plugin.training import calibration, declining
from cadcon_plugin.training.readings import Readings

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
        self.config: dict[str, Any] = read_config(self.path)
        self.metrics: dict[str, Any] = read_json(self.path / METRICS)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def model(self) -> "Model":
        from cadcon_plugin.models.loading import load_run

        return load_run(self.path, self._device)

    @property
    def labels(self) -> Labels:
        """A list of a classifier's labels, which is empty for a model of spans. `multi_label` says if they are tags."""
        return Labels.of(self._lightest().labels)

    @property
    def may_decline(self) -> bool:
        """By its own cut, or by that of an ensemble's member."""
        members = getattr(self._lightest().unwrapped(), "adjustments", ())
        return any(each.declining is not None for each in (self._adjustment(), *members))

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

        `save` keeps the slices with the run, for reports. A row that the model learnt as an answer is scored by a fit
        that had not learnt it, or else left out. The result then counts those as `held_out` and `left_out`.
        """
        from cadcon_plugin.training.choosing import FairRows

        columns = [by] if isinstance(by, str) else list(by)
        if columns:
            self.require_classifier("Slices")
        read, values = self._read(path, dataset_reader, columns)
        fair = FairRows(self.path, self.model)
        kept = fair.to_score(read, name_of(path))
        examples = [read[at] for at in kept]
        slices = find_slices({column: [cells[at] for at in kept] for column, cells in values.items()})
        counts = {"held_out": fair.count_held_out(examples), "left_out": len(read) - len(kept)}
        predict = partial(self._adjustment().predict, fair.model) if counts["held_out"] else None
        with reporting_coverage():
            evaluation = evaluate(self.model, examples, predict=predict)
        sliced = score_slices(slices, examples, evaluation.predictions, self.labels) if columns else {}
        if save and sliced:
            self.keep_result(SLICES, path, sliced["slices"])
        return Scored(evaluation.metrics | {name: count for name, count in counts.items() if count} | sliced)

    def calibrate(
        self, validation: Data = None, test: Data = None, dataset_reader: Settings = None, *, tests: Sequence[Data] = ()
    ) -> calibration.Calibration:
        """Fit a temperature, and keep it with the run.

        `validation` defaults to the held-out answers of a harden folder's current batch, if there are enough, and else
        to the run's own validation data. `test`, or several `tests`, only show the result.
        """
        self.require_classifier("Probabilities")
        own, shown = self._readings(validation, [test, *tests], dataset_reader)
        result, adjustment = calibration.calibrate(own, shown, self._adjustment())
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
        """Find where `label` has the wanted precision or recall, and keep that with the run.

        For an `accuracy`, the run declines from then on what it is unsure of, and what is unlike its training data.
        The data is as in `calibrate`. In a harden folder, each new model gets the same goal.
        """
        self.require_classifier("Thresholds")
        result: calibration.Choice
        if accuracy is None:
            aim = calibration.threshold_aim(precision, recall)
            label = self._threshold_label(label)
            own, shown = self._readings(validation, [test, *tests], dataset_reader)
            result, adjustment = calibration.choose_threshold(own, shown, self._adjustment(), label, aim)
        else:
            if (precision, recall, label) != (None, None, None):
                raise CadconError("An accuracy is over all labels. Give no precision, recall or label with it.")
            declining.check_accuracy(accuracy)
            own, shown = self._readings(validation, [test, *tests], dataset_reader, with_distances=True)
            result, adjustment = declining.choose_declining(own, shown, self._adjustment(), accuracy)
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

    def _readings(
        self, validation: Data, tests: Sequence[Data], settings: Settings, with_distances: bool = False
    ) -> tuple[Readings, dict[str, Readings]]:
        from cadcon_plugin.training.choosing import FairRows

        fair = FairRows(self.path, self.model)
        given = None if validation is None else (name_of(validation), self.read(validation, settings))
        named = [test if path_of(test) else Named(test, "test") for test in tests if test is not None]
        shown = {name_of(test): self.read(test, settings) for test in named}
        if not with_distances:
            return fair.to_choose(given, shown)
        rule = self._adjustment().declining
        return fair.to_choose(given, shown, lambda: (rule and rule.region) or fair.region())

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
        if self.labels.multi_label:
            raise CadconError(f"{method} needs one label for each text, and {self.path} gives several.{fix}")

    def with_threshold(self, threshold: float, label: str | None) -> Adjustment:
        """The run's adjustment, with this threshold in place of its own. With no `label`, it is for every tag."""
        self.require_classifier("Thresholds")
        if not 0 <= threshold <= 1:
            raise CadconError(f"The threshold is {threshold}. Give a probability, from 0 to 1.")
        every_tag = label is None and self.labels.multi_label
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

    @property
    def evidence(self) -> dict[str, Any] | None:
        """harden.json, or None for a run that harden did not publish."""
        path = self.path / "harden.json"
        return upgrade_summary(read_json(path)) if path.exists() else None

    @property
    def advice(self) -> str | None:
        """harden's: "use", "untested" or "keep_baseline"."""
        return (self.evidence or {}).get("advice")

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
