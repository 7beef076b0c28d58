"""From an audit's verdicts to the recipes that answer them. None of these needs a rewrite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cadcon_plugin.audit.findings import ClassFinding, Finding, StyleFinding
from cadcon_plugin.audit.reasons import Rule
from cadcon_plugin.text.language import is_grammar
from cadcon_plugin.text.terms import Style, TermClass, parse_term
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
    def of(
        cls,
        suspects: Sequence[Finding],
        said: Mapping[str, str] = {},
        worth: float = WORTH_TREATING,
        tags: bool = False,
    ) -> "Remedies":
        """A shortcut by what the user `said` is treated however weak it is, and such a cue is never moved.

        With `tags` nothing is balanced, which needs one label a row.
        """
        named = {term for term, verdict in said.items() if verdict == "shortcut"}

        def is_movable(each: Finding) -> bool:
            # A text about another topic may have another label.
            is_topic = each.ruling is not None and each.ruling.reason.rule == Rule.TOPIC_GONE
            fixed = each.kind == "punctuation" or is_grammar(each.term) or is_topic
            return not isinstance(each, StyleFinding) and (not fixed or each.term in named)

        dealt = [each for each in suspects if each.verdict == "shortcut" and is_movable(each)]
        styles = [each for each in suspects if isinstance(each, StyleFinding) and each.verdict == "shortcut"]
        balanced = [each for each in suspects if (each.entangled or each in styles) and not tags]
        treated = [each for each in suspects if each in dealt or each in balanced]
        asked = any(each.term in named for each in treated)
        # Each tag has its own uncertainty, so their shares do not add up.
        parts = [[each for each in treated if each.label == one.label] for one in treated] if tags else [treated]
        if not asked and max((sum(each.strength for each in part) for part in parts), default=0) < worth:
            return cls([], [], [])
        deals_a_class = any(isinstance(each, ClassFinding) for each in dealt)
        cues = [each for each in suspects if each.verdict == "cue" and deals_a_class]
        words = (term for term in said if not isinstance(parse_term(term), TermClass | Style))
        spared = sorted(term for term in words if said[term] == "cue")
        return cls(_terms(dealt), _terms(balanced), list(dict.fromkeys(_terms(cues) + spared)))

    @property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(self.dealt + self.balanced))

    def deal(self) -> list[dict[str, Any]]:
        """As a config's augmenters."""
        return (
            [{"type": "deal", "terms": self.dealt} | ({"keep": self.kept} if self.kept else {})] if self.dealt else []
        )

    def against_style(self, wrapper: str) -> dict[str, Any] | None:
        """As a model's wrapper. A topic is often a true cue, and discounting it costs a strong model much."""
        styles = [term for term in self.balanced if isinstance(parse_term(term), Style)]
        return {"type": wrapper, "terms": styles} if styles else None

    def in_words(self) -> str:
        """What `deal` and `against_style` do, each sentence after a space."""
        moved = " The shortcuts were moved to random texts of every label."
        return moved * bool(self.dealt) + " The style of writing was discounted." * bool(self.against_style("any"))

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
        return [recipes[first], recipes[second]]


def _terms(suspects: Sequence[Finding]) -> list[str]:
    return list(dict.fromkeys(str(each.term) for each in suspects))
