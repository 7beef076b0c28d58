"""What a model says of one text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cadcon_plugin.data.example import Span


@dataclass(frozen=True, slots=True, kw_only=True)
class Prediction:
    """A classifier fills in `probabilities`, and `label` or, for tags, `labels`. A span model fills in `spans`.

    A model that may decline gives its `doubt`. Where it declines, `label` is None and `withheld` is its best guess.
    """

    id: str
    text: str
    text_pair: str | None = None
    label: str | None = None
    probabilities: Mapping[str, float] | None = None
    spans: Mapping[str, Span | None] | None = None
    labels: list[str] | None = None
    withheld: str | None = None
    doubt: float | None = None

    @property
    def answer(self) -> str | list[str] | None:
        return self.label if self.labels is None else self.labels

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"id": self.id, "text": self.text}
        if self.text_pair is not None:
            record["text_pair"] = self.text_pair
        if self.labels is not None:
            record |= {"labels": self.labels, "probabilities": dict(self.probabilities or {})}
        elif self.label is not None or self.withheld is not None:
            record |= {"label": self.label, "probabilities": dict(self.probabilities or {})}
        if self.spans is not None:
            record["spans"] = spans_to_json(self.text, self.spans)
        return record


def spans_to_json(text: str, spans: Mapping[str, Span | None], offset: int = 0) -> dict[str, Any]:
    return {
        name: span and {"start": span.start, "end": span.end, "text": text[span.start - offset : span.end - offset]}
        for name, span in spans.items()
    }
