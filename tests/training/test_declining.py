import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

import cadcon_plugin
from cadcon_plugin import CadconError, Example, Model, Prediction
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.encoder.forward import padded_inputs
from cadcon_plugin.evaluation.metrics import classification_metrics
from cadcon_plugin.models.declining import Region
from cadcon_plugin.training.onnx_writing import _Logits
from tests.support import json_lines, review_rows, write_csv
from tests.trained import trained_run

ODD = ["zq 7 xk 99 !!", "film"]
TEXTS = [row[0] for row in review_rows(192)[145:]] + ODD


def labels(run):
    return [each.label for each in run.predict(TEXTS)]


def test_the_distance_is_mahalanobis_with_the_lesser_directions_evened_out():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 6)) * [5, 3, 2, 1, 1, 1] + np.repeat(20 * np.eye(6)[:2], 100, 0)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    means = units.reshape(2, 100, 6).mean(1)
    spreads, axes = np.linalg.eigh(np.cov((units - np.repeat(means, 100, 0)).T))
    spreads[:3] = spreads[:3].mean()
    expected = cdist(units, means, "mahalanobis", VI=axes @ np.diag(spreads[0] / spreads) @ axes.T).min(1)
    region = Region.from_json(Region.fit(vectors, Labels("ab").marks("a" * 100 + "b" * 100)).to_json())
    assert region.log_distances(vectors) == pytest.approx(2 * np.log(expected), abs=1e-3)


def test_nothing_is_kept_of_a_label_with_few_texts():
    vectors = np.random.default_rng(0).normal(size=(32, 8))
    marks = Labels("abc").marks("a" * 30 + "bc")
    whole, without = Region.fit(vectors, marks), Region.fit(vectors[:30], marks[:30])
    assert whole.to_json() == without.to_json()
    assert (len(whole.means), len(whole.directions)) == (1, 2)


def test_scores_are_of_the_answered_texts():
    def answer(label=None, withheld=None):
        return Prediction(id="", text="", label=label, withheld=withheld, probabilities={"a": 0.5, "b": 0.5})

    gold = [Example("", label="a")] * 4
    scores = classification_metrics(gold, [answer("a"), answer("b"), answer(None, "a"), answer(None, "a")], ["a", "b"])
    assert [scores[key] for key in ("n", "coverage", "accuracy", "accuracy_without_declining")] == [4, 0.5, 0.5, 0.75]
    assert classification_metrics(gold, [answer(None, "a")] * 4, ["a", "b"])["coverage"] == 0


def test_every_way_of_predicting_declines_alike(cadcon, tiny):
    trained_run(tiny)
    refused = cadcon("threshold", "run", "--accuracy", 0.99)
    assert (refused.status, "at least 83 sure texts" in refused.err) == (2, True)
    choice = cadcon("threshold", "run", "--accuracy", 0.9).json
    assert (choice["coverage"], choice["by_distance"]) == (45 / 48, True)
    run = cadcon_plugin.load("run")
    expected = labels(run)
    assert expected[-2:] == [None, None]
    assert {"positive", "negative"} <= set(expected)
    run.calibrate()
    assert labels(run) == expected

    write_csv("new.csv", [["text", "label", "odd"], *([text, "positive", text in ODD] for text in TEXTS)])
    for flags in ([], ["--explain"]):
        assert [each["label"] for each in json_lines(cadcon("predict", "run", "new.csv", *flags).out)] == expected
    scores = cadcon("evaluate", "run", "new.csv", "--by", "odd").json
    answered = len(expected) - expected.count(None)
    assert (scores["coverage"], scores["accuracy"]) == (answered / len(TEXTS), expected.count("positive") / answered)
    assert scores["slices"]["odd"]["True"]["coverage"] == 0
    cadcon("predict", "run", "new.csv", "--output", "out.jsonl")
    assert [each["declined"] for each in json_lines(Path("out.jsonl"))] == [each is None for each in expected]
    assert "(declined)" in cadcon("behaviour", "run", "new.csv", "--suite", "typo").out

    assert cadcon("export", "run", "--output", "export").status == 0
    assert "plain `pipeline`, answer every text" in Path("export/model/README.md").read_text()
    doubts = [each.doubt for each in run.predict(TEXTS)]
    for export in (cadcon_plugin.Run("export"), cadcon_plugin.load("export")):
        assert labels(export) == expected
        assert [each.doubt for each in export.predict(TEXTS)] == pytest.approx(doubts, rel=1e-2, abs=1e-2)

    trained_run(tiny, "plain")
    config = run.config | {"model": {"type": "ensemble", "runs": ["run", "plain"]}, "trainer": {"epochs": 0}}
    ensemble = cadcon_plugin.train(config, "both")
    assert labels(ensemble) == expected
    assert ensemble.choose_threshold(accuracy=0.9)["by_distance"]
    assert labels(cadcon_plugin.load("both"))[-2:] == [None, None]
    assert cadcon("report", "both", "plain").status == 0

    record = json.loads(Path("export/model/decision.json").read_text())
    record["declining"]["region"]["means"] = "AAAA"
    Path("export/model/decision.json").write_text(json.dumps(record))
    with pytest.raises(CadconError, match="is damaged"):
        labels(cadcon_plugin.Run("export"))
    run.reset()
    assert None not in labels(run)


@pytest.mark.parametrize("family", ["modernbert", "mpnet"])
def test_the_exported_vectors_are_the_models_own(tiny, family):
    model = Model.from_config({"type": "classifier", "backbone": tiny(family)})
    examples = [Example("the film was good", label="a"), Example("bad", label="b")]
    model.initialize(examples)
    tokens = model.eval().encode(examples)
    exported = _Logits(model, with_vectors=True)(**padded_inputs(model.network, tokens))
    torch.testing.assert_close(exported, model.classify(tokens)[:2], atol=1e-5, rtol=1e-4)
