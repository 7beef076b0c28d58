"""Scoring a file of predicted spans against a file of gold ones."""

from collections.abc import Sequence
from typing import Any

from cadcon_plugin.console.errors import CadconError, counted, listing, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.evaluation.span_metrics import gold_spans, span_metrics
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.spans import SpanReader


def score_files(predictions_path: str, gold_path: str, gold_reader: SpanReader) -> dict[str, Any]:
    """Rows are matched by id, and each gold row needs exactly one prediction."""
    gold = _by_id(read_examples(gold_reader.for_evaluation(), gold_path))
    texts = {identifier: example.text for identifier, example in gold.items()}
    predicted = _by_id(SpanReader().for_evaluation().read(predictions_path, texts))
    for identifier, example in predicted.items():
        if texts.get(identifier) != example.text:
            raise CadconError(
                f'{example.place}: {gold_path} has no row with this text and the id "{shorten(identifier)}". '
                "Check that the predictions are for that file."
            )
    if missing := [identifier for identifier in gold if identifier not in predicted]:
        raise CadconError(
            f"{predictions_path} has no prediction for {counted(len(missing), 'gold row')} (id {listing(missing)}). "
            "Predict for the whole file."
        )
    return span_metrics(list(gold.values()), [gold_spans(predicted[identifier]) for identifier in gold])


def _by_id(examples: Sequence[Example]) -> dict[str, Example]:
    found: dict[str, Example] = {}
    for example in examples:
        if found.setdefault(example.id, example) is not example:
            raise CadconError(
                f'{example.place}: the id "{shorten(example.id)}" is also that of {found[example.id].place}. '
                "Give each row its own."
            )
    return found
