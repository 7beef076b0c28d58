"""Building an object from settings, with its constructor's signature as the schema."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import PurePath
from typing import Any, ClassVar, NamedTuple, Self, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import PydanticCustomError, core_schema, to_jsonable_python

from cadcon_plugin.config.numbers import plain_number
from cadcon_plugin.config.secrets import HIDDEN, is_secret
from cadcon_plugin.console.errors import CadconError, did_you_mean, flag_of, listing, shorten

REQUIRED = inspect.Parameter.empty
Place = tuple[str | int, ...]
Problem = tuple[Place, str]
OPTIONS = "options"
"""The source of settings that are a command's flags, or a function's keywords."""
# In a constructor's own message: its first word, and words joined by underscores. Quoted values are passed over.
_KEY = re.compile(r"""(?<=^: )\w+|"[^"]*"|'[^']*'|(?<![\w./-])[a-z]+(?:_[a-z]+)+(?![\w/-]|\.\w)""")


class Setting(NamedTuple):
    annotation: Any
    default: Any


class Configurable:
    """An object whose constructor's arguments are its config keys.

    A constructor only checks and keeps its settings. Downloads and other slow work come later, so that a whole config
    can be checked first. A constructor with `**kwargs` also takes the settings of its parent class.
    """

    # Settings that every subclass takes without naming them. They are set as attributes, and default to the class's.
    shared_settings: ClassVar[Mapping[str, Any]] = {}
    _title: ClassVar[str] = ""
    _arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        instance = super().__new__(cls)
        instance.__dict__["_arguments"] = dict(zip(_constructor_settings(cls), args, strict=False)) | kwargs
        return instance

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        shared = {name: Setting(annotation, getattr(cls, name)) for name, annotation in cls.shared_settings.items()}
        own = _constructor_settings(cls)
        return own | {name: setting for name, setting in shared.items() if name not in own}

    @classmethod
    def from_config(cls, config: Any, source: str = "config") -> Self:
        """Build from plain values, or raise one error that lists every problem under the name `source`."""
        try:
            return cls._build(config)
        except ValidationError as error:
            lines = [_worded(source, place, text) for place, text in _problems(error, config)]
            raise CadconError("\n".join(lines)) from None

    def to_config(self) -> dict[str, Any]:
        """The JSON settings that build this object again, with defaults filled in and secrets hidden."""
        values = {name: self._arguments.get(name, setting.default) for name, setting in self.settings().items()}
        return {name: HIDDEN if value and is_secret(name) else plain(value) for name, value in values.items()}

    def parts(self) -> Iterator["Configurable"]:
        """This object, and every configurable one among its settings, at any depth."""
        yield self
        for value in self._arguments.values():
            items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else [value]
            for item in items:
                if isinstance(item, Configurable):
                    yield from item.parts()

    @classmethod
    def title(cls) -> str:
        return cls._title or f"the {cls.__name__.lower()}"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(cls._build)

    @classmethod
    def _build(cls, config: Any) -> Self:
        if isinstance(config, cls):
            return config
        if not isinstance(config, Mapping):
            raise invalid([((), f" must be an object of settings in braces, not {shorten(repr(config))}.")])
        return cls._construct(config)

    @classmethod
    def _construct(cls, config: Mapping[str, Any]) -> Self:
        values, problems = cls._check(config)
        if problems:
            raise invalid(problems)
        own = _constructor_settings(cls)
        try:
            instance = cls(**{name: value for name, value in values.items() if name in own})
        except (CadconError, ValueError) as error:
            raise invalid([((), f": {error}")]) from error
        for name in values.keys() & cls.shared_settings.keys():
            setattr(instance, name, values[name])
        instance._arguments.update(values)
        return instance

    @classmethod
    def _check(cls, config: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
        settings = cls.settings()
        values: dict[str, Any] = {}
        problems: list[Problem] = []
        for name, value in config.items():
            if name not in settings:
                hint = did_you_mean(name, settings) or f" Its settings: {listing(settings, 40) or 'none'}."
                problems.append(((name,), f" is not a setting of {cls.title()}.{hint}"))
            elif value is None and settings[name].default is None:
                values[name] = None
            else:
                try:
                    values[name] = _adapter(settings[name].annotation).validate_python(plain_number(value))
                except ValidationError as error:
                    problems += [((name, *place), text) for place, text in _problems(error, value)]
        for name, setting in settings.items():
            if setting.default is REQUIRED and name not in config:
                problems.append(((name,), f" is missing, and {cls.title()} has no default for it."))
        return values, problems


def invalid(problems: list[Problem]) -> ValidationError:
    """Problems as a pydantic error, so that whatever holds the object adds its own part of the path."""
    return ValidationError.from_exception_data(
        "config",
        [
            {"type": PydanticCustomError("worded", "{text}", {"text": text}), "loc": place, "input": None}
            for place, text in problems
        ],
    )


def _constructor_settings(cls: type) -> dict[str, Setting]:
    settings: dict[str, Setting] = {}
    for ancestor in cls.__mro__:
        constructor = vars(ancestor).get("__init__")
        if constructor is None:
            continue
        if not issubclass(ancestor, Configurable):
            break
        hints = get_type_hints(constructor, include_extras=True)
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        for parameter in parameters:
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                settings.setdefault(parameter.name, Setting(hints.get(parameter.name, Any), parameter.default))
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
            break
    return settings


def _adapter(annotation: Any) -> TypeAdapter[Any]:
    if isinstance(annotation, type) and (issubclass(annotation, BaseModel | dict) or is_dataclass(annotation)):
        return TypeAdapter(annotation)
    return TypeAdapter(annotation, config=ConfigDict(coerce_numbers_to_str=True, arbitrary_types_allowed=True))


def _problems(error: ValidationError, config: Any) -> list[Problem]:
    # A union reports once for each of its members, so only the first report at a place is kept.
    found: dict[Place, str] = {}
    for detail in error.errors():
        if detail["type"] == "worded":
            found[tuple(detail["loc"])] = detail["msg"]
            continue
        given = detail["input"]
        cause = detail["msg"].replace("Input should", "it should", 1)
        if detail["type"] == "literal_error" and isinstance(given, str):
            hint = did_you_mean(given, detail["ctx"]["expected"].split("'")[1::2])
        else:
            hint = ""
        text = f" is {shorten(repr(given))}, but {cause[0].lower()}{cause[1:]}.{hint}"
        found.setdefault(tuple(_within(config, detail["loc"])), text)
    return list(found.items())


def _within(config: Any, location: Place) -> Iterator[str | int]:
    """The parts of a pydantic location that the user wrote, without the names of union members."""
    for part in location:
        with suppress(LookupError, TypeError):
            config = config[part]
            yield part


def _worded(source: str, place: Place, text: str) -> str:
    """A setting that came through a flag is called by that flag."""

    def flag(key: str) -> str | None:
        return flag_of(key, if_given=source != OPTIONS)

    keys = [part for part in place if isinstance(part, str)]
    if text.startswith(": --"):
        return text.removeprefix(": ")
    if text.startswith(": ") and (flagged := _KEY.sub(lambda word: flag(word[0]) or word[0], text)) != text:
        return flagged.removeprefix(": ")
    if keys and (own := flag(keys[-1])):
        return own + text
    return f"{source}{': ' if place else ''}{'.'.join(map(str, place))}{text}"


def plain(value: Any) -> Any:
    if isinstance(value, Configurable):
        return value.to_config()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value))
    return str(value) if isinstance(value, PurePath) else to_jsonable_python(plain_number(value))
