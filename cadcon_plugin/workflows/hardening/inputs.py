"""Making the user's data into files that a config can name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cadcon_plugin.config.secrets import without_secrets
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.sources import Source, read_source
from cadcon_plugin.readers.storing import store_table
from cadcon_plugin.storage.files import digest
from cadcon_plugin.workflows.generation.generation import generate
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.planning.data import StartingData

_OF_THE_FILE = ("columns", "delimiter", "quoting", "encoding", "encoding_errors", "sheet", "label_file")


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


def earlier_tests(data: StartingData, folder: HardenFolder) -> dict[str, Any]:
    """The test sets that the folder was given before and that can still be read, as a config's."""
    labels, readable = labels_of(data.train.examples), {}
    for name, test in folder.baseline_config().get("test_sets", {}).items():
        try:
            if name not in data.tests:
                with messages.muted():
                    read_source(test["path"], test["dataset_reader"] or data.train.reader, labels)
                readable[name] = test
        except CadconError as error:
            messages.warn(f'The earlier test "{name}" cannot be read, so a new model will have no score on it: {error}')
    return readable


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
