"""What a model says of one text."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from cadcon_plugin.data.example import Span, Text
from cadcon_plugin.data.targets import NONE, Answer


@dataclass(frozen=True, slots=True, kw_only=True)
class Prediction:
    """A classifier fills in `probabilities`, and `label` or, for tags, `labels`. A span model fills in `spans`.

    `label` is None where the answer is "(none)": that no label fits. A model that may decline gives its `doubt`.
    Where it declines, `label` and `labels` are None, and `withheld` is its best guess.
    """

    id: str
    text: str
    text_pair: str | None = None
    label: str | None = None
    probabilities: Mapping[str, float] | None = None
    spans: Mapping[str, Span | None] | None = None
    labels: list[str] | None = None
    withheld: Answer | None = None
    doubt: float | None = None

    def __post_init__(self) -> None:
        if self.label == NONE:
            object.__setattr__(self, "label", None)
            object.__setattr__(self, "probabilities", self.probabilities or {NONE: 1.0})

    @classmethod
    def of(cls, text: Text, answer: Answer, probabilities: Mapping[str, float]) -> Self:
        return cls(id=text.id, text=text.text, text_pair=text.text_pair, probabilities=probabilities, **_field(answer))

    @property
    def declined(self) -> bool:
        return self.withheld is not None

    @property
    def answer(self) -> Answer | None:
        """The label, "(none)" or the tags, as a gold label spells them. None where there is no answer."""
        if self.labels is not None:
            return self.labels
        says_none = self.label is None and not self.declined and NONE in (self.probabilities or ())
        return NONE if says_none else self.label

    @property
    def guess(self) -> Answer | None:
        """The answer, whether it is given or withheld."""
        return self.withheld if self.declined else self.answer

    def answering(self, answer: Answer, doubt: float | None = None) -> Self:
        """With another answer, which is withheld if the `doubt` is above 0."""
        given = {"withheld": answer} if doubt is not None and doubt > 0 else _field(answer)
        changes: dict[str, Any] = {"label": None, "labels": None, "withheld": None} | given
        return replace(self, doubt=doubt, **changes)

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"id": self.id, "text": self.text}
        if self.text_pair is not None:
            record["text_pair"] = self.text_pair
        if self.guess is not None:
            record |= {"labels": self.labels} if isinstance(self.guess, list) else {"label": self.label}
            record |= {"declined": self.declined} if self.declined or self.doubt is not None else {}
            record["probabilities"] = dict(self.probabilities or {})
        if self.spans is not None:
            record["spans"] = spans_to_json(self.text, self.spans)
        return record


def _field(answer: Answer) -> dict[str, Any]:
    return {"labels" if isinstance(answer, list) else "label": answer}


def spans_to_json(text: str, spans: Mapping[str, Span | None], offset: int = 0) -> dict[str, Any]:
    return {
        name: span and {"start": span.start, "end": span.end, "text": text[span.start - offset : span.end - offset]}
        for name, span in spans.items()
    }
