import math

import pytest

from cadcon_plugin import Example, Prediction, Variant
from cadcon_plugin.evaluation.evaluate import evaluate
from cadcon_plugin.models.decision import Decision
from cadcon_plugin.models.text_classifier import TextClassifier


class Parrot(TextClassifier):
    labels = ("a", "b", "c")
    decision = Decision(None, None)

    def predict(self, texts):
        return [
            Prediction(
                id=each.id,
                text=each.text,
                label=each.text,
                probabilities={label: 0.5 if label == each.text else 0.25 for label in self.labels},
            )
            for each in texts
        ]


def example(guess, gold, *rewrites):
    return Example(guess, label=gold, variants=tuple(Variant(g, label=label, role="negative") for g, label in rewrites))


def test_metrics_worked_out_by_hand():
    examples = [
        example("a", "a", ("b", "b"), ("a", "b")),
        example("b", "a", ("b", "b")),
        example("a", "a"),
        example("b", "b", ("a", "a")),
    ]
    metrics = evaluate(Parrot(), examples).metrics

    assert (metrics["n"], metrics["accuracy"]) == (4, 3 / 4)
    assert metrics["per_label"]["a"] == pytest.approx({"precision": 1, "recall": 2 / 3, "f1": 0.8, "n": 3})
    assert metrics["confusion"]["a"] == {"a": 2, "b": 1, "c": 0}
    assert metrics["macro_f1"] == pytest.approx((0.8 + 2 / 3) / 2)
    assert metrics["balanced_accuracy"] == pytest.approx((2 / 3 + 1) / 2)
    assert metrics["loss"] == pytest.approx((3 * math.log(2) + math.log(4)) / 4)
    assert (metrics["counterfactual"]["n"], metrics["counterfactual"]["accuracy"]) == (4, 3 / 4)
    assert metrics["pair_accuracy"] == 2 / 4
    assert metrics["combined_accuracy"] == 6 / 8


def test_a_set_with_no_rewrites_has_no_pair_metrics():
    assert not {"counterfactual", "pair_accuracy"} & set(evaluate(Parrot(), [example("a", "a")]).metrics)
