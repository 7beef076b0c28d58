"""What a model is to learn of a text: a set of labels, or a distribution over them."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

Target = frozenset[str] | Mapping[str, float]
"""One label is a set of one. A mapping gives the probability of each of several labels."""
Answer = str | list[str]
"""A label, or a list of tags."""

NONE = "(none)"
"""The answer that no label fits."""


@lru_cache(maxsize=4096, typed=True)
def one_label(label: str) -> Target:
    return frozenset([label])


def as_target(given: str | Iterable[str] | Mapping[str, float]) -> Target:
    """Labels of probability 0 are left out, so that a target has one form."""
    if not isinstance(given, Mapping):
        return one_label(given) if isinstance(given, str) else frozenset(map(str, given))
    shares = {str(label): float(share) for label, share in given.items() if share != 0}
    if not (all(share > 0 for share in shares.values()) and math.isclose(sum(shares.values()), 1, abs_tol=1e-3)):
        raise ValueError(f"A target's probabilities must be 0 or more and add up to 1, and are {dict(given)}.")
    return shares if len(shares) > 1 else frozenset(shares)


def label_of(target: Target | None) -> str | None:
    """The likeliest label of a distribution, and the only one of a set."""
    if isinstance(target, Mapping):
        return max(sorted(target), key=target.__getitem__)
    return next(iter(target)) if target and len(target) == 1 else None


def is_set(target: Target | None) -> bool:
    """Whether it is several labels, or none, and so no target for a model that gives one."""
    return isinstance(target, frozenset) and len(target) != 1


def renamed(target: Target, rename: Callable[[str], str]) -> Target:
    """Labels that get one name are joined."""
    if isinstance(target, frozenset):
        return frozenset(map(rename, target))
    shares: dict[str, float] = {}
    for label, share in target.items():
        name = rename(label)
        shares[name] = shares.get(name, 0) + share
    return as_target(shares)
