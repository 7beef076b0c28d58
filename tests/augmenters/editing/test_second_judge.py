"""The second judge, with a first one that hides nothing."""

from types import SimpleNamespace

import numpy as np
import pytest

from cadcon_plugin import Example
from cadcon_plugin.augmenters.editing.second_judge import SecondJudge, default_second_judge
from cadcon_plugin.augmenters.rewriter import RewriteJob, RewriteOutcome
from cadcon_plugin.checks.judges import ENTAILMENT_MODEL
from cadcon_plugin.data.example import Variant
from tests.augmenters.test_rewriters import stock_classifier

NAMES = {"0": "bad", "1": "good"}
# A text is the number that the model reads in it.
REAL = [
    Example(str(sign * n), id=f"{sign}{n}", label=label) for n in range(1, 101) for sign, label in ((-1, "0"), (1, "1"))
]


def second_judge(examples, backbone="numbers"):
    first = SimpleNamespace(
        examples=examples, labels=sorted({each.label for each in examples}), hidden=lambda text: text
    )
    return SecondJudge(backbone, first, NAMES | {"2": "other"}, "cpu")


def reasons(judge, edits, strictness):
    jobs = [RewriteJob(REAL[0], "", label) for _, label in edits]
    outcomes = [
        RewriteOutcome(job, Variant(text, None, job.target, "negative"))
        for job, (text, _) in zip(jobs, edits, strict=True)
    ]
    judge.apply(outcomes, strictness)
    return [each.reason for each in outcomes]


@pytest.fixture
def numbers(monkeypatch):
    monkeypatch.setattr(SecondJudge, "_read", lambda _, items: [[float(text) / 100] for text, _ in items])


@pytest.mark.parametrize(("strictness", "kept"), [(0.1, 3), (0.3, 2), (0.6, 1)])
def test_an_edit_must_convince_it_more_than_a_share_of_real_texts_do(numbers, strictness, kept):
    for label, sign in (("0", -1), ("1", 1)):
        edits = [(str(sign * number), label) for number in (80, 45, 20, 3, -80)]
        assert reasons(second_judge(REAL), edits, strictness) == [None] * kept + ["wrong_label"] * (5 - kept)


def test_a_label_with_too_few_texts_is_given_to_no_edit(numbers):
    judge = second_judge([*REAL, Example("0", id="stray", label="2")])
    assert reasons(judge, [("0", "2"), ("80", "1")], 0.3) == ["misjudged", None]


def test_one_that_cannot_tell_the_labels_apart_says_so_and_rejects_nothing(monkeypatch, capsys):
    monkeypatch.setattr(SecondJudge, "_read", lambda _, items: [[abs(float(text))] for text, _ in items])
    assert reasons(second_judge(REAL), [("-80", "1")], 0.3) == [None]
    assert "so it checks no edit. Say what the labels mean" in " ".join(capsys.readouterr().err.split())


def test_after_a_stop_it_answers_only_from_the_cache(numbers):
    judge = second_judge(REAL)
    assert reasons(judge, [("80", "1")], 0.3) == [None]
    judge.may_load = False
    assert [reasons(judge, [(text, "1")], 0.3) for text in ("80", "101")] == [[None], ["unchecked"]]
    assert reasons(judge, [("80", "1"), ("101", "1")], 0.3) == [None, "unchecked"]


@pytest.mark.parametrize(("texts", "vouches"), [(48, False), (50, True)])
def test_it_vouches_only_after_fifty_real_texts(numbers, texts, vouches):
    outcome = RewriteOutcome(RewriteJob(REAL[0], "", "1"), Variant("200", None, "1", "negative"))
    assert second_judge(REAL[-texts:]).apply([outcome], 0.3) is vouches


def test_a_stray_pair_is_read_as_one_text():
    judge = second_judge([*REAL, Example("1", text_pair="2", label="1")])
    assert (judge.readings, judge._items(judge.first.examples[-1:])) == (2, [["1\n2", None]])


def test_it_reads_a_text_beside_each_name_as_a_pipeline_does_and_a_pair_as_it_is(tiny, monkeypatch):
    monkeypatch.setattr("cadcon_plugin.augmenters.editing.precision.pick_precision", lambda *_, **__: "no")
    stock = stock_classifier(tiny("bert"), ["contradiction", "neutral", "entailment"])
    answers = [stock({"text": "a good film", "text_pair": f"This example is {name}."}) for name in NAMES.values()]
    chances = np.array([next(each["score"] for each in own if each["label"] == "entailment") for own in answers])
    [features] = second_judge(REAL, "judge")._features([Example("a good film")])
    assert features == pytest.approx(np.log(chances / (1 - chances)), abs=0.01)

    pair = Example("a good film", text_pair="it was bad", label="0")
    inputs = stock.tokenizer(pair.text, pair.text_pair, return_tensors="pt")
    state = stock.model.base_model(**inputs).last_hidden_state[0, 0].detach().numpy()
    assert second_judge([pair], "judge")._features([pair])[0] == pytest.approx(state / np.linalg.norm(state), abs=1e-4)


@pytest.mark.parametrize(
    ("is_default", "english", "labels", "model"),
    [(True, True, 8, ENTAILMENT_MODEL), (False, True, 2, "none"), (True, False, 2, "none"), (True, True, 9, "none")],
)
def test_the_default_is_for_english_with_few_labels(is_default, english, labels, model):
    first = SimpleNamespace(is_default=is_default, english=english, labels=range(labels), examples=REAL)
    assert default_second_judge(first, NAMES) == model


@pytest.mark.parametrize("names", [("0", "1"), ("No", "Yes"), ("LABEL_0", "LABEL_1")])
def test_labels_that_say_nothing_get_one_only_for_pairs(names, capsys):
    first, names = SimpleNamespace(is_default=True, english=True, labels=names, examples=REAL), dict(enumerate(names))
    assert default_second_judge(first, names) == "none"
    assert "say what they mean with label_names" in " ".join(capsys.readouterr().err.split())
    first.examples = [Example("a", text_pair="b")]
    assert default_second_judge(first, names) == ENTAILMENT_MODEL
