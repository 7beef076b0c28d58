"""From running text to its counterfactual statements and their spans."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing
from cadcon_plugin.data.example import Example, Span
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.data.prediction import Prediction, spans_to_json
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.ensemble import Ensemble
from cadcon_plugin.models.text_classifier import TextClassifier
from cadcon_plugin.text.sentences import find_sentences
from cadcon_plugin.training.run import Run

RunSource = Run | str | os.PathLike[str]

_CHUNK = 512
_SHOWN_CHARACTER = re.compile(r"\S|(?<!\s)\s")


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """A sentence that the detector picked. All offsets, those of `spans` too, index the whole document."""

    start: int
    end: int
    text: str
    probability: float
    spans: Mapping[str, Span | None]

    def to_json(self) -> dict[str, Any]:
        spans = spans_to_json(self.text, self.spans, self.start)
        return {
            "start": self.start,
            "end": self.end,
            "text": self.text,
            "probability": self.probability,
            "spans": spans,
        }


def find_statements(
    text: str, detector: RunSource, extractor: RunSource, *, label: str | None = None, device: Device = "auto"
) -> list[Statement]:
    """Split a document into sentences, keep those that `detector` gives `label`, and mark them with `extractor`.

    The two are run folders or, to load them once for many documents, loaded runs. `label` defaults to the detector's
    `positive_label`.
    """
    if not isinstance(text, str):
        raise CadconError(f"The document is a {type(text).__name__}. Give one str, and call again for each other one.")
    detector, extractor = (run if isinstance(run, Run) else Run(run, device) for run in (detector, extractor))
    label = _label_to_find(detector, label)
    if extractor.model.labels:
        raise CadconError(f"The extractor {extractor.path} is a classifier. Give a span_pointer or span_tagger run.")
    sentences = find_sentences(text)
    statements, cut = [], []
    with messages.progress("reading", len(sentences), "sentence") as bar:
        for first in range(0, len(sentences), _CHUNK):
            chunk = sentences[first : first + _CHUNK]
            # The models learned from single-spaced lines, so they are shown a wrapped sentence as one.
            examples = [Example(" ".join(text[each.start : each.end].split())) for each in chunk]
            cut += [chunk[index].start for index in sorted(_truncated(detector.model, examples))]
            verdicts = zip(chunk, detector.predict(examples), strict=True)
            picked = [(sentence, verdict) for sentence, verdict in verdicts if verdict.label == label]
            marked = extractor.predict([verdict.text for _, verdict in picked])
            for (sentence, verdict), own in zip(picked, marked, strict=True):
                statements.append(_statement(text, sentence, (verdict.probabilities or {})[label], own))
            bar.update(len(chunk))
    if cut:
        messages.warn(
            f"The detector saw only the start of {counted(len(cut), 'sentence')} (at character {listing(cut)}), "
            "and may have missed a statement there. Train it with a higher max_length."
        )
    return statements


def _label_to_find(detector: Run, label: str | None) -> str:
    labels = detector.model.labels
    if not labels:
        raise CadconError(f"The detector {detector.path} is no classifier. Are the detector and extractor swapped?")
    detector.require_one_label("Finding statements")
    if label is None:
        label = detector.model.unwrapped().to_config().get("positive_label")
    if label is None:
        raise CadconError(
            f"The detector {detector.path} has no positive_label. Say which of {listing(labels)} to find, with --label."
        )
    return label_finder(labels)(label, f"The detector {detector.path}")


def _truncated(model: Model, examples: Sequence[Example]) -> set[int]:
    model = model.unwrapped()
    if isinstance(model, Ensemble):
        return {index for member in model.members for index in _truncated(member, examples)}
    if isinstance(model, TextClassifier):
        return {index for index, tokens in enumerate(model.encode(examples)) if tokens.truncated}
    return set()


def _statement(document: str, sentence: Span, probability: float, marked: Prediction) -> Statement:
    places = [match.start() for match in _SHOWN_CHARACTER.finditer(document, sentence.start, sentence.end)]
    spans = {
        name: span and Span(places[span.start], places[span.end - 1] + 1) for name, span in (marked.spans or {}).items()
    }
    text = document[sentence.start : sentence.end]
    return Statement(start=sentence.start, end=sentence.end, text=text, probability=probability, spans=spans)
