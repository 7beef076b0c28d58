"""What goes with a label: a term, a group of synonyms, a class of terms or a style, with what was measured of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from cadcon_plugin.audit.reasons import Ruling, Verdict
from cadcon_plugin.console.errors import listing
from cadcon_plugin.text.terms import OR, Field, Style, TermClass, kind_of, parse_term

YOUR_REASON = "Your reason:"
JSON_KEYS = (
    "term", "label", "verdict", "reason", "field", "kind", "count", "label_count", "label_share", "base_rate", "z",
    "p_value", "p_corrected", "rewrites", "survival", "other_domain", "related", "examples", "strength", "entangled",
    "overruled", "target",
)  # fmt: skip


class Sense(NamedTuple):
    """What a term means by itself, in standard deviations of random words."""

    by_texts: float
    """How far the term points to the label, by a linear model of the texts that lack it."""
    by_name: float = 0.0
    """How much nearer it lies to the label's name than to the others'."""
    near_name: float = 0.0
    """How near it lies to the label's name at all. An encoder puts opposites side by side, which hides "good"."""
    named: bool = False
    """Whether the labels have names that can rule a term out."""


class Shift(NamedTuple):
    """The share of the training texts that have a term, and of the target texts."""

    training_share: float
    share: float
    texts: int
    """How many target texts have it."""
    change: Literal["vanished", "spread"] | None
    """None unless it is clear."""

    def describe(self) -> str:
        shares = f"It is in {self.training_share:.1%} of the training texts and {self.share:.1%} of the target texts"
        ends = {"vanished": "so it will be of little help there", "spread": "so it will weigh more there"}
        return f"{shares}, {ends[self.change]}." if self.change else ""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Counts are of originals, however often each has the term. Of a large file, they are a sample's."""

    term: str
    """As configs and shortcuts.csv spell it."""
    label: str
    field: Field = "text"
    count: int
    label_count: int
    label_share: float
    base_rate: float
    z: float
    p_value: float
    p_corrected: float
    strength: float = 0.0
    """The share of the uncertainty about the label that it takes away."""
    trace: float | None = None
    """The AUC with which a text's other words tell that it is there."""
    rewrites: int = 0
    survival: float | None = None
    other_domain: dict[str, Any] | None = None
    target: Shift | None = None
    related: Sequence[str] = ()
    """Weaker terms in much the same texts, a class's most telling members, or a style's traits."""
    examples: Sequence[dict[str, str]] = ()
    redundant: bool = False
    """Another finding says the same, so the audit drops this one."""
    ruling: Ruling | None = None
    """The policy's, once the audit has asked it."""
    user_verdict: Verdict | None = None
    user_reason: str = ""
    other_tags: Sequence["Finding"] = ()
    """With several labels a row, the findings of this term for the other tags that it goes with."""

    @property
    def kind(self) -> str:
        return kind_of(self.term)

    @property
    def verdict(self) -> Verdict:
        return self.user_verdict or (self.ruling.verdict if self.ruling else "unsure")

    @property
    def overruled(self) -> bool:
        return self.ruling is not None and self.verdict != self.ruling.verdict

    @property
    def entangled(self) -> bool:
        """A topic that is merely unsure would still be evened out, which a user who overrules has spoken against."""
        return bool(self.ruling and self.ruling.entangled) and (self.verdict == "shortcut" or not self.overruled)

    @property
    def reason(self) -> str:
        """For people. Code reads `ruling`."""
        parts = [
            self.describe(),
            self.target.describe() if self.target else "",
            str(self.ruling.reason) if self.ruling else "",
            *self._for_other_tags(),
        ]
        if self.ruling and self.overruled:
            parts.insert(0, f'You said so. The audit said "{self.ruling.verdict}":')
        return " ".join(filter(None, [*parts, self.user_reason and f"{YOUR_REASON} {self.user_reason}"]))

    def _for_other_tags(self) -> Iterator[str]:
        for verdict, words in (("cue", "a cue"), ("shortcut", "a shortcut"), ("unsure", "in doubt")):
            if tags := [
                f'"{each.label}"' for each in self.other_tags if each.ruling and each.ruling.verdict == verdict
            ]:
                yield f"For {listing(tags, 3)} it is {words}."

    def describe(self) -> str:
        """Its tie to the label."""
        share = f"{self.label_share:.0%} of the {self.count:,} texts with it" if self.count else ""
        return (
            f'{share} are labelled "{self.label}", against {self.base_rate:.0%} of all.' if share else "No text has it."
        )

    def to_json(self) -> dict[str, Any]:
        plain = {"term": str(self.term), "related": list(self.related), "examples": list(self.examples)}
        return (
            {key: getattr(self, key) for key in JSON_KEYS} | plain | {"target": self.target and self.target._asdict()}
        )


@dataclass(frozen=True, kw_only=True)
class TermFinding(Finding):
    """A word, a phrase, a mark or a tag. A signal is None where it could not be measured."""

    survives_rewrites: bool | None = None
    holds_elsewhere: bool | None = None
    """Whether the tie holds in another domain, where rewrites do not settle it."""
    member_of: TermClass | None = None
    is_tagged_word: bool = False
    """#angry is a word with a mark before it. #buildthewall is not, and #paris is a name."""
    sense: Sense | None = None
    nearest_cue: tuple[float, str] | None = None
    """The cue of its label that is most like it, after their cosine."""
    support: float | None = None
    """The AUC with which the other words of its texts speak for its label."""
    rates: tuple[float, float] = (0.0, 0.0)
    """The share of its label's texts that have it, and of the others."""

    @property
    def members(self) -> list[str]:
        return self.term.split(OR)


class SynonymsFinding(TermFinding):
    """Several terms that count as one."""

    kind = "synonyms"


@dataclass(frozen=True, kw_only=True)
class ClassFinding(Finding):
    """Terms of one sort, such as hashtags, each of which may be rare."""

    term: TermClass
    tagged_words: float = 0.0
    """The share of the hashtags among the findings that are ordinary words."""
    members_sense: float | None = None
    """How far the members point to the labels of their texts, in standard deviations of random words."""
    kind = "class"

    def describe(self) -> str:
        if not self.related:
            return super().describe()
        return (
            f"Which {self.term.noun} a text has, if any, takes away {self.strength:.0%} of the uncertainty about the "
            f"label; most of all {listing(self.related, 5)}."
        )


@dataclass(frozen=True, kw_only=True)
class StyleFinding(Finding):
    """Length and register."""

    strength_of_words: float = 0.0
    """The strength of all the texts' words together, to compare its own with."""
    kind = "style"

    def describe(self) -> str:
        return (
            f"Form alone takes away {self.strength:.0%} of the uncertainty about the label. "
            f'Texts labelled "{self.label}": {", ".join(self.related)}.'
        )


def new_finding(spelling: str, **measured: Any) -> Finding:
    """Of the type that suits the term."""
    match term := parse_term(spelling):
        case TermClass():
            return ClassFinding(term=term, **measured)
        case Style():
            return StyleFinding(term=term, **measured)
    return (SynonymsFinding if OR in term else TermFinding)(term=term, **measured)
