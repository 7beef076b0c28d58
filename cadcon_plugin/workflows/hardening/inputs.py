"""Reading the user's data for a round, and making it into files that a config can name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cadcon_plugin.answers.intake import Intake, read_intake
from cadcon_plugin.answers.log import AnswerLog
from cadcon_plugin.checks.judges import spaced
from cadcon_plugin.config.secrets import without_secrets
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, setting_name
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.sources import Source, read_source
from cadcon_plugin.readers.storing import store_table
from cadcon_plugin.storage.files import digest
from cadcon_plugin.storage.run_files import is_run
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.training.run_folder import RunChanged
from cadcon_plugin.workflows.generation.generation import generate
from cadcon_plugin.workflows.hardening.arguments import Arguments
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.instructions import Instructions
from cadcon_plugin.workflows.hardening.memory import (
    earlier_tests,
    found,
    has_changed,
    renaming,
    tests_to_settings,
    ways_to,
)
from cadcon_plugin.workflows.planning.data import StartingData, read_data

_OF_THE_FILE = ("columns", "delimiter", "quoting", "encoding", "encoding_errors", "sheet", "label_file")


@dataclass(frozen=True)
class Inputs:
    data: StartingData
    """In today's names of the labels. With no training file, its rows are the descriptions of the labels."""
    intake: Intake
    as_given: Source | None
    """The training file, before any label was renamed."""
    has_changed: bool
    """Whether the training rows differ from those of the folder's last round."""

    @property
    def has_file(self) -> bool:
        return self.as_given is not None

    @property
    def added_labels(self) -> list[str]:
        """Those that no training row has."""
        trained = labels_of(self.data.train.examples)
        return [label for label in self.intake.history.scheme.labels if label not in trained]

    def config(self, seed: int, held_out: float) -> dict[str, Any]:
        """The keys that name the data. A table from memory stands for its own path."""
        config = {"test_sets": {}, **self.data.config(), "seed": seed, "validation_fraction": held_out}
        holders = [(config, "train_data_path"), (config, "validation_data_path")]
        for holder, key in [*holders, *((test, "path") for test in config["test_sets"].values())]:
            if holder.get(key) in self.data.in_memory:
                holder[key] = self.data.in_memory[holder[key]]
        return config

    def to_settings(self, stored: StartingData, folder: HardenFolder) -> dict[str, Any]:
        """By which a later round finds the data again. `stored` has a file for each table."""
        training: dict[str, Any] = {"sha256": fingerprint(self.data.train.examples)}
        if self.as_given:
            training |= {"paths": ways_to(stored.train.path, folder), "reader": self.as_given.reader}
            training |= {"validation_paths": stored.validation and ways_to(stored.validation.path, folder)}
        return {"training": training, "tests": tests_to_settings(stored, folder)}


def read_inputs(arguments: Arguments, folder: HardenFolder, told: Instructions) -> Inputs:
    """The training data that was given, or else the folder's last, or else the descriptions of the labels."""
    last = folder.settings().get("training", {})
    if arguments.data is None and "paths" in last:
        arguments = _with_last_files(arguments, last, folder)
    elif arguments.data is None and not last and is_run(folder.baseline):
        raise CadconError(f"{folder.path} does not record its training file. Give that file as the first argument.")
    inputs = _described(arguments, folder, told) if arguments.data is None else _from_file(arguments, folder, told)
    if not arguments.force:
        inputs.data.tests = earlier_tests(inputs.data, folder, inputs.intake.history.scheme) | inputs.data.tests
    if inputs.has_file and inputs.has_changed and not arguments.force:
        _check_change(inputs, folder, arguments)
    return inputs


def _with_last_files(arguments: Arguments, last: Mapping[str, Any], folder: HardenFolder) -> Arguments:
    """The last reader has any map of stars already."""
    validation = arguments.validation
    if validation is None and last["validation_paths"]:
        validation = found(last["validation_paths"], folder)
    reader = last["reader"] | dict(arguments.reader)
    return replace(arguments, data=found(last["paths"], folder), validation=validation, reader=reader, keep_labels=True)


def _from_file(arguments: Arguments, folder: HardenFolder, told: Instructions) -> Inputs:
    data = read_data(arguments.data, arguments.reader, arguments.keep_labels, None, (), ())
    as_given = data.given
    messages.say(as_given.describe())
    intake = _intake(arguments, folder, told, as_given)
    scheme = intake.history.scheme
    if scheme.renames or arguments.validation is not None or arguments.tests:
        reader = renaming(as_given.reader, scheme) if scheme.renames else arguments.reader
        data = read_data(arguments.data, reader, arguments.keep_labels, arguments.validation, arguments.tests, ())
    if data.validation and intake.history.batch:
        # These rows choose epochs and thresholds, so like training rows they can be no answers.
        rows = [replace(each, target=as_given.examples[0].target, variants=()) for each in data.validation.examples]
        intake = _intake(arguments, folder, told, as_given._replace(examples=as_given.examples + rows))
    return Inputs(data, intake, as_given, has_changed(data.train, folder))


def _intake(arguments: Arguments, folder: HardenFolder, told: Instructions, train: Source | None) -> Intake:
    given = [arguments.add_label] if isinstance(arguments.add_label, str) else arguments.add_label
    pairs = given.items() if isinstance(given, Mapping) else (str(each).partition("=")[::2] for each in given)
    added = {str(name).strip(): (words or "").strip() for name, words in pairs}
    known = AnswerLog(folder.path).read().scheme
    described = {str(label): words for label, words in (arguments.describe or {}).items()}
    added |= {label: words for label, words in described.items() if train is None or label in (*added, *known.added)}
    renames = {str(old): new for old, new in (arguments.rename or {}).items()}
    names = told.hints.label_names
    files = _tables(arguments.answers)
    return read_intake(
        folder.path, arguments.target, files, train, seed=told.seed, names=names, added=added, renames=renames
    )


def _tables(answers: Data) -> list[Data]:
    """One table, or a list of them. A list of dicts is one table."""
    if not isinstance(answers, list | tuple):
        return [] if answers is None else [answers]
    is_row = (
        isinstance(each, Mapping) and not all(isinstance(cell, list) for cell in each.values()) for each in answers
    )
    return [answers] if any(is_row) else list(answers)


def _described(arguments: Arguments, folder: HardenFolder, told: Instructions) -> Inputs:
    intake = _intake(arguments, folder, told, None)
    scheme = intake.history.scheme
    if len(scheme.labels) < 2 or intake.history.batch is None:
        raise CadconError(
            f"Give a training file. To start without one, give {setting_name('target')}, and say what each of two or "
            f"more labels means with {setting_name('describe')}."
        )
    texts = (": ".join(filter(None, [spaced(label), scheme.descriptions.get(label)])) for label in scheme.labels)
    table = {"text": list(texts), "label": list(scheme.labels)}
    with messages.muted():
        data = read_data(table, renaming({"exact_labels": True}, scheme), True, None, arguments.tests, ())
    data.validation = data.train
    return Inputs(data, intake, None, has_changed(data.train, folder))


def _check_change(inputs: Inputs, folder: HardenFolder, arguments: Arguments) -> None:
    """Other rows go on from the same answers, but a file that lacks a label is likely to be the wrong one."""
    scheme = inputs.intake.history.scheme
    if (arguments.recover or inputs.intake.history.batch is None) and not arguments.rename:
        raise RunChanged(f"{folder.path} cannot be recovered: the train data changed.")
    before = AnswerLog(folder.path).read().scheme.labels
    if lost := [label for label in map(scheme.current, before) if label not in scheme.labels]:
        raise CadconError(
            f"{inputs.data.given.path} lacks the label {listing(lost)}, which {folder.path} has. Is it the right file? "
            f"If so, pass {setting_name('rename')}, or --force to start afresh without that label."
        )


def with_files(data: StartingData, folder: HardenFolder) -> StartingData:
    """Other data gets another file, so a run that is kept can still read its own."""

    def as_file(source: Source, name: str) -> Source:
        if source.path not in data.in_memory:
            return source
        path = folder.inputs / f"{name}-{digest(fingerprint(source.examples), source.reader)[:12]}.jsonl"
        store_table(data.in_memory[source.path], AutoReader.from_config(source.reader), path)
        return source._replace(path=str(path))

    tests = {name: test._replace(source=as_file(test.source, "test")) for name, test in data.tests.items()}
    validation = data.validation and as_file(data.validation, "validation")
    return replace(data, train=as_file(data.train, "train"), validation=validation, tests=tests)


def with_rewrites(data: StartingData, folder: HardenFolder, settings: Mapping[str, Any], device: str) -> StartingData:
    """A second go reads the same rewrites, as the runs that it keeps were trained on them."""
    messages.say("\nWriting rewrites.")
    source = data.train
    name = digest(fingerprint(source.examples), source.reader, without_secrets(dict(settings)))[:12]
    output = folder.inputs / f"rewritten-{name}.jsonl"
    # A run that is stopped writes what it has, which must not change the file that earlier runs read.
    scratch, rejections = output.with_suffix(".part.jsonl"), output.with_suffix(".rejected.jsonl")
    if not output.exists():
        generate(source.path, scratch, rejections=rejections, device=device, force=True, **source.reader, **settings)
        scratch.replace(output)
    reader = {key: value for key, value in source.reader.items() if key not in _OF_THE_FILE}
    return replace(data, train=read_source(str(output), reader))
