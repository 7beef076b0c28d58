"""The prompts that ask for a counterfactual."""

import re
from collections.abc import Collection, Mapping

from cadcon_plugin.console.errors import CadconError, not_one_of, setting_name

# Table 10 of the CADCon paper, with its labels and its task made into placeholders.
PAPER = {
    1: "Please make it a {target} sentence.",
    2: "The following sentence is a {label} sentence in {task}. Please make it a {target} sentence.",
    3: "The following sentence is a {label} sentence in {task}. Just change a few words to make it a {target} sentence "
    "while preserving the original text as much as possible.",
}
# The paper has no sentence pairs, so these are ours.
_PAIR_IS = 'The following pair of sentences has the label "{label}" in {task}. '
_PAIR_REWRITE = 'Please rewrite the {side} sentence so that the pair has the label "{target}".'
FOR_PAIRS = {
    1: _PAIR_REWRITE,
    2: _PAIR_IS + _PAIR_REWRITE,
    3: _PAIR_IS + 'Just change a few words of the {side} sentence to give the pair the label "{target}" while '
    "preserving the original text as much as possible.",
}
_PAIR_BODY = " Reply with the new {side} sentence alone.\n\nFirst sentence: {text}\nSecond sentence: {text_pair}"

PLACEHOLDERS = ("label", "target", "task", "side", "text", "text_pair")
_PLACEHOLDER = re.compile(r"(\b[Aa] )?\{(\w+)\}")
_VOWEL_SOUND = re.compile(r"[aeio]|u(?!ni|s[eu])", re.IGNORECASE)


def check_instruction(instruction: int | str, placeholders: Collection[str]) -> int | str:
    """The number of one of the paper's instructions, or a custom one whose placeholders are all known."""
    if str(instruction) in map(str, PAPER):
        return int(instruction)
    if isinstance(instruction, int) or not any(map(str.isalpha, instruction)):
        raise CadconError(
            f"{setting_name('instruction')} is {instruction!r}. Give 1, 2 or 3 for the paper's, or your own words."
        )
    for _, name in _PLACEHOLDER.findall(instruction):
        if name not in placeholders:
            raise CadconError(f"in {setting_name('instruction')}, the placeholder {not_one_of(name, placeholders)}")
    return instruction


def wording(instruction: int | str, pair: bool) -> str:
    return (FOR_PAIRS if pair else PAPER)[instruction] if isinstance(instruction, int) else instruction


def fill(template: str, values: Mapping[str, str]) -> str:
    """The prompt. The text follows a template that has no place for it. Braces in a value stay as they are."""
    if "{text}" not in template and "{text_pair}" not in template:
        template += _PAIR_BODY if values.get("text_pair") else "\n\n{text}"

    def value(match: re.Match[str]) -> str:
        article, name = match[1] or "", match[2]
        if article and _VOWEL_SOUND.match(values[name]):
            article = f"{article[0]}n "
        return article + values[name]

    return _PLACEHOLDER.sub(value, template)
