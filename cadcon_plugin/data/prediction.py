"""What a model says of one text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cadcon_plugin.data.example import Span


@dataclass(frozen=True, slots=True, kw_only=True)
class Prediction:
    """A classifier fills in `label` and `probabilities`, and a span model fills in `spans`."""

    id: str
    text: str
    text_pair: str | None = None
    label: str | None = None
    probabilities: Mapping[str, float] | None = None
    spans: Mapping[str, Span | None] | None = None

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"id": self.id, "text": self.text}
        if self.text_pair is not None:
            record["text_pair"] = self.text_pair
        if self.label is not None:
            record |= {"label": self.label, "probabilities": dict(self.probabilities or {})}
        if self.spans is not None:
            record["spans"] = spans_to_json(self.text, self.spans)
        return record


def spans_to_json(text: str, spans: Mapping[str, Span | None], offset: int = 0) -> dict[str, Any]:
    return {
        name: span and {"start": span.start, "end": span.end, "text": text[span.start - offset : span.end - offset]}
        for name, span in spans.items()
    }
