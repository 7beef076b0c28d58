"""Components: configurable classes that a config picks by the name in its `type` key."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, ClassVar, Self

from registrable import Registrable
from registrable.exceptions import RegistrationError

from cadcon_plugin.config.configurable import Configurable, Problem, invalid
from cadcon_plugin.config.plugins import ENTRY_POINT_GROUP, import_tree, load_installed_plugins
from cadcon_plugin.console.errors import CadconError, closest, not_one_of

_import_builtins = cache(import_tree)


@cache
def _installed_plugins() -> frozenset[str]:
    """Their packages. Every command loads them, so they must not make it import a kind that it has no use for."""
    return frozenset(each.module.partition(".")[0] for each in entry_points(group=ENTRY_POINT_GROUP))


class UnknownComponent(CadconError, RegistrationError):
    """A user's mistake, which code written for `registrable` can catch too."""


class Component(Configurable, Registrable):
    """The base of each kind of component. A kind sets `kind` and `builtins`; its members use `register`.

    All of `Registrable`'s interface works on a kind or on any member of it. Our own members and installed plugins are
    imported when they are first asked about.
    """

    kind: ClassVar[str]
    builtins: ClassVar[str]
    """The module or package whose import registers our own members of the kind."""

    @classmethod
    def base(cls) -> type[Self]:
        return next(ancestor for ancestor in reversed(cls.__mro__) if "kind" in vars(ancestor))

    @classmethod
    def register(cls, name: str, override: bool = False, hooks: Any = None) -> Any:
        """A class decorator that makes the class available to configs as `type: name`."""
        if cls is not cls.base():
            return cls.base().register(name, override, hooks)
        add = super().register(name, override, hooks)

        def add_after_builtins(member: type[Self]) -> Any:
            # Otherwise a name that we have would be found taken only later, and our member would be the one refused.
            package = member.__module__.partition(".")[0]
            if package != "cadcon_plugin" and (override or package not in _installed_plugins()):
                _import_builtins(cls.builtins)
            return add(member)

        return add_after_builtins

    @classmethod
    def hook(cls, hook: Callable[[type[Self], str], None]) -> Any:
        """A decorator of a function that is called with each member of the kind that is registered from now on."""
        return super().hook(hook) if cls is cls.base() else cls.base().hook(hook)

    @classmethod
    def available(cls) -> dict[str, type[Self]]:
        _import_builtins(cls.builtins)
        load_installed_plugins()
        return dict(sorted(Registrable._registry[cls.base()].items()))

    @classmethod
    def list_available(cls) -> list[str]:
        """The default's name, if the kind has one, and then the others in alphabetical order."""
        return sorted(cls.available(), key=lambda name: name != cls.default_implementation)

    @classmethod
    def is_registered(cls, name: str) -> bool:
        return name in cls.available()

    @classmethod
    def iter_registered(cls) -> Iterable[tuple[str, type[Self]]]:
        return cls.available().items()

    @classmethod
    def by_name(cls, name: str) -> type[Self]:
        """Unlike `Registrable.by_name`, this never imports a dotted name: a config or a run must not execute code."""
        available = cls.available()
        if name not in available:
            raise UnknownComponent(f"The {cls.kind} {cls._unknown(name)}")
        return available[name]

    @classmethod
    def registered_name(cls) -> str | None:
        return next((name for name, member in Registrable._registry[cls.base()].items() if member is cls), None)

    @classmethod
    def title(cls) -> str:
        return f'the {cls.kind} "{cls.registered_name() or cls.__name__}"'

    def to_config(self) -> dict[str, Any]:
        name = self.registered_name()
        if name is None:
            raise CadconError(
                f"{type(self).__name__} is not registered, so a run cannot record it. "
                f'Put @{self.base().__name__}.register("a_name") above the class.'
            )
        return {"type": name, **super().to_config()}

    @classmethod
    def _unknown(cls, name: str) -> str:
        text = not_one_of(name, cls.available())
        if closest(name, cls.available()) is None:
            text += " If a plugin provides it, install the plugin or pass --include-package."
        return " ".join([text, *load_installed_plugins()])

    @classmethod
    def _build(cls, config: Any) -> Self:
        return super()._build({"type": config} if isinstance(config, str) else config)

    @classmethod
    def _construct(cls, config: Mapping[str, Any]) -> Self:
        settings = dict(config)
        name = settings.pop("type", None) or cls.registered_name() or cls.default_implementation
        available = cls.available()
        if name is None:
            raise invalid([(("type",), f" is missing. Choose one of {', '.join(available)}.")])
        name = str(name)
        if name in available:
            return super(Component, available[name])._construct(settings)
        problems: list[Problem] = [(("type",), f" {cls._unknown(name)}")]
        if meant := closest(name, available):
            problems += available[meant]._check(settings)[1]
        raise invalid(problems)
