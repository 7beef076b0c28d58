import pytest

from cadcon_plugin.data.example import Example, Span
from cadcon_plugin.evaluation.span_metrics import span_metrics
from cadcon_plugin.readers.spans import SemevalSpanReader

NAMES = ("precision", "recall", "f1", "exact_match")
TEXT = "If it had rained, we would have left"
GOLD = {"antecedent": Span(0, 16), "consequent": Span(18, 36)}


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        (GOLD, GOLD, (1, 1, 1, 1)),
        (GOLD, {"antecedent": Span(6, 20), "consequent": Span(21, 31)}, (4 / 5, 4 / 8, 8 / 13, 0)),
        (GOLD, GOLD | {"antecedent": None}, (0, 0, 0, 0)),
        (GOLD, {"antecedent": Span(18, 36), "consequent": Span(0, 16)}, (0, 0, 0, 0)),
        (GOLD | {"consequent": None}, GOLD, (1 / 2, 1, 2 / 3, 0)),
        ({"cause": None}, {"cause": None}, (1, 1, 1, 1)),
        ({"cause": None}, {"cause": Span(0, 2)}, (0, 0, 0, 0)),
    ],
)
def test_scores_worked_out_by_hand(gold, predicted, expected):
    metrics = span_metrics([Example(TEXT, spans=gold)], [predicted])
    assert [metrics[name] for name in NAMES] == pytest.approx(expected)


def test_each_name_is_also_scored_alone():
    per_span = span_metrics([Example(TEXT, spans=GOLD)], [GOLD | {"antecedent": None}])["per_span"]
    assert (per_span["antecedent"]["f1"], per_span["consequent"]["f1"]) == (0, 1)


def longer(example):
    return {name: span and Span(span.start, span.end + 1) for name, span in example.spans.items()}


@pytest.mark.parametrize(
    ("predict", "expected"),
    [
        (longer, (99.977, 100, 99.988, 0)),
        (lambda example: {"antecedent": example.spans["antecedent"]}, (100, 54.830, 67.791, 13.744)),
        (lambda example: {"antecedent": Span(0, len(example.text))}, (38.743, 54.830, 43.844, 0.051)),
    ],
)
def test_the_scores_of_the_organisers_script(public_data, predict, expected):
    examples = SemevalSpanReader().read("catalogue:semeval2020_task5/spans_test")
    metrics = span_metrics(examples, list(map(predict, examples)))
    assert [100 * metrics[name] for name in NAMES] == pytest.approx(expected, abs=5e-4)
