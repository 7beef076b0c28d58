"""Cleaning a text inside its tokenizer, where offsets still index the text as given."""

from collections.abc import Collection
from typing import Literal

from tokenizers import Regex, Tokenizer, normalizers

Cleaning = Literal["hashtags", "punctuation", "rare_characters"]

# In the order they apply. An apostrophe leaves no gap, so that "wouldn't" stays one word.
_REPLACEMENTS: tuple[tuple[Cleaning, str, str], ...] = (
    ("hashtags", r"(?<!\w)#\w+", " "),
    ("punctuation", r"(?<=\w)['’](?=\w)", ""),
    ("punctuation", r"\p{P}", " "),
    ("rare_characters", r"[^\p{L}\p{M}\p{N}\p{P}\s!-~]", " "),
)


def add_cleaning(tokenizer: Tokenizer, cleanings: Collection[Cleaning]) -> None:
    if cleanings:
        steps = [normalizers.Replace(Regex(old), new) for name, old, new in _REPLACEMENTS if name in cleanings]
        own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
        tidy = [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
        tokenizer.normalizer = normalizers.Sequence([*steps, *tidy, *own])
