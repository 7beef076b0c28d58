import json
from contextlib import suppress

import pytest
from huggingface_hub import InferenceClient
from hypothesis import given
from hypothesis import strategies as st

from cadcon_plugin import Prediction
from cadcon_plugin.serving.limits import Limits, Refusal
from cadcon_plugin.serving.protocol import RequestReader, entries
from tests.serving.served import served

READER = RequestReader(Limits(max_batch=3, max_characters=5))
CHANCES = {"a": 0.2, "b": 0.1, "c": 0.7}


def read(request, reader=READER):
    examples, top_k = reader.read(request if isinstance(request, bytes) else json.dumps(request).encode())
    return [(each.text, each.text_pair) for each in examples], top_k


@pytest.mark.parametrize(
    ("inputs", "texts"),
    [
        ("ééééé", [("ééééé", None)]),
        (["a", "b", "c"], [("a", None), ("b", None), ("c", None)]),
        ({"text": "a", "text_pair": "b"}, [("a", "b")]),
        ([["a"], ["b"], ["c", "d"]], [("a", None), ("b", None), ("c", "d")]),
        ([["a", "b"], {"text": "c"}, {"text": "d", "text_pair": "e"}], [("a", "b"), ("c", None), ("d", "e")]),
    ],
)
def test_texts_and_pairs_are_read_up_to_the_limits(inputs, texts):
    assert read({"inputs": inputs, "options": {"wait_for_model": True}}) == (texts, None)


def test_a_byte_order_mark_and_parameters_that_change_nothing_are_taken():
    request = {"inputs": "a", "parameters": {"top_k": 2, "function_to_apply": "softmax", "truncation": True}}
    request |= {"raw_scores": False, "truncate": True, "truncation_direction": "Right"}
    assert read(json.dumps(request).encode("utf-8-sig")) == ([("a", None)], 2)


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        (b"a text", 400, "not JSON"),
        (b'{"inputs": "caf\xe9"}', 400, "UTF-8"),
        (b'{"inputs": "\\ud83d"}', 400, "not JSON"),
        (b"[" * 5000, 400, "not JSON"),
        (["a"], 422, "no inputs"),
        ({"text": "a"}, 422, "no inputs"),
        ({"inputs": []}, 422, "no inputs"),
        ({"inputs": ["a", None]}, 422, r"inputs\[1\] is not a text"),
        ({"inputs": {"text": "a", "pair": "b"}}, 422, "not a text"),
        ({"inputs": {"text": "a", "text_pair": 1}}, 422, "not a text"),
        ({"inputs": ["a", " \n"]}, 422, r"inputs\[1\] is empty"),
        ({"inputs": list("abcd")}, 413, "4 texts, and the limit is 3"),
        ({"inputs": "abcdef"}, 413, "6 characters, and the limit is 5"),
        ({"inputs": [["abc", "def"]]}, 413, "6 characters"),
        ({"inputs": "a", "parameters": []}, 422, "not an object"),
        ({"inputs": "a", "parameters": {"topk": 1}}, 422, 'Did you mean "top_k"'),
        ({"inputs": "a", "parameters": {"top_k": 0}}, 422, "top_k must"),
        ({"inputs": "a", "parameters": {"top_k": True}}, 422, "top_k must"),
        ({"inputs": "a", "parameters": {"function_to_apply": "none"}}, 422, 'must be "softmax"'),
        ({"inputs": "a", "parameters": {"truncation": False}}, 422, "always cut"),
        ({"inputs": "a", "raw_scores": True}, 422, "raw_scores must be false"),
        ({"inputs": "a", "truncate": False}, 422, "truncate must be true"),
        ({"inputs": "a", "truncation_direction": "Left"}, 422, 'truncation_direction must be "right"'),
        ({"inputs": "a", "top_k": 1}, 422, 'The key "top_k" is not one of'),
        ({"inputs": "a", "options": {"use_gpu": True}}, 422, 'In options, "use_gpu"'),
        ({"inputs": {"text": "a", "text_pair": "b", "top_k": 1}}, 422, "no other key"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_told_why(request_, status, message):
    with pytest.raises(Refusal, match=message) as caught:
        read(request_)
    assert caught.value.status == status


def test_a_model_of_pairs_takes_no_single_text():
    with pytest.raises(Refusal, match=r"inputs\[1\] has no second text"):
        read({"inputs": [["a", "b"], "c"]}, RequestReader(Limits(), needs_pairs=True))


KEYS = st.sampled_from(["text", "text_pair", "top_k", "function_to_apply", "truncation"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["", " ", "a", "éé", "abcdef"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@given(VALUES, st.none() | VALUES)
def test_any_json_is_refused_or_gives_texts_within_the_limits(inputs, parameters):
    with suppress(Refusal):
        texts, _ = read({"inputs": inputs, "parameters": parameters})
        assert 1 <= len(texts) <= 3
        assert all(text.strip() and len(text + (pair or "")) <= 5 for text, pair in texts)


def test_the_runs_answer_comes_first_and_the_rest_by_score():
    prediction = Prediction(id="", text="", label="b", probabilities=CHANCES)
    ranked = [{"label": "b", "score": 0.1}, {"label": "c", "score": 0.7}, {"label": "a", "score": 0.2}]
    assert (entries(prediction), entries(prediction, 1), entries(prediction, 9)) == (ranked, ranked[:1], ranked)


def test_that_no_label_fits_is_an_answer_with_its_score():
    prediction = Prediction(id="", text="", label="(none)", probabilities={"a": 0.2, "(none)": 0.8})
    assert entries(prediction) == [{"label": None, "score": 0.8}, {"label": "a", "score": 0.2}]


def test_a_declined_text_shows_the_client_no_label():
    with served(
        lambda texts: [Prediction(id="", text="", withheld="c", probabilities=CHANCES) for _ in texts]
    ) as client:
        (only,) = InferenceClient(client.url, token="none").text_classification("a text", top_k=3)
    assert (only.label, only.score, only.declined, only.probabilities) == (None, 0, True, CHANCES)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["b", "c"], [("c", 0.7, True), ("b", 0.1, True), ("a", 0.2, False)]),
        ([], [("c", 0.7, False), ("a", 0.2, False), ("b", 0.1, False)]),
    ],
)
def test_the_client_sees_which_tags_were_chosen(tags, expected):
    with served(lambda texts: [Prediction(id="", text="", labels=tags, probabilities=CHANCES) for _ in texts]) as own:
        answer = InferenceClient(own.url, token="none").text_classification("a text", function_to_apply="sigmoid")
        assert own.post("a text", function_to_apply="softmax").status == 422
    assert [(each.label, each.score, each.chosen) for each in answer] == expected
