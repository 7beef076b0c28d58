"""How a folder finds the user's files again, from any working folder and after a move, and tells a changed one."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.checks import text_hashes
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.readers.sources import Source, read_source
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import METRICS, TRAINED_TEXTS, is_finished, read_record
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.planning.data import StartingData, TestFile


def ways_to(path: str, folder: HardenFolder) -> list[str]:
    """From the folder, for a project that is moved whole, and from the root, for a folder that is moved alone."""
    if not os.path.exists(path):
        return [path]
    whole, start = Path(path).resolve(), folder.path.resolve()
    return [os.path.relpath(whole, start), str(whole)] if whole.anchor == start.anchor else [str(whole)]


def found(ways: Sequence[str], folder: HardenFolder) -> str:
    places = (os.path.normpath(folder.path.resolve() / way) for way in ways)
    return next(filter(os.path.exists, places), ways[-1])


def renaming(reader: Mapping[str, Any], scheme: Scheme) -> dict[str, Any]:
    """A reader's settings, with a map from its file's labels to today's."""
    if not scheme.renames:
        return dict(reader)
    own = {word: label and scheme.current(label) for word, label in (reader.get("label_map") or {}).items()}
    return {**reader, "label_map": {label: label for label in scheme.labels} | dict(scheme.renames) | own}


def tests_to_settings(data: StartingData, folder: HardenFolder) -> dict[str, Any]:
    sources = {name: test.source for name, test in data.tests.items()}
    return {name: {"paths": ways_to(own.path, folder), "reader": own.reader} for name, own in sources.items()}


def earlier_tests(data: StartingData, folder: HardenFolder, scheme: Scheme) -> dict[str, TestFile]:
    """Those that the folder was given before, that `data` lacks and that can still be read."""
    tests = {}
    for name, test in folder.settings().get("tests", {}).items():
        if name in data.tests:
            continue
        try:
            with messages.muted():
                reader = renaming(test["reader"], scheme)
                source = read_source(found(test["paths"], folder), reader, labels_of(data.train.examples))
            tests[name] = TestFile(source, "in_domain")
        except CadconError as error:
            messages.warn(f'The earlier test "{name}" cannot be read, so a new model will have no score on it: {error}')
    return tests


def has_changed(train: Source, folder: HardenFolder) -> bool:
    """Whether the training rows differ from those of the folder's last round."""
    if last := folder.settings().get("training"):
        return bool(last["sha256"] != fingerprint(train.examples))
    if not is_finished(folder.baseline):
        return False
    # The folder of an earlier release has only its baseline's record, which a sample may have cut.
    sizes, config = read_record(folder.baseline)["data"], folder.baseline_config()
    rows = sizes["train"]["n"] + (0 if config.get("validation_data_path") else sizes["validation"]["n"])
    labels = read_json(folder.baseline / METRICS)["validation"]["per_label"]
    path = folder.baseline / TRAINED_TEXTS
    trained = set(path.read_text().split() if path.exists() else ())
    has_every_text = trained.issubset(text_hashes(train.examples))
    has_as_many = rows == len(train.examples) or config.get("train_sample")
    return not (has_as_many and has_every_text and set(labels) <= set(labels_of(train.examples)))
