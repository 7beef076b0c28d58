"""Choices on a run's held-out answers, and their renewal for a new model."""

import json
from pathlib import Path

import numpy as np
import pytest

import cadcon_plugin
from cadcon_plugin import CadconError, Example
from cadcon_plugin.console import messages
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.models.adjusted import Adjustment, Aim
from cadcon_plugin.models.declining import Declining
from cadcon_plugin.storage.files import write_json
from cadcon_plugin.training.goals import renew_goals
from cadcon_plugin.training.held_out import HeldOut
from tests.support import write_csv
from tests.trained import trained_run, unseen_rows

ONE, TAGS = Labels("abc"), Labels("abc", multi_label=True)


def traffic(labels, count, seed, too_sure=2.0):
    """Texts whose labels follow probabilities that the model overstates."""
    rng = np.random.default_rng(seed)
    logits = (5 if labels.multi_label else 3) * rng.normal(size=(count, 3))
    noise = rng.logistic(size=logits.shape) if labels.multi_label else rng.gumbel(size=logits.shape)
    gold = labels.answers(labels.decide(labels.probabilities(logits + noise)))
    return [Example(f"{seed} {at}", target=own) for at, own in enumerate(gold)], labels.probabilities(too_sure * logits)


def renewed(before, labels, answers, chances, **more):
    write_json(Path("old/model/decision.json"), before.to_json())
    held_out = HeldOut.of(labels, answers, chances, scores=np.ones(len(answers)))
    with messages.collect() as said:
        result = renew_goals(Path("old"), Path("new"), held_out, **more)
    return result, Adjustment.kept_in(Path("new/model")), said


def on_fresh_texts(adjustment, labels):
    texts, chances = traffic(labels, 3000, seed=9)
    predictions = adjustment.apply_all(labels.predictions(texts, chances), None)
    answered = np.array([not each.declined for each in predictions])
    return labels.marks(each.target for each in texts)[answered], labels.marks(each.guess for each in predictions)[
        answered
    ]


@pytest.mark.parametrize("labels", [ONE, TAGS])
def test_a_new_model_gets_the_accuracy_and_the_calibration_again(labels):
    before = Adjustment(temperature=0.3, calibrated=True, declining=Declining(0.9, cut=50))
    result, adjustment, said = renewed(before, labels, *traffic(labels, 600, seed=0))
    assert (result["goals"], result["met"], said) == ({"calibration": True, "accuracy": 0.9}, True, [result["message"]])
    assert adjustment.temperature == pytest.approx(2, rel=0.15)
    gold, given = on_fresh_texts(adjustment, labels)
    assert 0.88 < labels.right(gold, given).mean() < 0.94
    assert len(gold) / 3000 == pytest.approx(result["coverage"], abs=0.05)
    assert (adjustment.declining.declined_share, adjustment.declining.rows) == (
        pytest.approx(1 - result["coverage"]),
        600,
    )


@pytest.mark.parametrize("labels", [ONE, TAGS])
def test_a_threshold_is_chosen_again_under_the_labels_new_name(labels):
    before = Adjustment(label="x", threshold=0.99, aims={"x": Aim("recall", 0.95)})
    result, adjustment, _ = renewed(before, labels, *traffic(labels, 600, seed=0), renamed={"x": "b"})
    assert result["goals"] == {"thresholds": {"b": {"measure": "recall", "wanted": 0.95}}}
    gold, given = on_fresh_texts(adjustment, labels)
    assert given[gold[:, 1], 1].mean() == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("count", [0, 10, 40])
def test_too_few_answers_leave_a_model_that_declines_and_a_goal_that_lasts(count):
    result, adjustment, said = renewed(Adjustment(declining=Declining(0.99)), ONE, *traffic(ONE, count, seed=0))
    assert (result["met"], result["goals"], said) == (False, {"accuracy": 0.99}, [result["message"]])
    unsure = ONE.predictions([Example("")], np.array([[0.98, 0.01, 0.01]]))
    assert adjustment.apply_all(unsure, None)[0].declined
    assert len(on_fresh_texts(adjustment, ONE)[0]) > 0


def test_the_goals_of_an_earlier_release_are_kept():
    record = {"format_version": 1, "temperature": 1.5, "label": "a", "threshold": 0.2}
    rule = {"accuracy": 0.8, "cut": 0, "odds_weight": 1, "distance_weight": 0, "sharpness": 1, "region": None}
    write_json(Path("old/model/decision.json"), record | {"declining": rule})
    result = renew_goals(Path("old"), Path("new"), HeldOut.of(ONE, []))
    assert (result["goals"], result["met"]) == ({"calibration": True, "accuracy": 0.8}, False)
    assert Adjustment.kept_in(Path("new/model")).thresholds == {"a": 0.2}
    assert renew_goals(Path("none"), Path("other"), HeldOut.of(ONE, [])) is None


def test_a_run_is_scored_and_cut_by_its_held_out_answers(cadcon, tiny):
    run = trained_run(tiny)
    header, *rows = [row[:2] for row in unseen_rows(100)]
    answers = [Example(text, label=label) for text, label in rows]
    # The model gets all of them right. Held out, the first 60 were right and sure, the next 20 wrong and unsure.
    of_gold = np.r_[np.linspace(0.99, 0.9, 60), np.full(20, 0.4), np.full(10, 0.99), np.full(10, np.nan)][:, None]
    chances = np.where(run.labels.marks(each.label for each in answers), of_gold, 1 - of_gold)
    vectors = run.model.predict_with_vectors(answers)[1]
    skips = [Example("a skipped text"), Example("another")]
    held_out = HeldOut.of(
        run.labels,
        [*answers, *skips],
        np.r_[chances, [[0.55, 0.45]] * 2],
        weights=np.r_[np.ones(100), 4, 4],
        scores=np.r_[np.arange(100) < 80, 1, 1],
    )
    held_out.write(run.path)
    assert "film" not in Path("run/held_out.json").read_text()
    write_csv("answers.csv", [header, *rows])

    scored = cadcon("evaluate", "run", "answers.csv")
    assert [scored.json[key] for key in ("n", "held_out", "left_out", "accuracy")] == [90, 90, 10, 70 / 90]
    assert "had not learnt it" in scored.err

    chosen = cadcon("threshold", "run", "--accuracy", 0.95)
    assert "your 80 answers and 2 skips of the current batch" in chosen.err
    assert [chosen.json["validation"][key] for key in ("n", "answered", "coverage")] == [82, 60, 60 / 88]
    assert (chosen.json["chosen_on"], list(chosen.json["held_out"])) == (
        "answers",
        ["answers, cross-validated", "test"],
    )
    assert cadcon("evaluate", "run", "answers.csv").json["answered"] == 70
    assert cadcon("calibrate", "run").json["validation"]["n"] == 80
    assert json.loads(Path("run/model/decision.json").read_text())["goals"] == {"calibration": True, "accuracy": 0.95}
    given = cadcon("calibrate", "run", "--validation", "answers.csv").json
    assert (given["chosen_on"], given["validation"]["n"]) == ("validation", 90)

    others = (chances[:50], vectors[:50])
    HeldOut.of(run.labels, answers[:60], chances[:60], None, np.ones(60), vectors[:60], others).write(run.path)
    assert run.choose_threshold(accuracy=0.9)["by_distance"]
    assert cadcon_plugin.load("run").predict("zq 7 xk 99 !!")[0].declined

    HeldOut.of(run.labels, answers[:10], chances[:10], scores=np.ones(10)).write(run.path)
    assert "takes 30 held-out answers" in cadcon("calibrate", "run").err
    write_json(Path("run/held_out.json"), {"format_version": 1})
    with pytest.raises(CadconError, match=r"held_out\.json is damaged"):
        run.calibrate()
