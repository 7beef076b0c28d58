"""The arguments of harden as they were passed, and the choices among them that a folder remembers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.secrets import without_secrets
from cadcon_plugin.console.errors import CadconError, setting_name
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.workflows.generation.backends import EDIT
from cadcon_plugin.workflows.hardening.config import read_changes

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
class Choices:
    """Which models are trained and published."""

    backbone: str | None
    backbone_is_named: bool
    epochs: int | None
    single: bool
    unrestricted: bool
    human_rewrites: bool
    config: dict[str, Any]
    """The keys that differ from those of harden.jsonnet."""
    rewriting: dict[str, Any]

    @classmethod
    def gather(cls, arguments: Arguments, memory: Mapping[str, Any]) -> Self:
        """What the arguments leave open, the folder's `memory` fills in.

        What concerns rewrites is taken only for the same training file, so no new text goes to a server unasked.
        """

        def chosen(name: str) -> Any:
            given = getattr(arguments, name)
            return memory.get(name) if given is None else given

        of_file = memory if arguments.data is None else {}
        rewriting = dict(arguments.rewriting or of_file.get("rewriting", {}))
        rewriting["backend"] = rewriting.get("backend") or (EDIT if rewriting else NO_BACKEND)
        is_configured = arguments.config or arguments.overrides
        backbone = chosen("backbone")
        return cls(
            backbone=backbone and os.fspath(backbone),
            backbone_is_named=bool(backbone or memory.get("backbone_is_named")),
            epochs=chosen("epochs"),
            single=bool(chosen("single")),
            unrestricted=bool(chosen("unrestricted")),
            human_rewrites=arguments.human_rewrites or of_file.get("human_rewrites", False),
            config=read_changes(arguments.config, arguments.overrides) if is_configured else memory.get("config", {}),
            rewriting=rewriting,
        )

    @property
    def backend(self) -> str:
        return str(self.rewriting["backend"])

    def to_settings(self) -> dict[str, Any]:
        return asdict(self) | {"rewriting": without_secrets(self.rewriting)}

    def differ_from(self, memory: Mapping[str, Any]) -> bool:
        """Whether they would publish another model than the last round did. Earlier releases kept fewer of them."""
        usual = {"single": False, "unrestricted": False}
        return any((usual | dict(memory)).get(key, value) != value for key, value in self.to_settings().items())
