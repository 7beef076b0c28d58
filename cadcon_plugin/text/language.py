"""What little must be known of a language."""

from collections.abc import Iterable
from itertools import islice

import regex

_WORD = regex.compile(r"\p{L}+")
_SYMBOL = regex.compile(r"\p{Extended_Pictographic}")
_CLITICS = frozenset(["n't", "'s", "'m", "'re", "'ve", "'ll", "'d", "ca", "wo", "u", "does", "did", "just"])
# Lists of stop words have these, but a sentence stands without them.
_CONNECTIVES = frozenset(
    ["afterwards", "anyhow", "anyway", "besides", "hence", "indeed", "meanwhile", "moreover", "therefore", "thus"]
)
# English prose has 40% or more of function words. Other languages share a few, such as "a" and "no".
_ENGLISH_SHARE = 0.35
_WORDS_TO_IDENTIFY = 3000
# Less those that are common in other languages, such as "die", "was" and "des". German prose has about 25% of these.
_GERMAN = regex.compile(
    r"\b(?:de[rm]|das|und|ist|nicht|k?eine?[mnrs]?|ich|wir|sie|mit|für|auf|auch|sehr|zu[mr]?|im|vom|sich|sind|wurde|"
    r"aber|oder|nach|bei|aus|nur|diese[mnrs]?)\b"
)
_GERMAN_SHARE = 0.06


def is_grammar(term: str) -> bool:
    """Whether it is made of English function words alone, such as "not" or "too"."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return term not in _CONNECTIVES and all(word in ENGLISH_STOP_WORDS or word in _CLITICS for word in term.split(" "))


def capitalises_nouns(texts: Iterable[str]) -> bool:
    """Whether so much is German that a capital is no sign of a name."""
    sample = " ".join(text[:300] for text in islice(texts, 2000)).lower()
    found = _GERMAN.findall(sample)
    return len(set(found)) > 2 and len(found) >= _GERMAN_SHARE * len(_WORD.findall(sample))


def is_english(texts: Iterable[str]) -> bool:
    """The language identifier takes a second to load, so it is asked only where the function words leave doubt."""
    starts = [text[:300] for text in islice(texts, 2000)]
    words = [word for text in starts for word in _WORD.findall(text.lower())]
    # An English vocabulary has no emoji either.
    symbols = sum(len(_SYMBOL.findall(text)) for text in starts)
    if not words or symbols > len(words) / 4 or sum(not word.isascii() for word in words) > 0.1 * len(words):
        return False
    if len(set(words)) < 8 or sum(map(is_grammar, words)) >= _ENGLISH_SHARE * len(words):
        return True
    from py3langid import classify

    return bool(classify(" ".join(words[:: 1 + len(words) // _WORDS_TO_IDENTIFY]))[0] == "en")
