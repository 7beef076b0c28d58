"""What one call of harden is to do: its arguments and the folder's memory, read and checked with nothing written."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.contender import Contender
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.intake import Intake
from cadcon_plugin.answers.lessons import lessons_of
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.config.loading import ConfigSource
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, setting_name
from cadcon_plugin.data.labels import labels_of, require_one_label
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.encoder.model_terms import terms_of
from cadcon_plugin.storage.upgrades.harden import has_taken_answers
from cadcon_plugin.tables.memory import path_of
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.run_folder import new_folder_name
from cadcon_plugin.workflows.generation.backends import EDIT, editor_settings
from cadcon_plugin.workflows.hardening.arguments import NO_BACKEND, Arguments, Choices
from cadcon_plugin.workflows.hardening.baseline import check_baseline, plan_baseline, read_datasets
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.inputs import Inputs, read_inputs
from cadcon_plugin.workflows.hardening.instructions import Instructions
from cadcon_plugin.workflows.hardening.memory import found, ways_to
from cadcon_plugin.workflows.hardening.rivals import named_model
from cadcon_plugin.workflows.planning.budget import Clock, validation_fraction
from cadcon_plugin.workflows.planning.data import stem


@dataclass(frozen=True)
class Request:
    arguments: Arguments
    folder: HardenFolder
    inputs: Inputs
    config: dict[str, Any]
    """The baseline's, with the tests. Tables from memory stand in it for their paths."""
    data: Datasets
    """What that config reads."""
    told: Instructions
    settings: HardenConfig
    choices: Choices
    editor: dict[str, Any] | None
    """The editor's settings, if the user asked for it."""
    against: Contender | None
    clock: Clock
    is_new: bool
    """Whether the baseline is planned afresh."""
    is_done: bool
    """Whether the folder's model stays, so that only new tests are left to score."""

    @property
    def intake(self) -> Intake:
        return self.inputs.intake

    def to_settings(self) -> dict[str, Any]:
        """What the folder remembers of it, besides its data."""
        settings = self.choices.to_settings() | self.told.to_settings()
        if self.against and self.arguments.against:
            ways = ways_to(os.fspath(self.arguments.against), self.folder)
            settings["against"] = {"name": self.against.name, "paths": ways, "batch": self.intake.history.batch_id}
        return settings if self.against else settings | {"against": None}

    @property
    def writes_rewrites(self) -> bool:
        return self.choices.backend not in (NO_BACKEND, EDIT)


def resolve(arguments: Arguments) -> Request:
    """Every mistake that can be found before training is raised here."""
    arguments.check()
    clock = Clock(arguments.minutes)
    folder = HardenFolder(Path(arguments.serialization_dir or new_folder_name(stem(path_of(arguments.data) or "data"))))
    folder.check_ours(arguments.force)
    memory = {} if arguments.force else folder.settings()
    choices = Choices.gather(arguments, memory)
    settings = HardenConfig.load(choices.config, _name_of(arguments.config))
    told = Instructions.gather(arguments, folder, memory)
    inputs = read_inputs(arguments, folder, told)
    history = inputs.intake.history
    told = told.for_data(inputs.data.train.examples, history.scheme, inputs.has_file)
    editor = _editor_settings(choices, told)
    _check_choices(choices, inputs, told, settings, editor)
    if choices.unrestricted:
        settings.leave_out_restricted()

    has_news = inputs.has_changed or _has_new_answers(inputs.intake, folder)
    paths = [arguments.backbone, *(each.path for each in inputs.data.sources())]
    folder.check_free(arguments.go_on or has_news or arguments.force, arguments.force, arguments.verdicts, paths)
    asks_for_more = has_news or told.has_new_verdicts or choices.differ_from(memory) or arguments.against
    is_done = arguments.recover and folder.is_finished() and not asks_for_more
    if not is_done:
        folder.check_replaceable()

    lessons = lessons_of(history)
    is_outdated = arguments.force or inputs.has_changed or memory.get("outdated_baseline") == folder.baseline_mark()
    begun = {} if is_outdated else folder.baseline_config()
    held_out = begun.get("validation_fraction") or validation_fraction(
        len(inputs.data.train.examples), arguments.minutes
    )
    config = inputs.config(told.seed, held_out)
    before_loading = clock.elapsed
    data = read_datasets(config, quiet=not inputs.has_file).with_target(list(lessons.answers))
    clock.loading = clock.elapsed - before_loading
    against = _model_in_use(arguments, folder, memory, history)
    config |= plan_baseline(data, lessons.target, inputs.has_file, settings, begun, clock, told.hints, choices)
    check_baseline(config, labels_of(data.train), folder, told.hints, must_match=arguments.recover and bool(begun))
    return Request(
        arguments, folder, inputs, config, data, told, settings, choices, editor, against, clock, not begun, is_done
    )


def _has_new_answers(intake: Intake, folder: HardenFolder) -> bool:
    """Moving those of an earlier release into the log is no news."""
    batch, answers = intake.history.batch, intake.history.answers()
    is_taken = batch and has_taken_answers(folder.path, folder.summary(), batch.n, len(answers))
    return intake.has_news and not is_taken


def _model_in_use(
    arguments: Arguments, folder: HardenFolder, memory: Mapping[str, Any], history: History
) -> Contender | None:
    """The one that was named for this batch, now or in an earlier round."""
    if arguments.against:
        return named_model(os.fspath(arguments.against), folder, history, arguments.device)
    earlier = memory.get("against")
    if not (earlier and earlier["batch"] == history.batch_id):
        return None
    try:
        return replace(
            named_model(found(earlier["paths"], folder), folder, history, arguments.device), name=earlier["name"]
        )
    except CadconError as error:
        messages.warn(f"The model is no longer compared with {earlier['name']}: {error}")
        return None


def _check_choices(
    choices: Choices, inputs: Inputs, told: Instructions, settings: HardenConfig, editor: Mapping[str, Any] | None
) -> None:
    if choices.backend != NO_BACKEND:
        require_one_label(inputs.data.train.examples, inputs.data.train.path, "a label-flipping rewrite")
    if choices.unrestricted:
        _refuse_restricted([choices.backbone, told.hints.encoder, *(editor or {}).values()])
    if choices.single or settings.selector:
        _refuse_new_labels(inputs)


def _name_of(config: ConfigSource | None) -> str:
    return "config" if config is None or isinstance(config, Mapping) else str(config)


def _editor_settings(choices: Choices, told: Instructions) -> dict[str, Any] | None:
    """None with another back end, or with none."""
    rewriting = choices.rewriting
    if rewriting["backend"] == EDIT:
        judge = {"second_judge": "none"} if choices.unrestricted else {}
        settings = editor_settings(judge | told.rewriting_flags(rewriting), told.hints.device)
        Editor.from_config(settings, "options")
        return settings
    if rewriting["backend"] == NO_BACKEND and len(rewriting) > 1:
        raise CadconError("--backend none writes no rewrites. Leave out either that or the flags for rewrites.")
    if rewriting["backend"] != NO_BACKEND and not rewriting.get("model"):
        raise CadconError("To have a language model write rewrites, name both --backend and --model.")
    return None


def _refuse_restricted(names: Sequence[Any]) -> None:
    for name in names:
        if isinstance(name, str) and "/" in name and (limits := terms_of(name).limits):
            raise CadconError(f"{name}: {limits} Name another model, or leave out {setting_name('unrestricted')}.")


def _refuse_new_labels(inputs: Inputs) -> None:
    """One model has an output only for the labels of its training rows."""
    if inputs.added_labels:
        raise CadconError(
            f"Only the blend can learn {listing(inputs.added_labels)}, which the training data lacks. Add rows with "
            "that label, or pass --blend and name no selector."
        )
    if any(each.label == NONE for each in inputs.intake.history.answers()):
        messages.warn(
            f'One model cannot learn the answer "{NONE}", so it is wrong on those texts. The blend learns it.'
        )
