import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import cadcon_plugin
from cadcon_plugin import CadconError, Prediction
from cadcon_plugin.evaluation.operating_points import best_temperature, calibration_scores, threshold_for
from cadcon_plugin.models.adjusted import Adjustment
from tests.models.prompts.support import prompt_config
from tests.support import json_lines, review_rows, write_csv
from tests.trained import trained_run, unseen_rows

TEXTS = ["the film was good", "the film was awful", "the film"]


def test_the_temperature_that_made_the_labels_is_found():
    rng = np.random.default_rng(0)
    logits = 6 * rng.normal(size=(5000, 3))
    gold = (logits / 2.5 + rng.gumbel(size=logits.shape)).argmax(1)
    assert best_temperature(softmax(logits, 1), np.eye(3, dtype=bool)[gold], np.ones(5000)) == pytest.approx(
        2.5, rel=0.05
    )
    # Eight rows, all right, are evidence for 9 in 10.
    sure = best_temperature(softmax(np.tile([1.0, 0], (8, 1)), 1), np.tile([True, False], (8, 1)), np.ones(8))
    assert sure == pytest.approx(1 / np.log(9), rel=1e-3)


def test_calibration_error_by_hand():
    chances = np.array([[0.95, 0.05], [0.95, 0.05], [0.35, 0.65], [0, 1]])
    scores = calibration_scores(chances, np.eye(2, dtype=bool)[[0, 1, 1, 1]], np.ones(4))
    assert scores["calibration_error"] == pytest.approx((abs(2.9 - 2) + 0.35) / 4)


@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.1, 0.3, 0.5, 0.9, 1])), min_size=1, max_size=12),
    st.sampled_from(["precision", "recall"]),
    st.sampled_from([0.3, 0.5, 0.75, 1]),
)
def test_the_threshold_is_the_best_of_all_that_reach_the_goal(rows, goal, wanted):
    gold, chances = map(np.array, zip(*rows, strict=True))

    def other_and_own(level):
        hits = (gold & (chances >= level)).sum()
        return (hits / gold.sum(), hits / (chances >= level).sum())[:: 1 if goal == "precision" else -1]

    reaching = [each for each in map(other_and_own, chances if gold.any() else []) if each[1] >= wanted]
    found = threshold_for(goal, gold, chances, wanted)
    assert (None if found is None else other_and_own(found)) == max(reaching, default=None)


@given(st.floats(0.01, 0.99), st.sampled_from([0, 0.123, 0.777]), st.floats(0.3, 5))
def test_calibrating_changes_no_answer_of_two_labels(chance, threshold, temperature):
    raw = Prediction(id="", text="", label="a", probabilities={"a": 1 - chance, "b": chance})
    before = Adjustment(2.0, "b", threshold)
    assert before.at_temperature(temperature).apply_all([raw], None)[0].label == before.apply_all([raw], None)[0].label


def test_a_threshold_is_kept_applied_overridden_and_forgotten(cadcon, tiny):
    run = trained_run(tiny)
    Path("texts.txt").write_text("\n".join(TEXTS))
    header, *rows = [row[:2] for row in unseen_rows(16)]
    write_csv("odd.csv", [header, *rows, *([text + " !", "positive"] for text, _ in rows[::2])])

    def labels(*flags):
        return [line["label"] for line in json_lines(cadcon("predict", "run", "texts.txt", *flags).out)]

    before = labels()
    assert "--positive-label" in cadcon("threshold", "run", "--recall", "1").err
    flags = ["--recall", "1", "--positive-label", "Positive", "--validation", "odd.csv"]
    choice = cadcon("threshold", "run", *flags).json
    assert (choice["label"], choice["validation"]["recall"]) == ("positive", 1)
    assert choice["threshold"] < 0.5
    assert list(choice["held_out"]) == ["validation, cross-validated"]
    scores = cadcon("evaluate", "run", "odd.csv").json
    assert [scores[key] for key in ("recall", "threshold")] == [1, choice["threshold"]]
    assert scores["precision"] == pytest.approx(choice["validation"]["precision"])
    assert labels("--threshold", "0") == ["positive"] * 3
    assert labels("--threshold", "1") == ["negative"] * 3
    assert "from 0 to 1" in cadcon("predict", "run", "texts.txt", "--threshold", "90").err

    assert cadcon("threshold", "run", "--reset").status == 0
    assert labels() == before
    own = run.choose_threshold(precision=0.9, label="positive")
    assert own["held_out"]["test"]["n"] == 48
    assert own["held_out"]["test"]["precision_interval"][0] < own["held_out"]["test"]["precision"]
    assert own.to_pandas().set.tolist() == ["validation", "test"]
    with pytest.raises(CadconError, match="No threshold gives"):
        run.choose_threshold(
            [{"text": f"{TEXTS[0]} !", "label": "negative"}, {"text": f"{TEXTS[1]} !", "label": "positive"}],
            precision=0.9,
        )


def test_calibration_softens_a_model_that_is_often_wrong(cadcon, tiny):
    run = trained_run(tiny)
    raw = run.predict(TEXTS)
    flipped = {"positive": "negative", "negative": "positive"}
    rows = [{"text": t, "label": flipped[y] if n % 5 == 0 else y} for n, (t, y, _) in enumerate(unseen_rows(60)[1:])]

    result = run.calibrate(rows)

    assert result["temperature"] > 1
    assert result["validation"]["loss"] < result["validation"]["loss_before"]
    for old, new in zip(raw, cadcon_plugin.load("run").predict(TEXTS), strict=True):
        expected = softmax(np.log([*old.probabilities.values()]) / result["temperature"])
        assert (new.label, [*new.probabilities.values()]) == (old.label, pytest.approx(expected))
    assert f"{result['validation']['loss_before']:.3f} &gt; " in result._repr_html_()
    assert run.calibrate(rows)["temperature"] == result["temperature"]
    assert list(cadcon("calibrate", "run").json["held_out"]) == ["test"]


def test_changed_data_and_a_damaged_file_are_refused(cadcon, tiny):
    run = trained_run(tiny)
    other = write_csv("other.csv", review_rows(8))
    Path("run/config.json").write_text(json.dumps(run.config | {"validation_data_path": str(Path(other).resolve())}))
    assert "has changed since training" in cadcon("calibrate", "run").err
    Path("run/model/decision.json").write_text('{"format_version": 1, "temperature": 0, "label": null, "threshold": 2}')
    assert "decision.json is damaged" in cadcon("evaluate", "run", other).err


def test_a_prompt_classifier_has_a_threshold_and_class_weights(config, tiny):
    settings = {"positive_label": "Positive", "threshold": "tuned", "class_weights": {"positive": 3}}
    config["model"] = prompt_config(tiny("bert"), **settings)
    run = cadcon_plugin.train(config, "run", "trainer.epochs=1")
    threshold = run.metrics["validation"]["threshold"]
    assert run.model.decision.threshold == threshold != 0.5
    for each in run.predict(TEXTS):
        assert (each.label == "positive") == (each.probabilities["positive"] >= threshold)
    model = cadcon_plugin.Model.from_config(config["model"])
    model.initialize(run.read(config["train_data_path"]))
    assert model.label_weights == [1, 3]
