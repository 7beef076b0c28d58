import math
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import cadcon_plugin
from cadcon_plugin import Batch, CadconError, Example, Model, Output, Prediction, Variant
from cadcon_plugin.evaluation.metrics import classification_metrics
from cadcon_plugin.evaluation.operating_points import threshold_for
from cadcon_plugin.models.decision import Decision
from cadcon_plugin.models.ensemble import Ensemble
from cadcon_plugin.training.experiment import Experiment
from tests.span_support import detection_config
from tests.support import ROOT, write_csv

EXAMPLES = [Example("the film", label=label) for label in "abbb"]
CLEAN = ["hashtags", "punctuation", "rare_characters"]


def started(backbone, **settings):
    model = Model.from_config({"type": "classifier", "backbone": backbone, **settings})
    model.initialize(EXAMPLES)
    return model


def test_the_positive_labels_scores():
    gold = [Example("", label=label) for label in "aaab"]
    guesses = [Prediction(id="", text="", label=label) for label in "abba"]
    metrics = classification_metrics(gold, guesses, ["a", "b"], "a")
    assert (metrics["precision"], metrics["recall"], metrics["f1"]) == pytest.approx((1 / 2, 1 / 3, 2 / 5))
    assert "f1" not in classification_metrics(gold, guesses, ["a", "b"])


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1, width=32)), max_size=8))
def test_no_threshold_beats_the_tuned_one(rows):
    gold, chances = zip((True, 0.25), *rows, strict=True)

    def f1(threshold):
        right = sum(own and chance >= threshold for own, chance in zip(gold, chances, strict=True))
        return 2 * right / (sum(gold) + sum(chance >= threshold for chance in chances))

    assert f1(threshold_for("f1", np.array(gold), np.array(chances, np.float32))) == max(map(f1, chances))


def test_a_threshold_lies_between_the_classes_and_decides():
    assert threshold_for("f1", np.array([False, False, True]), np.array([0.0, 0.125, 0.375])) == 0.25
    assert Decision("a", 0.2).decide({"a": 0.2, "b": 0.3, "c": 0.5}) == "a"
    assert Decision("c", 0.6).decide({"a": 0.2, "b": 0.3, "c": 0.5}) == "b"


@pytest.mark.parametrize(("setting", "weights"), [("balanced", (2, 2 / 3)), ({"A": 5}, (5, 1)), (None, (1, 1))])
def test_class_weights(tiny, setting, weights):
    logits = torch.tensor([[0.5, 0.5], [0.2, 0.8]]).log()
    loss = started(tiny("bert"), class_weights=setting).loss(Batch.of(EXAMPLES[:2]), Output(logits)).total
    assert loss.item() == pytest.approx(-(weights[0] * math.log(0.5) + weights[1] * math.log(0.8)) / sum(weights))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 0.3}, "threshold needs positive_label"),
        ({"positive_label": "c"}, 'positive_label: label "c" is not one of a, b'),
        ({"class_weights": {"c": 2}}, 'class_weights: label "c"'),
        ({"clean": ["hashtag"]}, 'Did you mean "hashtags"'),
    ],
)
def test_bad_settings(tiny, settings, message):
    with pytest.raises(CadconError, match=message):
        started(tiny("bert"), **settings)


def test_a_frozen_encoder_gets_no_gradient_and_no_dropout(tiny):
    model = started(tiny("roberta"), freeze_encoder=True).train()
    output = model(EXAMPLES)
    model.loss(Batch.of(EXAMPLES), output).total.backward()
    assert {name.split(".")[1] for name, each in model.named_parameters() if each.grad is not None} == {"classifier"}
    assert torch.equal(output.vectors, model(EXAMPLES).vectors)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_cleaning_is_saved_and_keeps_masks_in_place(tiny, tmp_path, family):
    started(tiny(family), clean=CLEAN).save(tmp_path)
    model, plain = Model.from_config({"type": "classifier", "backbone": "", "clean": CLEAN}), started(tiny(family))
    model.load(tmp_path)
    dirty = ['#wow "It wouldn\'t be—good" 😀 for $5, café!', "?!", ""]
    clean = ["It wouldnt be good for $5 café", "", ""]
    assert model.encode(list(map(Example, dirty))) == plain.encode(list(map(Example, clean)))
    masked = model.encode([Variant("#a, the film!", masked=((8, 12),))])
    assert masked == plain.encode([Variant("the film", masked=((4, 8),))])


def test_a_tuned_threshold_and_an_ensemble_load_as_they_were_scored(tiny, tmp_path):
    config = detection_config(tmp_path, tiny("bert"), threshold="tuned")
    first = cadcon_plugin.train(config, "first")
    assert first.metrics["validation_metric"] == "f1"
    assert first.model.decision.threshold == first.metrics["validation"]["threshold"] != 0.5
    examples = first.read(config["train_data_path"])
    own = first.predict(examples)
    expected = f1_score([each.label for each in examples], [each.label for each in own], pos_label="counterfactual")
    assert first.evaluate(config["train_data_path"])["f1"] == pytest.approx(expected)

    second = cadcon_plugin.train(detection_config(tmp_path, tiny("roberta"), clean=CLEAN), "second")
    pairs = zip(own, second.predict(examples), strict=True)
    means = [(one.probabilities["other"] + other.probabilities["other"]) / 2 for one, other in pairs]
    model = {"type": "ensemble", "runs": ["first", "second"], "positive_label": "counterfactual", "threshold": "tuned"}
    with pytest.raises(CadconError, match=r"Set trainer\.epochs to 0"):
        cadcon_plugin.train(config | {"model": model}, "trained")
    with pytest.raises(CadconError, match="first has the labels counterfactual, other, and the training data has a, b"):
        Model.from_config(model).initialize(EXAMPLES)
    cadcon_plugin.train(config | {"model": model, "trainer": {"epochs": 0, "device": "cpu"}}, "vote")
    shutil.rmtree("first")
    vote = cadcon_plugin.load("vote")
    assert [each.probabilities["other"] for each in vote.predict(examples)] == pytest.approx(means, abs=1e-5)
    assert vote.model.decision.threshold == vote.metrics["validation"]["threshold"] != 0.5


@pytest.mark.parametrize(
    ("voting", "chances", "expected"),
    [("soft", [0.99, 0.4, 0.4], "a"), ("hard", [0.99, 0.4, 0.4], "b"), ("hard", [0.6, 0.1], "b")],
)
def test_voting(voting, chances, expected):
    ballots = [Prediction(id="", text="", label="ab"[a < 0.5], probabilities={"a": a, "b": 1 - a}) for a in chances]
    assert Ensemble(["x"] * len(ballots), voting).vote(ballots).label == expected


def test_the_shipped_configs_build_and_read_the_tasks_own_file(tmp_path):
    paths = (ROOT / "training_configs/semeval").glob("*.jsonnet")
    experiments = {path.stem: Experiment.load(f"semeval/{path.stem}") for path in paths}
    assert all(each.test_sets["test"].path.endswith("_test") for each in experiments.values())
    assert all(each.validation_data_path is None for each in experiments.values())
    own = write_csv(tmp_path / "subtask1.csv", [["sentenceID", "gold_label", "sentence"], [7, 1, "If only."]])
    assert experiments["detect_bert"].dataset_reader.read(own) == [Example("If only.", id="7", label="counterfactual")]
