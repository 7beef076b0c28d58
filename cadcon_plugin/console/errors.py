"""The one exception that means "the user can fix this", and help with wording it."""

import json
import shlex
from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import Any

import click

settings_with_flags: ContextVar[frozenset[str]] = ContextVar("settings_with_flags", default=frozenset())
# Part of the spelling of Persian and Indic words, and of emoji.
_JOINERS = "\u200c\u200d"


class CadconError(Exception):
    """Bad input. The message names place, cause and fix; commands print it without a traceback and exit 2."""


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no choice is close."""
    match = closest(word, choices)
    return f' Did you mean "{match}"?' if match else ""


def not_one_of(word: str, choices: Iterable[str]) -> str:
    choices = list(choices)
    return f'"{shorten(word)}" is not one of {listing(choices, 40)}.{did_you_mean(word, choices)}'


def listing(items: Iterable[object], most: int = 5) -> str:
    names = [shorten(one_line(str(item)[:100])) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def one_line(text: str) -> str:
    """Line breaks become spaces. Escape codes, marks that turn the direction of writing and the like are spelt out."""
    visible = any(character.isprintable() and character != " " for character in text)

    def shown(character: str) -> str:
        if character.isprintable() or (visible and character in _JOINERS):
            return character
        return " " if visible and character.isspace() else character.encode("unicode_escape").decode()

    return "".join(map(shown, text))


def flag_of(setting: str, if_given: bool = False) -> str | None:
    """The running command's flag for a setting. With `if_given`, only one that the user typed."""
    context = click.get_current_context(silent=True)
    for option in context.command.params if context else ():
        if context and isinstance(option, click.Option) and option.name == setting:
            typed = context.get_parameter_source(setting) is click.core.ParameterSource.COMMANDLINE
            return max(option.opts, key=len) if typed or not if_given else None
    # Click's context does not reach the thread that reads stdin.
    return flag_words(setting, None)[0] if setting in settings_with_flags.get() and not if_given else None


def setting_name(setting: str, flag: str | None = None) -> str:
    """What a message calls a setting: its flag if the running command has one, and else its key or keyword.

    `flag` is for a flag with another name.
    """
    return flag_of(flag or setting) or setting


def how_to_set(setting: str, value: Any = None) -> str:
    """A reader's setting as the user can give it: as a flag if the running command has one."""
    if flag_of(setting) is None:
        written = "" if value is None else f": {json.dumps(value, ensure_ascii=False)}"
        return f"the reader's `{setting}{written}`"
    return shlex.join(flag_words(setting, value))


def flag_words(setting: str, value: Any) -> list[str]:
    """A setting as the words of a command line."""
    flag = f"--{'no-' if value is False else ''}{setting.replace('_', '-')}"
    if isinstance(value, dict):
        value = [f"{old}={new or ''}" for old, new in value.items()]
    if isinstance(value, list):
        value = ",".join(value)
    return [flag, value.replace("\t", "\\t")] if isinstance(value, str) else [flag]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise CadconError(
            f'This needs the package "{module}" ({error}). In a clone of cadcon, run: pip install ".[{extra}]"'
        ) from error
