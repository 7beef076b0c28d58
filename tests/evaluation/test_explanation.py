import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import Example, Prediction
from cadcon_plugin.evaluation.explanation import explain as explain_answers
from cadcon_plugin.text.words import find_words
from cadcon_plugin.workflows.prediction import highlighted

WEIGHTS = {"great": 3.0, "fun": 1.0, "dull": -2.0, "😀": 0.5}


def linear(examples):
    """Its log-odds are the sum of the words' weights, so each word's true share is known."""
    predictions = []
    for each in examples:
        odds = math.exp(sum(WEIGHTS.get(word.text, 0) for word in find_words(f"{each.text} {each.text_pair or ''}")))
        chances = {"yes": odds / (1 + odds), "no": 1 / (1 + odds)}
        answer = {"label": max(chances, key=chances.get), "probabilities": chances}
        predictions.append(Prediction(id=each.id, text=each.text, text_pair=each.text_pair, **answer))
    return predictions


def explain(predict, examples):
    return explain_answers(predict, examples, linear(examples))


def test_weights_are_those_of_a_linear_model():
    liked, disliked, pair, empty = explain(
        linear,
        [Example("fun, dull and great"), Example("fun but dull"), Example("fun", text_pair="so great"), Example("")],
    )
    assert liked.to_json()["explanation"] == [
        {"start": 14, "end": 19, "text": "great", "weight": 3.0},
        {"start": 0, "end": 3, "text": "fun", "weight": 1.0},
    ]
    assert (disliked.label, [(word.text, word.weight) for word in disliked.explanation]) == ("no", [("dull", 2.0)])
    assert pair.to_json()["explanation"][0] == {
        "start": 3,
        "end": 8,
        "text": "great",
        "weight": 3,
        "field": "text_pair",
    }
    assert empty.explanation == []


@pytest.mark.parametrize("length", [49, 500, 3000])
def test_a_long_text_is_searched_in_few_predictions(length):
    words, asked = ["so"] * length, []
    words[length // 3] = "great"
    [explained] = explain(lambda examples: asked.extend(examples) or linear(examples), [Example(" ".join(words))])
    assert [(word.start, word.weight) for word in explained.explanation] == [(3 * (length // 3), 3.0)]
    assert len(asked) < 100


@given(st.lists(st.sampled_from([*WEIGHTS, "é", "很好", ",", " ", "\n", "don't", "<br />"]), max_size=70).map(" ".join))
def test_offsets_point_at_the_words_and_the_strongest_is_first(text):
    [explained] = explain(linear, [Example(text)])
    assert all(text[word.start : word.end] == word.text for word in explained.explanation)
    weights = [word.weight for word in explained.explanation]
    assert weights == sorted(map(abs, weights), reverse=True)


def test_a_terminal_lights_the_words_and_obeys_nothing_in_the_text():
    line = highlighted(explain(linear, [Example("\x1b[2J [red] great fun")])[0])
    assert line.plain == "yes 98%  \\x1b[2J [red] great fun  great +3.00, fun +1.00"
    lit = {line.plain[span.start : span.end]: span.style for span in line.spans if "yellow" in span.style}
    assert lit == {"great": "black on yellow", "fun": "yellow"}
