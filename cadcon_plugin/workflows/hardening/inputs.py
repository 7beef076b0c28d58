"""Making the user's data into files that a config can name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.config.secrets import without_secrets
from cadcon_plugin.errors import CadconError
from cadcon_plugin.readers.sources import Source, read_source
from cadcon_plugin.storage import digest
from cadcon_plugin.workflows.generation.generation import Generation
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.planning.data import StartingData

_FOR_THE_PROMPT = ("task", "instruction", "rewrite_labels", "targets", "label_names", "edit", "attempts")
_FOR_THE_CHECKS = ("max_edit_distance", "flip_classifier", "flip_nli", "flip_hypothesis")


def with_files(data: StartingData, folder: HardenFolder) -> StartingData:
    def as_file(source: Source, name: str) -> Source:
        return folder.kept(source, name) if source.path in data.in_memory else source

    tests = {name: test._replace(source=as_file(test.source, "test")) for name, test in data.tests.items()}
    validation = data.validation and as_file(data.validation, "validation")
    return replace(data, train=as_file(data.train, "train"), validation=validation, tests=tests)


def with_rewrites(data: StartingData, folder: HardenFolder, settings: Mapping[str, Any], device: str) -> StartingData:
    """Replies are cached, so a second go pays for none."""
    model = {key: value for key, value in settings.items() if value is not None}
    prompt, checks = (
        {key: model.pop(key) for key in keys if key in model} for keys in (_FOR_THE_PROMPT, _FOR_THE_CHECKS)
    )
    if not {"backend", "model"} <= model.keys():
        raise CadconError(
            "To write rewrites, name both --backend and --model. To do without, leave out all their flags."
        )
    messages.say("\nWriting rewrites.")
    originals = folder.kept(data.train, "originals").path
    output = folder.inputs / f"rewritten-{digest(originals, without_secrets(dict(settings)))[:12]}.jsonl"
    generation = Generation.of(originals, {}, model, prompt, checks, device, None)
    scratch = output.with_suffix(".part.jsonl")
    generation.run(scratch)
    scratch.replace(output)
    return replace(data, train=read_source(str(output), {}))
