"""OpenPrompt's template syntax, read as data. OpenPrompt itself hands whatever is in braces to `eval`."""

import ast
import warnings
from collections.abc import Iterator
from typing import Any

from cadcon_plugin.console.errors import CadconError, did_you_mean, not_one_of, shorten

Part = dict[str, Any]
"""In OpenPrompt's own form: the keys typed in the braces (or `text`), and `add_prefix_space`."""

EXAMPLE = 'A template looks like: It was {"mask"}. {"placeholder": "text_a"}'
PLACEHOLDERS = ("text_a", "text_b")
SPECIALS = ("<bos>", "<cls>", "<eos>", "<sep>")

# Each kind of part, with the keys that it may have.
_KEYS = {
    "mask": {"mask"},
    "placeholder": {"placeholder", "shortenable"},
    "text": {"text", "shortenable"},
    "special": {"special"},
    "soft": {"soft", "soft_id", "duplicate"},
}


def parse_template(text: str, soft: bool = False) -> list[Part]:
    """The parts of a template that has one mask and a place for the text. `soft` allows soft tokens."""
    parts = []
    for space, source in _split(text):
        part = _read_braces(source, soft) if source.startswith("{") else {"text": source}
        parts.append({"add_prefix_space": space} | part)
    masks = sum("mask" in part for part in parts)
    if masks != 1:
        raise CadconError(f'The template needs exactly one {{"mask"}}, and has {masks}. {EXAMPLE}')
    if not any(part.get("placeholder") == "text_a" for part in parts):
        raise CadconError(f'The template has no {{"placeholder": "text_a"}}, so it would ignore the text. {EXAMPLE}')
    return parts


def is_soft(part: Part) -> bool:
    return "soft" in part or "soft_id" in part


def _split(text: str) -> Iterator[tuple[str, str]]:
    """Each run of words and each pair of braces, with the one space, if any, that stands for those before it."""
    start = 0
    while rest := text[start:].lstrip(" "):
        start = len(text) - len(rest)
        source = _braces(rest) if rest.startswith("{") else rest.partition("{")[0].rstrip(" ")
        yield " " if text[:start].endswith(" ") else "", source
        start += len(source)


def _braces(text: str) -> str:
    depth = 0
    for end, character in enumerate(text, 1):
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return text[:end]
    raise CadconError(f"The brace at {shorten(text)} is never closed. {EXAMPLE}")


def _read_braces(source: str, soft: bool) -> Part:
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(source)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        problem = "braces hold only quoted names, quoted text, numbers, True, False and None, and code is never run."
    else:
        part = dict.fromkeys(value) if isinstance(value, set) else dict(value)
        # OpenPrompt's own advice is to write it with quotes.
        if part.get("shortenable") == "True":
            part["shortenable"] = True
        problem = _key_problem(part, soft) or _value_problem(part)
        if not problem:
            return part
    raise CadconError(f"In {shorten(source)}, {problem} {EXAMPLE}")


def _key_problem(part: Part, soft: bool) -> str:
    known = set().union(*_KEYS.values())
    for key in sorted(part.keys() - known, key=str):
        if key == "meta":
            return '"meta" is not supported: an example has only "text_a" and "text_b".'
        return f'"{key}" is not supported.{did_you_mean(str(key), known)}'
    kinds = ["soft"] if is_soft(part) else [kind for kind in _KEYS if kind in part]
    if not kinds:
        return f"one of {', '.join(_KEYS)} is needed."
    if extra := sorted(part.keys() - _KEYS[kinds[0]]):
        return f'"{extra[0]}" does not go with "{kinds[0]}".'
    if kinds == ["soft"] and not soft:
        return "soft tokens need the template {type: 'openprompt', kind: 'mixed'}."
    return ""


def _value_problem(part: Part) -> str:
    for key, choices in (("placeholder", PLACEHOLDERS), ("special", SPECIALS)):
        if key in part and part[key] not in choices:
            return not_one_of(str(part[key]), choices)
    if not isinstance(part.get("text", ""), str):
        return '"text" must be quoted text.'
    if part.get("soft") is not None and not (isinstance(part["soft"], str) and part["soft"].strip()):
        return '"soft" must be None or quoted words.'
    if part.get("soft") is not None and "duplicate" in part:
        return '"duplicate" goes only with "soft": None.'
    if not isinstance(part.get("shortenable", True), bool):
        return '"shortenable" must be True or False, with no quotes.'
    for key in ("soft_id", "duplicate"):
        if type(part.get(key, 1)) is not int or not 1 <= part.get(key, 1) <= 10_000:
            return f'"{key}" must be a whole number from 1 to 10000.'
    return ""
