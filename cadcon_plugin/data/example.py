"""The records that readers and augmenters make, and models read."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from cadcon_plugin.data.targets import Target, as_target, label_of, one_label
from cadcon_plugin.storage.files import digest

Role = Literal["extra", "positive", "negative"]
Range = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Span:
    """The characters `text[start:end]`."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Variant:
    """A text made from an example.

    `role` is `extra` (one more labelled example), `positive` (pulled toward its original, with no cross-entropy) or
    `negative` (pushed away, and a labelled example when it has a label). A labelled negative is a counterfactual.

    `masked` and `masked_pair` list ranges of characters, each of which becomes one token: the tokenizer's unknown or
    mask token, as `mask_with` says. `id` and `parent` are filled in when the variant is attached to an example.
    `target` is as in `Example`, and `weight` multiplies that of the example.
    """

    text: str
    text_pair: str | None = None
    label: str | None = None
    role: Role = "extra"
    masked: tuple[Range, ...] = ()
    masked_pair: tuple[Range, ...] = ()
    mask_with: Literal["unknown", "mask"] = "unknown"
    spans: Mapping[str, Span | None] | None = field(default=None, hash=False)
    id: str = ""
    parent: str = ""
    target: Target | None = field(default=None, hash=False)
    weight: float = 1.0
    _last_target: Target | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        _settle(self)
        if not isinstance(self.text, str):
            raise TypeError(f"A Variant's text must be a str, not {type(self.text).__name__}.")
        if self.role not in get_args(Role):
            raise ValueError(f"A Variant's role must be extra, positive or negative, not {self.role!r}.")
        for name, text in (("masked", self.text), ("masked_pair", self.text_pair or "")):
            ranges = tuple(sorted((int(start), int(end)) for start, end in getattr(self, name)))
            if any(not 0 <= start < end <= len(text) for start, end in ranges):
                raise ValueError(f"A Variant's {name} has a range that is empty or outside its text: {ranges}.")
            object.__setattr__(self, name, ranges)

    @property
    def is_counterfactual(self) -> bool:
        return self.role == "negative" and self.label is not None

    def to_json(self) -> dict[str, Any]:
        names = ["id", "text", "label", "role", "masked", "parent"]
        if self.text_pair is not None:
            names += ["text_pair", "masked_pair"]
        return {name: getattr(self, name) for name in names} | _beyond_label(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """An original text. Its rewrites and other variants ride along, so no split or batch can part them.

    Give a `label`, or a `target`: a set of labels, or a dict of their probabilities. The other is filled in, also by
    `dataclasses.replace`. A distribution's `label` is its likeliest, and a set has one only if it holds just one.
    """

    text: str = field(kw_only=False)
    id: str = ""
    text_pair: str | None = None
    label: str | None = None
    spans: Mapping[str, Span | None] | None = field(default=None, hash=False)
    group: str | None = None
    """Examples of one group stay on the same side of a split."""
    variants: tuple[Variant, ...] = ()
    place: str = field(default="", compare=False)
    """Where it was read, for error messages."""
    target: Target | None = field(default=None, hash=False)
    weight: float = 1.0
    """How much the example and its variants count in the cross-entropy, against other examples."""
    _last_target: Target | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        _settle(self)

    @property
    def texts(self) -> tuple["Text", ...]:
        """The original, and then its variants."""
        return (self, *self.variants)

    @property
    def counterfactuals(self) -> tuple[Variant, ...]:
        return tuple(variant for variant in self.variants if variant.is_counterfactual)


Text = Example | Variant


def _settle(text: Text) -> None:
    """`replace` passes on both `label` and `target`, and `_last_target` tells which of them is the new one."""
    target = text.target
    if target != text._last_target:
        target = None if target is None else as_target(target)
        object.__setattr__(text, "label", label_of(target))
    elif text.label != label_of(target):
        target = None if text.label is None else one_label(text.label)
    if not 0 <= text.weight < math.inf:
        raise ValueError(f"A weight must be a finite number of 0 or more, not {text.weight!r}.")
    object.__setattr__(text, "target", target)
    object.__setattr__(text, "_last_target", target)
    object.__setattr__(text, "weight", float(text.weight))


def _beyond_label(text: Text) -> dict[str, Any]:
    """The target and the weight as JSON, where they say more than the label does."""
    more: dict[str, Any] = {} if text.weight == 1 else {"weight": text.weight}
    if text.target is not None and len(text.target) != 1:
        more["target"] = dict(text.target) if isinstance(text.target, Mapping) else sorted(text.target)
    return more


def gold_of(text: Text, as_tags: bool) -> str | list[str] | None:
    """The right answer, as a file holds it."""
    return sorted(text.target) if as_tags and text.target is not None else text.label


def as_example(variant: Variant) -> Example:
    shared = ("id", "text_pair", "target", "weight", "spans")
    return Example(variant.text, **{name: getattr(variant, name) for name in shared})


def free_id(number: int, taken: Container[str]) -> str:
    """The id of a row that has none: its number, unless another row has that for its own id."""
    identifier = str(number)
    while identifier in taken:
        identifier = f"row-{identifier}"
    return identifier


def fingerprint(examples: Iterable[Example]) -> str:
    """A hash of what the examples hold, whatever file or folder they came from."""

    def content(text: Text) -> list[Any]:
        spans = {name: (span.start, span.end) if span else None for name, span in (text.spans or {}).items()}
        return [text.id, text.text, text.text_pair, text.label, spans, *_beyond_label(text).items()]

    return digest([digest(example.group, *map(content, example.texts)) for example in examples])


def count_rewrites(examples: Iterable[Example]) -> int:
    return sum(len(example.counterfactuals) for example in examples)
