"""Telling star ratings from other labels."""

import re
from collections.abc import Iterable

from cadcon_plugin.data.labels import label_key

LabelMap = dict[str, str | None]

_RATING = re.compile(r"(\d{1,2}(?:[.,]\d)?)(?: ?stars?)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RATING_WORDS = {"star", "stars", "rating", "ratings"}
# By the top of the scale: the highest negative rating and the lowest positive one.
_SCALES = {5: (2, 4), 10: (4, 7)}


def is_rating(label: str) -> bool:
    return _RATING.fullmatch(label_key(label)) is not None


def propose_star_map(labels: Iterable[str], column: str | None = None) -> LabelMap | None:
    """Low ratings to negative, high to positive, and the middle to None. Numbers alone may be class numbers, so the
    labels must say "stars", or the column "stars" or "rating". With no `column`, they must be just 1 to 5.
    """
    matches = {key: _RATING.fullmatch(key) for key in map(label_key, labels)}
    ratings = {key: float(match[1].replace(",", ".")) for key, match in matches.items() if match}
    if len(ratings) < max(3, len(matches)) or max(ratings.values()) > max(_SCALES):
        return None
    named = not _RATING_WORDS.isdisjoint(map(str.lower, _WORD.findall(" ".join([*ratings, column or ""]))))
    if not named and (column is not None or sorted(ratings.values()) != [1, 2, 3, 4, 5]):
        return None
    top = min(top for top in _SCALES if max(ratings.values()) <= top)
    low, high = _SCALES[top]
    if min(ratings.values()) > low or max(ratings.values()) < high:
        return None
    if all(key.isdigit() for key in ratings):
        ratings |= {str(rating): rating for rating in range(1, top + 1)}
    return {
        key: "negative" if ratings[key] <= low else "positive" if ratings[key] >= high else None
        for key in sorted(ratings, key=ratings.__getitem__)
    }
