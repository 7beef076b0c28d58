"""What one call of harden is to do: its arguments and the folder's memory, read and checked with nothing written."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.intake import Intake
from cadcon_plugin.augmenters.editing.editor import Editor
from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.secrets import without_secrets
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, setting_name
from cadcon_plugin.data.labels import require_one_label
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.encoder.model_terms import terms_of
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.tables.memory import Data, path_of
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.run_folder import new_folder_name
from cadcon_plugin.workflows.generation.backends import EDIT, editor_settings
from cadcon_plugin.workflows.hardening.baseline import check_baseline, plan_baseline, read_datasets
from cadcon_plugin.workflows.hardening.budget import Clock
from cadcon_plugin.workflows.hardening.config import HardenConfig, read_changes
from cadcon_plugin.workflows.hardening.contender import Contender
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.inputs import Inputs, read_inputs
from cadcon_plugin.workflows.hardening.instructions import Instructions
from cadcon_plugin.workflows.hardening.target import lessons_of
from cadcon_plugin.workflows.planning.data import stem

NO_BACKEND = "none"
ASK = 50
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Arguments:
    """Those of `harden`, as they were passed."""

    data: Data = None
    serialization_dir: PathLike | None = None
    target: Data = None
    ask: int = ASK
    answers: Data = None
    task: str | None = None
    label_names: Mapping[Any, str] | None = None
    describe: Mapping[Any, str] | None = None
    add_label: Sequence[str] | Mapping[str, str] = ()
    rename: Mapping[str, str] | None = None
    shortcuts: Sequence[str] = ()
    cues: Sequence[str] = ()
    verdicts: PathLike | None = None
    validation: Data = None
    tests: Sequence[Data] | Mapping[str, Data] = ()
    against: PathLike | None = None
    single: bool | None = None
    unrestricted: bool | None = None
    human_rewrites: bool = False
    minutes: float | None = None
    backbone: str | None = None
    encoder: str | None = None
    epochs: int | None = None
    seed: int | None = None
    device: Device = "auto"
    rewriting: Mapping[str, Any] | None = None
    config: ConfigSource | None = None
    overrides: Overrides = None
    keep_labels: bool = False
    recover: bool = False
    force: bool = False
    reader: Mapping[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        if self.minutes is not None and not self.minutes > 0:
            raise CadconError(f"minutes is {self.minutes}. Give a number above 0, or leave it out.")
        if not isinstance(self.ask, int) or self.ask < 0:
            raise CadconError(f"{setting_name('ask')} is {self.ask!r}. Give the number of texts to ask about, or 0.")
        if self.recover and self.force:
            raise CadconError("--recover goes on with a run and --force replaces it. Pass one of them.")
        if self.recover and self.serialization_dir is None:
            raise CadconError("--recover needs the folder of the run. Give it with -s.")
        if not isinstance(self.label_names or {}, Mapping):
            raise CadconError("label_names is a dict from each label to its name, such as {0: 'calm', 1: 'angry'}.")
        if not _is_dict_of_words(self.describe):
            raise CadconError(
                "describe is a dict from a label to a phrase, such as {'billing': 'asks about a charge'}."
            )
        if not _is_dict_of_words(self.rename):
            raise CadconError("rename is a dict from a label to its new name, such as {'bill': 'billing'}.")
        if "test" in self.reader:
            raise CadconError("Give test data as tests=[table, ...].")

    @property
    def go_on(self) -> bool:
        """Whether they make sense only as a further round in a folder."""
        given = (self.target, self.answers, self.against, self.single, self.unrestricted)
        said = (self.recover, self.verdicts, self.config, self.overrides, self.add_label, self.rename)
        return self.data is None or any(said) or any(each is not None for each in given)


def _is_dict_of_words(value: object) -> bool:
    return not value or (isinstance(value, Mapping) and all(isinstance(each, str) for each in value.values()))


@dataclass(frozen=True)
class Request:
    folder: HardenFolder
    inputs: Inputs
    config: dict[str, Any]
    """The baseline's, with the tests. Tables from memory stand in it for their paths."""
    data: Datasets
    """What that config reads."""
    told: Instructions
    settings: HardenConfig
    choices: dict[str, Any]
    """What the folder remembers besides the instructions: see `_choices`."""
    editor: dict[str, Any] | None
    """The editor's settings, if the user asked for it."""
    against: Contender | None
    ask: int
    clock: Clock
    force: bool
    is_done: bool
    """Whether the folder's model stays, so that only new tests are left to score."""

    @property
    def intake(self) -> Intake:
        return self.inputs.intake

    @property
    def writes_rewrites(self) -> bool:
        return self.choices["rewriting"]["backend"] not in (NO_BACKEND, EDIT)


def resolve(arguments: Arguments) -> Request:
    """Every mistake that can be found before training is raised here."""
    arguments.check()
    clock = Clock(arguments.minutes)
    folder = HardenFolder(Path(arguments.serialization_dir or new_folder_name(stem(path_of(arguments.data) or "data"))))
    folder.check_ours(arguments.force)
    memory = {} if arguments.force else folder.settings()
    choices = _choices(arguments, memory)
    settings = HardenConfig.load(choices["config"], _name_of(arguments.config))
    told = Instructions.gather(arguments, folder, memory)
    inputs = read_inputs(arguments, folder, told)
    told = told.for_data(inputs.data.train.examples, inputs.intake.history.scheme, inputs.has_file)
    editor = _editor_settings(choices, told)
    if choices["rewriting"]["backend"] != NO_BACKEND:
        require_one_label(inputs.data.train.examples, inputs.data.train.path, "a label-flipping rewrite")
    if choices["unrestricted"]:
        _refuse_restricted([choices["backbone"], told.hints.encoder, *(editor or {}).values()])
        settings.leave_out_restricted()
    has_news = inputs.intake.has_news or inputs.has_changed
    paths = [arguments.backbone, *(each.path for each in inputs.data.sources())]
    folder.check_free(arguments.go_on or has_news or arguments.force, arguments.force, arguments.verdicts, paths)
    if choices["single"] or settings.selector:
        _refuse_new_labels(inputs)
    begun = {} if arguments.force or inputs.has_changed else folder.baseline_config()
    lessons = lessons_of(inputs.intake.history)
    config = inputs.config(folder, begun, told.seed, arguments)
    data = read_datasets(config, quiet=not inputs.has_file)
    config |= plan_baseline(data, lessons.target, inputs.has_file, settings, begun, clock, told.hints, choices)
    is_unchanged = all(memory.get(key, value) == value for key, value in choices.items()) and not told.has_new_verdicts
    is_done = arguments.recover and folder.is_finished() and is_unchanged and not has_news and not arguments.against
    check_baseline(config, folder, told.hints, must_match=arguments.recover and bool(begun))
    if not is_done:
        folder.check_replaceable()
    against = arguments.against and Contender.named(
        os.fspath(arguments.against), inputs.intake.history, told.hints.device
    )
    data = data.with_target(list(lessons.answers))
    return Request(
        folder, inputs, config, data, told, settings, choices, editor, against or None, arguments.ask, clock,
        arguments.force, is_done,
    )  # fmt: skip


def _choices(arguments: Arguments, memory: Mapping[str, Any]) -> dict[str, Any]:
    """What a flag leaves open, the folder's `memory` fills in. A server is never taken from it for a new file."""
    choices: dict[str, Any] = {}
    for name in ("backbone", "epochs", "single", "unrestricted"):
        given = getattr(arguments, name)
        choices[name] = memory.get(name) if given is None else given
    choices["backbone"] = choices["backbone"] and os.fspath(choices["backbone"])
    choices["backbone_is_named"] = bool(choices["backbone"] or memory.get("backbone_is_named"))
    choices["human_rewrites"] = arguments.human_rewrites or (
        arguments.data is None and memory.get("human_rewrites", False)
    )
    is_configured = arguments.config or arguments.overrides
    choices["config"] = (
        read_changes(arguments.config, arguments.overrides) if is_configured else memory.get("config", {})
    )
    rewriting = dict(arguments.rewriting or (memory.get("rewriting", {}) if arguments.data is None else {}))
    choices["rewriting"] = rewriting | {"backend": rewriting.get("backend") or (EDIT if rewriting else NO_BACKEND)}
    return choices


def remembered(choices: Mapping[str, Any]) -> dict[str, Any]:
    return {**choices, "rewriting": without_secrets(choices["rewriting"])}


def _name_of(config: ConfigSource | None) -> str:
    return "config" if config is None or isinstance(config, Mapping) else str(config)


def _editor_settings(choices: Mapping[str, Any], told: Instructions) -> dict[str, Any] | None:
    """None with another back end, or with none."""
    rewriting = choices["rewriting"]
    if rewriting["backend"] == EDIT:
        judge = {"second_judge": "none"} if choices["unrestricted"] else {}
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
