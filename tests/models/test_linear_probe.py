import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import cadcon_plugin
from cadcon_plugin.encoder.pooled import pool_into_first_token
from cadcon_plugin.models.domain_regression import DomainRegression, Rows
from tests.support import review_rows, write_csv

TEXTS = ["the film was good", "we found the pacing awful and left for the evening"]


def rows(vectors, labels, count=3):
    return Rows(vectors, np.eye(count)[labels])


@given(st.integers(0, 1000))
def test_the_regression_is_scikit_learn_s_with_a_copy_of_the_features_for_training_rows(seed):
    rng = np.random.default_rng(seed)
    vectors, labels = rng.normal(size=(90, 4)) / 2, np.arange(90) % 3
    vectors[np.arange(90), labels] += 0.5
    head = DomainRegression(0.5, 2, 0.7, 10, 0).fit(
        rows(vectors[:60], labels[:60]), rows(vectors[60:], labels[60:]), vectors[:0]
    )

    def features(own, is_training):
        ones = np.ones((len(own), 1))
        return np.c_[own, 3 * ones, is_training * np.c_[0.7 * own, ones]]

    theirs = LogisticRegression(C=1.5, fit_intercept=False, tol=1e-8, max_iter=1000)
    theirs.fit(np.r_[features(vectors[:60], 1), features(vectors[60:], 0)], labels, [1] * 60 + [2] * 30)
    assert head.logits(vectors) == pytest.approx(theirs.decision_function(features(vectors, 0)), abs=0.02)


def test_unlabelled_texts_teach_a_feature_that_training_lacks():
    side = np.arange(40) % 2 * 2.0 - 1
    training, unlabelled = rows(np.c_[side, 0 * side], (side > 0) * 1, 2), np.c_[side / 3, side]
    for weight, expected in ((0, 0), (0.5, 1)):
        logits = DomainRegression(0.3, 8, 0.7, 10, weight).fit(training, training.at(side > 9), unlabelled).weight[1]
        assert np.sign(round(logits[1] - logits[0], 3)) == expected


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_the_added_layer_gives_the_normalised_mean_of_the_tokens(tiny, family):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny(family)).eval()
    inputs = transformers.AutoTokenizer.from_pretrained(tiny(family))(TEXTS, padding=True, return_tensors="pt")
    mask = inputs["attention_mask"][..., None]
    mean = (network.base_model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
    pool_into_first_token(network, "mean")
    first = network.base_model(**inputs).last_hidden_state[:, 0]
    assert torch.allclose(first, torch.nn.functional.layer_norm(mean, mean.shape[1:]), atol=0.05)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_pipeline_and_an_export_answer_as_the_run_does_with_the_encoder_s_prefix(tiny, cadcon, family):
    shutil.copytree(tiny(family), "encoder")
    Path("encoder/README.md").write_text('Each input text should start with "story: ".')
    target = write_csv("new.csv", [("text", "label"), (TEXTS[0], "positive"), (TEXTS[1], "")])
    config = {"train_data_path": write_csv("a.csv", review_rows(64)), "target_data_path": target}
    config |= {"model": {"type": "linear_probe", "backbone": "encoder"}, "trainer": {"epochs": 0, "device": "cpu"}}
    run = cadcon_plugin.train(config, "run")
    assert len(run.metrics["held_out_answers"]) == 1
    expected = [each.probabilities["positive"] for each in run.predict(TEXTS)]
    pipeline = transformers.pipeline("text-classification", "run/model", top_k=None, device="cpu")
    assert pipeline.tokenizer.decode(pipeline.tokenizer("good")["input_ids"][1:]).lower().startswith("story")
    piped = [next(one["score"] for one in each if one["label"] == "positive") for each in pipeline(TEXTS, batch_size=2)]
    assert piped == pytest.approx(expected, abs=1e-4)
    assert {word["text"] for word in run.predict(TEXTS[:1], explain=True)[0].to_json()["explanation"]} <= set(
        TEXTS[0].split()
    )
    if family == "bert":
        assert cadcon("export", "run", "--output", "small").status == 0
        exported = [each.probabilities["positive"] for each in cadcon_plugin.Run("small").predict(TEXTS)]
        assert exported == pytest.approx(expected, abs=1e-4)


def test_what_cannot_learn_from_target_texts_or_be_pooled_says_so(config, tiny):
    with pytest.raises(cadcon_plugin.CadconError, match="has no use for target_data_path"):
        cadcon_plugin.train(config | {"target_data_path": config["train_data_path"]}, "run")
    with pytest.raises(cadcon_plugin.CadconError, match="needs a BERT or a RoBERTa"):
        cadcon_plugin.train(config | {"model": {"type": "linear_probe", "backbone": tiny("distilbert")}}, "run")
