"""The one place that says which method `cadcon init` recommends, and what it is compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Under this many originals a probe learns too little to show which parts of speech matter.
_ROWS_TO_PROBE = 500
_FUNCTION_WORD_TAGS = ["ADP", "CONJ", "DET", "PRON", "PRT"]


@dataclass(frozen=True)
class Method:
    name: str
    about: str
    use_counterfactuals: bool = True
    wrap: Mapping[str, Any] | None = None
    augmenters: Sequence[Mapping[str, Any]] = ()
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    copies: int = 0
    """How many variants of each original the augmenters add, for the estimate of time."""
    probes: bool = False
    """Whether a plain classifier is trained first."""


PLAIN = Method("plain", "A plain classifier, trained on the originals alone.", use_counterfactuals=False)
REWRITES = Method("rewrites", "A plain classifier, trained on the originals and their rewrites.")


def recommend(originals: int, rewrites: int) -> Method:
    if not rewrites:
        return Method("plain", "A plain classifier, because the data has no rewrites.")
    probes = originals >= _ROWS_TO_PROBE
    return Method(
        "CADCon",
        "CADCon: each text is pulled toward a noisy copy of itself and pushed from its rewrite.",
        wrap={"type": "triplet", "weight": 0.5},
        augmenters=[{"type": "tni"} if probes else {"type": "tni", "non_causal_tags": _FUNCTION_WORD_TAGS}],
        grid={"model.weight": [0.1, 0.5, 0.9]},
        copies=1,
        probes=probes,
    )
