"""Which key stands for which label."""

import string

from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.data.labels import as_number
from cadcon_plugin.data.targets import NONE

_KEYS = [key for key in "1234567890" + string.ascii_letters if key not in "nsuq"]


def label_keys(scheme: Scheme) -> dict[str, str]:
    """Each label by its key. A label that is a digit is its own key, and past the keyboard's keys each has a number.

    Added labels come last and renamed ones keep their place, so that neither moves the keys that a person has learnt.
    """
    trained = sorted(scheme.trained, key=_place)
    labels = [label for label in dict.fromkeys(map(scheme.current, [*trained, *scheme.added])) if label != NONE]
    width = 1 if len(labels) <= len(_KEYS) else len(str(len(labels)))
    keys = _KEYS if width == 1 else [f"{number:0{width}}" for number in range(1, len(labels) + 1)]
    numbers = {label.zfill(width): label for label in labels if label.isascii() and label.isdigit()}
    own = {label: key for key, label in numbers.items() if len(key) == width}
    free = (key for key in keys if key not in own.values())
    return {own.get(label) or next(free): label for label in labels}


def _place(label: str) -> tuple[bool, float, str]:
    """Numbers by their value, and then words as a model numbers them."""
    number = as_number(label)
    return number is None, number or 0, label
