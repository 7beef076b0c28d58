"""Which text a row of answers means, even after a spreadsheet has changed it."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property

from rapidfuzz import fuzz

from cadcon_plugin.answers.history import History
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import tidy_label

_ERROR = re.compile(r"#[A-Z/0]+[?!]?|Err:\d+")
_NUMBER_OR_DATE = re.compile(r"(?=.*\d)[\d\W]*(?:E[+-]\d+|[AP]M|[A-Z][a-z]{2}[\d\W]*)?")
_LOST_LETTERS = re.compile(r"[?\ufffd]")
_WRONG_ENCODINGS = ("cp1252", "latin-1", "mac-roman", "cp1251", "cp1250")
_NEARLY_THE_SAME = 90


class TextFinder:
    """Finds a row's text among the questions, the answered texts and the current batch."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._questions = [each.text for asked in history.questions.values() for each in asked.values()]

    @cached_property
    def _by_id(self) -> defaultdict[str, dict[str, Example]]:
        by_id: defaultdict[str, dict[str, Example]] = defaultdict(dict)
        for text in self._questions:
            by_id[_id_key(text.id)][text_key(text)] = text
        if batch := self._history.batch:
            for key, ids in batch.ids.items():
                for identifier in ids:
                    by_id[_id_key(identifier)][key] = batch.texts[key]
        return by_id

    def find(self, row: Example, in_sheet: bool = False) -> Example | None:
        """The known text that `row` means, or else `row` itself as a new text. None where that cannot be told.

        A row `in_sheet` was written as a question, so a small change to its text, such as a mended typo, leaves it one.
        """
        key, batch = text_key(row), self._history.batch
        if known := self._history.texts.get(key) or (batch and batch.texts.get(key)):
            return known
        same_id = list(self._by_id[_id_key(row.id)].values()) if row.id else []
        if not row.text.strip():
            return same_id[0] if len(same_id) == 1 else None
        asked = [text for text in self._questions if in_sheet and (not row.id or text in same_id)]
        alike = {text_key(text): text for text in (*same_id, *asked) if _may_become(text.text, row.text)}
        if row.id and not alike:
            alike = {text_key(text): text for text in asked if fuzz.ratio(text_key(text), key) >= _NEARLY_THE_SAME}
        if len(alike) > 1 and row.text_pair:
            alike = {key: text for key, text in alike.items() if _may_become(text.text_pair or "", row.text_pair)}
        if len(alike) == 1:
            return next(iter(alike.values()))
        is_lost = bool(alike) or (bool(row.id) and bool(asked)) or bool(_ERROR.fullmatch(row.text.strip()))
        return None if is_lost else row


def _id_key(identifier: str) -> str:
    """A spreadsheet drops leading zeros."""
    return tidy_label(identifier).lstrip("0") or identifier[:1]


def _may_become(original: str, saved: str) -> bool:
    """A spreadsheet curls quotes, garbles letters outside ASCII, and takes texts for formulas, numbers or dates."""
    saved = saved.strip()
    is_formula = original.lstrip().startswith(("=", "+", "-", "@"))
    if _ERROR.fullmatch(saved):
        return is_formula
    if _NUMBER_OR_DATE.fullmatch(saved) and (is_formula or (re.search(r"\d", original) and len(original.split()) < 4)):
        return True
    if _letters(saved) == _letters(original) != "":
        return True
    if original.isascii():
        return False
    garbled = [original.encode().decode(encoding, "replace") for encoding in _WRONG_ENCODINGS]
    if any(_letters(each) == _letters(saved) != "" for each in garbled):
        return True
    return bool(_LOST_LETTERS.search(saved)) and _skeleton(saved) == _skeleton(original)


def _letters(text: str) -> str:
    """With symbols outside ASCII, such as emoji, and without spaces and punctuation."""
    kept = unicodedata.normalize("NFKC", text).casefold().replace("\ufffd", "")
    return "".join(each for each in kept if each.isalnum() or unicodedata.category(each) == "So")


def _skeleton(text: str) -> list[str]:
    """The ASCII letters and digits of each word."""
    return [re.sub(r"[^a-z0-9]", "", word) for word in text.lower().split()]
