"""Making the user's data into files that a config can name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.config.secrets import without_secrets
from cadcon_plugin.errors import CadconError
from cadcon_plugin.readers.sources import Source, read_source
from cadcon_plugin.storage import digest
from cadcon_plugin.workflows.generation.generation import generate
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.planning.data import StartingData


def with_files(data: StartingData, folder: HardenFolder) -> StartingData:
    def as_file(source: Source, name: str) -> Source:
        return folder.kept(source, name) if source.path in data.in_memory else source

    tests = {name: test._replace(source=as_file(test.source, "test")) for name, test in data.tests.items()}
    validation = data.validation and as_file(data.validation, "validation")
    return replace(data, train=as_file(data.train, "train"), validation=validation, tests=tests)


def with_rewrites(data: StartingData, folder: HardenFolder, settings: Mapping[str, Any], device: str) -> StartingData:
    """Replies are cached, so a second go pays for none."""
    if not (settings.get("backend") and settings.get("model")):
        raise CadconError(
            "To write rewrites, name both --backend and --model. To do without, leave out all their flags."
        )
    messages.say("\nWriting rewrites.")
    originals = folder.kept(data.train, "originals").path
    output = folder.inputs / f"rewritten-{digest(originals, without_secrets(dict(settings)))[:12]}.jsonl"
    # A run that is stopped writes what it has, which must not change the file that earlier runs read.
    scratch = output.with_suffix(".part.jsonl")
    generate(originals, scratch, rejections=output.with_suffix(".rejected.jsonl"), device=device, **settings)
    scratch.replace(output)
    return replace(data, train=read_source(str(output), {}))
