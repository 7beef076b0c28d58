"""A run is never scored or adjusted by its own predictions for texts that it has learnt."""

import json
import shutil
from pathlib import Path

import pytest

import cadcon_plugin
from tests.support import review_rows, write_csv
from tests.trained import trained_run, unseen_rows


def plain(rows):
    return [row[:2] for row in rows]


@pytest.mark.parametrize("recorded", [True, False])
def test_answers_with_no_held_out_prediction_are_left_out(cadcon, config, tiny, recorded):
    header, *rows = plain(unseen_rows(12))
    config["target_data_path"] = write_csv("answers.csv", [header, *rows[:8]])
    config["model"] = {"type": "linear_probe", "backbone": tiny("bert")}
    cadcon_plugin.train(config, "run", "trainer.epochs=0")
    if not recorded:
        Path("run/held_out.json").unlink(missing_ok=True)
    write_csv(
        "mixed.csv", [[*header, "part"], *([text.upper(), label, at // 8] for at, (text, label) in enumerate(rows))]
    )

    result = cadcon("evaluate", "run", "mixed.csv", "--by", "part")
    assert (result.json["n"], result.json["left_out"], list(result.json["slices"]["part"])) == (4, 8, ["1"])
    assert "left out 8 of 12 rows" in result.err
    assert cadcon("calibrate", "run", "--validation", "mixed.csv").json["validation"]["n"] == 4
    refused = cadcon("evaluate", "run", "answers.csv")
    assert (refused.status, "only texts that run learnt as answers" in refused.err) == (2, True)


def test_no_choice_is_made_on_training_rows(cadcon, tiny):
    trained_run(tiny)
    write_csv("seen.csv", plain(review_rows(96)))
    refused = cadcon("threshold", "run", "--accuracy", 0.9, "--validation", "seen.csv")
    assert (refused.status, "only texts that run trained on" in refused.err) == (2, True)
    assert not Path("run/model/decision.json").exists()
    write_csv("mixed.csv", plain(review_rows(106)))
    result = cadcon("threshold", "run", "--recall", 1, "--positive-label", "positive", "--validation", "mixed.csv")
    assert (result.json["validation"]["n"], "left out 96 of 106 rows" in result.err) == (10, True)


def test_none_is_a_gold_label_that_a_model_without_it_gets_wrong(cadcon, tiny):
    trained_run(tiny)
    write_csv("new.csv", [*plain(unseen_rows(40)), ["zq 7 xk 99 !!", "(none)"], ["film", "(None)"]])
    scores = cadcon("evaluate", "run", "new.csv").json
    assert (scores["accuracy"], scores["per_label"]["(none)"]["n"]) == (40 / 42, 2)
    assert sum(scores["confusion"]["(none)"].values()) == 2
    assert "(none)" in cadcon("evaluate", "run", "new.csv", "--table").out
    assert cadcon("calibrate", "run", "--validation", "new.csv").json["validation"]["n"] == 42
    chosen = cadcon("threshold", "run", "--accuracy", 0.9, "--validation", "new.csv").json["validation"]
    assert (chosen["accuracy"], chosen["accuracy_without_declining"]) == (1, 40 / 42)


def test_a_model_that_learnt_none_predicts_null_and_does_not_decline(cadcon, config):
    for name in ("train", "validation", "test"):
        Path(f"{name}.csv").write_text(Path(f"{name}.csv").read_text().replace("negative", "(None)"))
    config["model"] |= {"positive_label": "positive", "threshold": 1}
    run = cadcon_plugin.train(config, "run", "trainer.epochs=0")
    assert json.dumps(run.labels) == '["(none)", "positive"]'
    [record] = [each.to_json() for each in run.predict("the film", explain=True)]
    assert (record["label"], "declined" in record, list(record["probabilities"])) == (None, False, run.labels)
    scores = run.metrics["test"]["test"]
    assert (scores["accuracy"], scores["per_label"]["(none)"]["recall"], "coverage" in scores) == (0.5, 1, False)


@pytest.mark.parametrize("paths", ["relative", "absolute"])
def test_the_data_is_found_from_anywhere_and_after_a_move(cadcon, config, tmp_path, monkeypatch, paths):
    project = tmp_path / "p"
    (project / "data").mkdir(parents=True)
    names = {name: Path(shutil.move(f"{name}.csv", project / "data")) for name in ("train", "validation", "test")}
    names = {name: str(path if paths == "absolute" else path.relative_to(project)) for name, path in names.items()}
    config |= {"train_data_path": names["train"], "validation_data_path": names["validation"]}
    config["test_sets"] = {"test": {"path": names["test"]}}
    monkeypatch.chdir(project)
    cadcon_plugin.train(config, "runs/r", "trainer.epochs=0")
    monkeypatch.chdir(tmp_path)
    expected = cadcon("calibrate", "p/runs/r").json

    shutil.move("p", "q")
    # Another project, with other rows under the same names, lies where the command starts.
    shutil.copytree("q/data", "data")
    write_csv("data/validation.csv", unseen_rows(8))
    assert cadcon("calibrate", "q/runs/r").json == expected

    # As harden leaves it, when it is run again from the folder above.
    stored = json.loads(Path("q/runs/r/config.json").read_text())
    Path("q/runs/r/config.json").write_text(json.dumps(stored | {"train_data_path": "q/data/train.csv"}))
    record = json.loads(Path("q/runs/r/run.json").read_text())
    Path("q/runs/r/run.json").write_text(json.dumps(record | {"working_dir": str(tmp_path / "q")}))
    assert cadcon("calibrate", "q/runs/r").json == expected
