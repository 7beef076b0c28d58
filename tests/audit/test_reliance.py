from types import SimpleNamespace

import pytest

from cadcon_plugin.audit.reliance import Suspect, measure_reliance
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction

WESTERN = Suspect(term="western", label="positive")
EXAMPLES = [
    Example("A Western, a real Western.", label="positive"),
    Example("a great Western", label="positive"),
    Example("western", label="positive"),
    Example("a great westerner", label="positive"),
    Example("a dull film", label="negative"),
    Example("not so great", label="negative"),
]


class WordModel:
    """Says positive for a text with one of its words."""

    labels = ("negative", "positive")

    def __init__(self, *words):
        self.words, self.seen = words, []

    def predict(self, texts):
        self.seen += [(text.text, text.text_pair) for text in texts]
        chances = [
            0.9 if any(word in f"{each.text} {each.text_pair}" for word in self.words) else 0.1 for each in texts
        ]
        return [
            Prediction(id="", text="", label=self.labels[p > 0.5], probabilities={"negative": 1 - p, "positive": p})
            for p in chances
        ]


def test_flips_worked_out_by_hand():
    model = WordModel("Western", "great")
    [found] = measure_reliance(model, EXAMPLES, [WESTERN])
    assert found["removed"] == {"n": 2, "flips": 1, "flip_rate": 0.5, "probability_change": pytest.approx(-0.4)}
    assert found["planted"] == {"n": 2, "flips": 1, "flip_rate": 0.5, "probability_change": pytest.approx(0.4)}
    assert ("A, a real.", None) in model.seen


def test_a_model_that_ignores_the_term_never_flips_and_gets_the_same_edits():
    models = WordModel("great"), WordModel("Western")
    ignoring, relying = (measure_reliance(model, EXAMPLES, [WESTERN])[0] for model in models)
    assert [ignoring[edit]["flip_rate"] for edit in ("removed", "planted")] == [0, 0]
    assert [relying[edit]["flip_rate"] for edit in ("removed", "planted")] == [1, 1]
    assert models[0].seen == models[1].seen


def test_rows_bounds_the_work_and_planting_stays_near_the_start():
    examples = [Example(f"{number} " + "word<br />" * 300, label="negative") for number in range(50)]
    model = WordModel()
    [found] = measure_reliance(model, examples, [WESTERN], rows=7)
    assert found["removed"] == {"n": 0, "flips": 0, "flip_rate": None, "probability_change": None}
    assert (found["planted"]["n"], len(model.seen)) == (7, 14)
    assert all(text.find("western") < 250 and text.count("<br />") == 300 for text, _ in model.seen)


def test_a_term_of_the_second_text_is_edited_there():
    examples = [
        Example("is not", text_pair="is not wet", label="positive"),
        Example("x", text_pair="y", label="negative"),
    ]
    model = WordModel()
    measure_reliance(model, examples, [Suspect(term="is not", label="positive", field="text_pair")])
    assert {("is not", "wet"), ("x", "is not y")} <= set(model.seen)


def test_a_model_with_no_labels_is_refused():
    with pytest.raises(CadconError, match="classifier"):
        measure_reliance(SimpleNamespace(labels=()), EXAMPLES, [WESTERN])
