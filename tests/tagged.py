"""Texts with several labels, which a tiny model can learn."""

from itertools import combinations

from tests.support import write_csv

TAGS = ["cast", "ending", "story"]
SETS = [list(each) for size in range(3) for each in combinations(TAGS, size)]
_FRAMES = ["the {}", "it has a {}", "we found the {}", "a good {}", "the {} was bad", "a {} for the evening"]


def tagged(count, ending=""):
    """Pairs of a text and its tags. No two texts are the same."""
    return [
        (
            _FRAMES[row // 7 % 6].format(" and ".join(SETS[row % 7]) or "film") + " ." * (row // 42) + ending,
            SETS[row % 7],
        )
        for row in range(count)
    ]


def tagged_csv(path, rows):
    return write_csv(path, [("text", "tags"), *((text, "|".join(tags)) for text, tags in rows)])
