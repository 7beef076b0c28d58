import copy
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from cadcon_plugin import Example, Prediction
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of

ONE, TAGS = Labels("abc"), Labels("abc", multi_label=True)


@pytest.mark.parametrize("labels", [ONE, TAGS])
def test_labels_are_a_list_that_keeps_its_kind(labels):
    assert (labels, json.dumps(labels)) == (["a", "b", "c"], '["a", "b", "c"]')
    stored = Labels.from_json(json.loads(json.dumps(labels.to_json())))
    for same in (copy.deepcopy(labels), pickle.loads(pickle.dumps(labels)), stored, Labels.of(labels)):
        assert (same, same.multi_label) == (labels, labels.multi_label)
    assert not Labels.of(list(labels)).multi_label


def test_the_kind_is_that_of_the_examples():
    assert not labels_of([Example("x", label="a"), Example("y", label="(none)")]).multi_label
    assert labels_of([Example("x", label="a"), Example("y", target=frozenset())]).multi_label


def test_every_form_of_target_is_encoded():
    targets = ["b", frozenset("c"), {"a": 0.25, "c": 0.75}, "(none)", None]
    assert ONE.encode(targets).tolist() == [[0, 1, 0], [0, 0, 1], [0.25, 0, 0.75], [0, 0, 0], [0, 0, 0]]
    assert ONE.answers(ONE.marks(targets[:4])) == ["b", "c", "c", "(none)"]
    assert ONE.with_none().encode(["(none)"]).tolist() == [[0, 0, 0, 1]]
    assert TAGS.with_none() == TAGS
    assert TAGS.answers(TAGS.marks([["c", "a"], [], "(none)", "b"])) == [["a", "c"], [], [], ["b"]]


def test_probabilities_and_decisions():
    logits = np.log([[1.0, 3, 4]])
    assert ONE.probabilities(logits)[0] == pytest.approx([1 / 8, 3 / 8, 4 / 8])
    assert TAGS.probabilities(logits)[0] == pytest.approx([1 / 2, 3 / 4, 4 / 5])
    assert ONE.tempered(ONE.probabilities(logits), 0.5)[0] == pytest.approx([1 / 26, 9 / 26, 16 / 26])
    assert TAGS.tempered(TAGS.probabilities(logits), 0.5)[0] == pytest.approx([1 / 2, 9 / 10, 16 / 17])
    chances = np.array([[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]])
    assert ONE.answers(ONE.decide(chances)) == ["c", "a"]
    assert ONE.answers(ONE.decide(chances, {"a": 0.2})) == ["a", "a"]
    assert ONE.answers(ONE.decide(chances, {"a": 0.7})) == ["c", "b"]
    assert TAGS.answers(TAGS.decide(chances, {"b": 0.3})) == [["b", "c"], ["a", "b"]]


def test_sureness_is_the_log_odds_of_being_wholly_right():
    chances = np.array([[0.2, 0.3, 0.5]])
    assert ONE.sureness(chances, ONE.marks(["b"])) == pytest.approx([math.log(3 / 7)])
    assert TAGS.sureness(chances, TAGS.marks(["b"])) == pytest.approx([math.log(0.12 / 0.88)])
    assert np.isfinite(TAGS.sureness(np.array([[0.0, 1, 1]]), TAGS.marks([["b", "c"]]))).all()


def test_each_text_has_its_credit_and_loss():
    gold, said = TAGS.marks([["a", "b"], [], ["c"]]), TAGS.marks([["a"], [], []])
    assert TAGS.credit(gold, said) == pytest.approx([2 / 3, 1, 0])
    assert ONE.credit(ONE.marks(["a", "a", "(none)"]), ONE.marks("abc")).tolist() == [1, 0, 0]
    chances = np.array([[0.2, 0.3, 0.5]])
    assert ONE.losses(ONE.marks("b"), chances) == pytest.approx([-math.log(0.3)])
    assert TAGS.losses(TAGS.marks("b"), chances) == pytest.approx([-math.log(0.12) / 3])


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "b", "c", "(none)"]), st.sampled_from("abc"), st.integers(1, 9)), min_size=1
    )
)
def test_scores_are_those_of_scikit_learn_also_for_a_none_that_was_never_learnt(rows):
    gold, said, weights = zip(*rows, strict=True)
    scores = ONE.scores(ONE.marks(gold), ONE.marks(said), np.array(weights))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(gold, said, sample_weight=weights))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(gold, said, average="macro", sample_weight=weights))


def test_no_label_fits_is_not_declining():
    none, plain = Labels(["a", "(none)"]).predictions([Example("x"), Example("y")], np.array([[0.1, 0.9], [0.8, 0.2]]))
    assert (none.label, none.answer, none.declined, plain.answer) == (None, "(none)", False, "a")
    assert none.to_json() == {"id": "", "text": "x", "label": None, "probabilities": {"a": 0.1, "(none)": 0.9}}
    assert none.answering("(none)", doubt=-1).to_json()["declined"] is False
    declined = none.answering("(none)", doubt=1)
    assert (declined.answer, declined.guess, declined.to_json()["declined"]) == (None, "(none)", True)
    tags = Prediction.of(Example("x"), [], {"a": 0.4}).answering([], doubt=1).to_json()
    assert (tags["labels"], tags["declined"]) == (None, True)
