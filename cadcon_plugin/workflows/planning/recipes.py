"""The one place that says which method `cadcon init` recommends, and what it is compared with."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Under this many originals a probe learns too little to show which parts of speech matter.
_ROWS_TO_PROBE = 500
_FUNCTION_WORD_TAGS = ["ADP", "CONJ", "DET", "PRON", "PRT"]
SENTENCE_PAIRS = 6
BATCH_SIZE = 16
HALF_PRECISION = {"mixed_precision": "fastest", "mixed_scoring": True}


@dataclass(frozen=True)
class Recipe:
    """How a method's config differs from that of plain fine-tuning, and what it costs."""

    name: str
    about: str
    use_counterfactuals: bool = True
    wrap: Mapping[str, Any] | None = None
    augmenters: Sequence[Mapping[str, Any]] = ()
    model: Mapping[str, Any] = field(default_factory=dict)
    """Laid over the plain classifier's settings or, with a `type`, taking their place."""
    trainer: Mapping[str, Any] = field(default_factory=dict)
    steps: int | None = None
    """With these, it gets about so many steps: at least two epochs, but no more than the baseline."""
    learns_target: bool = False
    """Whether the model is given the target texts. It gets no answer, since those fit and score the blend."""
    replaces_baseline: bool = False
    """Whether it takes the baseline's place in the blend."""
    why_not: str | None = None
    """Why it is not trained, for the report."""

    copies: float = 0
    """How many variants of each original the augmenters add, for the estimate of time."""
    adds_sentences: bool = False
    """Whether they add changed sentences, which are shorter."""
    probes: bool = False
    """Whether a plain classifier is trained first."""
    preparing_seconds: float = 0
    """What its augmenters take before the first step."""

    @property
    def fine_tunes(self) -> bool:
        return self.trainer.get("epochs") != 0

    def epochs(self, plain_epochs: int, originals: int) -> int:
        if self.steps is None:
            return int(self.trainer.get("epochs", plain_epochs))
        return min(plain_epochs, max(2, round(self.steps / math.ceil(originals / BATCH_SIZE))))

    def config(self, plain: Mapping[str, Any]) -> dict[str, Any]:
        model = self.model if "type" in self.model else {**plain["model"], **self.model}
        trainer = {**plain["trainer"], **self.trainer}
        if self.wrap and "terms" in self.wrap:
            # The wrapper's own metric, which the shortcuts do not flatter, then chooses the epoch.
            trainer.pop("validation_metric", None)
        return {
            **plain,
            "model": self.wrapped(model),
            "trainer": trainer,
            "augmenters": self.augmenters,
            "use_counterfactuals": self.use_counterfactuals,
            "target_data_path": plain.get("target_data_path") if self.learns_target else None,
        }

    def wrapped(self, model: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**self.wrap, "model": model} if self.wrap else model

    def as_sweep_method(self) -> dict[str, Any]:
        overrides: dict[str, Any] = {} if self.use_counterfactuals else {"use_counterfactuals": False}
        overrides |= {"augmenters": self.augmenters} if self.augmenters else {}
        method = {"name": self.name, "wrap": self.wrap, "overrides": overrides}
        return {key: value for key, value in method.items() if value}


PLAIN = Recipe("plain", "A plain classifier, trained on the originals alone.", use_counterfactuals=False)
REWRITES = Recipe("rewrites", "A plain classifier, trained on the originals and their rewrites.")
SUPCON = Recipe("supcon", "Texts of one label are pulled together.", wrap={"type": "supcon"})
JTT = Recipe(
    "jtt", "Just train twice: what a first classifier gets wrong counts more.", wrap={"type": "jtt"}, probes=True
)
# `methods.recommended()` of the config library, spelt out so that a written config does not change with a release.
RECOMMENDED = Recipe(
    "recommended",
    "The recommended recipe: rewrites, the sentences that they changed, and a contrastive loss by label.",
    wrap={"type": "pair_cfr", "weight": 0.9},
    augmenters=[{"type": "changed_sentences", "pairs": SENTENCE_PAIRS}],
    adds_sentences=True,
)


def recommend(rewrites: int) -> Recipe:
    return RECOMMENDED if rewrites else Recipe("plain", "A plain classifier, because the data has no rewrites.")


def to_compare(originals: int) -> list[Recipe]:
    """The rows of a starting sweep, for data with rewrites."""
    return [PLAIN, REWRITES, cadcon(originals), RECOMMENDED]


def cadcon(originals: int) -> Recipe:
    probes = originals >= _ROWS_TO_PROBE
    return Recipe(
        "CADCon",
        "CADCon: each text is pulled toward a noisy copy of itself and pushed from its rewrite.",
        wrap={"type": "triplet"},
        augmenters=[{"type": "tni"} if probes else {"type": "tni", "non_causal_tags": _FUNCTION_WORD_TAGS}],
        copies=1,
        probes=probes,
    )
