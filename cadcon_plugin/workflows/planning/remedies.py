"""From an audit's verdicts to the recipes that answer them. None of these needs a rewrite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cadcon_plugin.audit.shortcuts import Shortcut
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import CLASSES, STYLE
from cadcon_plugin.workflows.planning.recipes import Recipe

# Under this share of the uncertainty about the label, all told, a remedy costs more than it can win back.
WORTH_TREATING = 0.04


@dataclass(frozen=True)
class Remedies:
    """Shortcuts that can be moved are `dealt`. Those that cannot or that leave a trace, and topics, are `balanced`."""

    dealt: list[str]
    balanced: list[str]
    kept: list[str]
    """The cues that dealing must leave alone."""

    @classmethod
    def of(cls, suspects: Sequence[Shortcut], said: Mapping[str, str] = {}) -> "Remedies":
        """A shortcut by what the user `said` is treated however weak it is, and such a cue is never moved."""
        named = {term for term, verdict in said.items() if verdict == "shortcut"}

        def is_movable(each: Shortcut) -> bool:
            fixed = each.kind == "punctuation" or is_grammar(each.term)
            return each.term != STYLE and (not fixed or each.term in named)

        dealt = [each for each in suspects if each.verdict == "shortcut" and is_movable(each)]
        balanced = [each for each in suspects if each.entangled or (each.term, each.verdict) == (STYLE, "shortcut")]
        treated = [each for each in suspects if each in dealt or each in balanced]
        asked = any(each.term in named for each in treated)
        if not asked and sum(each.strength for each in treated) < WORTH_TREATING:
            return cls([], [], [])
        cues = [each for each in suspects if each.verdict == "cue" and set(CLASSES).intersection(_terms(dealt))]
        spared = sorted(term for term, verdict in said.items() if verdict == "cue" and term not in (STYLE, *CLASSES))
        return cls(_terms(dealt), _terms(balanced), list(dict.fromkeys(_terms(cues) + spared)))

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(self.dealt + self.balanced))

    def deal(self) -> list[dict[str, Any]]:
        """As a config's augmenters."""
        return (
            [{"type": "deal", "terms": self.dealt} | ({"keep": self.kept} if self.kept else {})] if self.dealt else []
        )

    def recipes(self) -> list[Recipe]:
        """The likeliest to help comes first."""
        if not self.terms:
            return []
        experts = {"type": "product_of_experts", "terms": self.balanced or self.dealt}
        weights = {"type": "group_weights", "terms": self.balanced} if self.balanced else None
        moved = "The shortcuts were moved to random texts of every label, afresh in each pass."
        discounted = "The model got no credit for what the shortcuts and topics alone would have told it."
        recipes = {
            "both": Recipe("deal-and-experts", f"{moved} {discounted}", wrap=experts, augmenters=self.deal()),
            "deal": Recipe("deal", moved, augmenters=self.deal()),
            "experts": Recipe("experts", discounted, wrap=experts),
            "weights": Recipe("group-weights", "Texts that go against the shortcuts counted for more.", wrap=weights),
        }
        first, second = (
            ("both", "deal")
            if self.dealt and self.balanced
            else ("deal", "experts")
            if self.dealt
            else ("experts", "weights")
        )
        about = "Only the plain model's last layer was trained again, on data in which the shortcuts give no help."
        return [
            recipes[first],
            Recipe("last-layer", about, wrap=weights, augmenters=self.deal(), last_layer=True),
            recipes[second],
        ]


def _terms(suspects: Sequence[Shortcut]) -> list[str]:
    return list(dict.fromkeys(each.term for each in suspects))
