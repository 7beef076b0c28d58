"""The one exception that means "the user can fix this", and help with wording it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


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
    names = [shorten(str(item)) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def one_line(text: str) -> str:
    """Without line breaks, escape codes or marks that turn the direction of writing."""
    return "".join(character if character.isprintable() else " " for character in text)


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
