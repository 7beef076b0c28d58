import pytest

import cadcon_plugin
from cadcon_plugin import CadconError
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from tests.support import review_rows, write_csv
from tests.trained import trained_run

HEADER, *ROWS = review_rows(128)


def load(config, *overrides):
    return load_datasets(Experiment.load(config, list(overrides)))


def texts(examples):
    return {example.text for example in examples}


def test_the_validation_file_is_no_test(config):
    with pytest.raises(CadconError, match="Every row of test.test is also in the validation data"):
        load(config, "test_sets.test.path=validation.csv")


def test_shared_rows_are_left_out_of_the_test_in_any_case_and_as_rewrites(config):
    shared = [[ROWS[32][0].upper(), "negative", "new"], [ROWS[33][2], "negative", "newer"]]
    write_csv("test.csv", [HEADER, *shared, *ROWS[40:48]])
    data = load(config)
    assert texts(data.tests["test"]) == {row[0] for row in ROWS[40:48]}
    assert len(data.validation) == 8


def test_every_seed_is_tested_on_the_same_rows(config):
    write_csv("test.csv", [HEADER, *ROWS[24:64]])
    for seed in range(3):
        data = load(config | {"validation_data_path": None, "validation_fraction": 0.3, "seed": seed})
        assert texts(data.tests["test"]) == {row[0] for row in ROWS[32:64]}


def test_a_threshold_is_not_shown_on_the_rows_that_chose_it(tiny):
    run = trained_run(tiny)
    rows = [{"text": text, "label": label} for text, label, _ in ROWS[96:]]
    assert run.choose_threshold(rows[:20], rows[10:], recall=1, label="positive")["held_out"]["test"]["n"] == 12
    with pytest.raises(CadconError, match="none is left to test"):
        run.calibrate(rows, rows)


def test_training_on_validates_on_rows_that_no_earlier_run_trained_on(config):
    config |= {"validation_data_path": None, "test_sets": {}, "validation_fraction": 0.25}
    config["trainer"]["epochs"] = 0
    cadcon_plugin.train(config, "a")
    first = load(config)
    assert load(config, "model.backbone=a/model", "seed=1") == first

    write_csv("new.csv", [HEADER, *ROWS[32:64]])
    second = load(config, "model.backbone=a/model", "train_data_path=new.csv")
    cadcon_plugin.train(config, "b", ["model.backbone=a/model", "train_data_path=new.csv"])
    write_csv("all.csv", [HEADER, *ROWS[::-1]])
    trained = texts(first.train + second.train)
    for model in ({"type": "classifier", "backbone": "b/model"}, {"type": "ensemble", "runs": ["a", "b"]}):
        third = load(config | {"model": model, "train_data_path": "all.csv"})
        assert trained.isdisjoint(texts(third.validation))
        assert (len(third.validation), len(third.train)) == (32, 96)
    named = load(config, "model.backbone=a/model", "validation_data_path=train.csv")
    assert named.validation == first.validation

    write_csv("seen.csv", [HEADER, *(row for row in ROWS if row[0] in trained)])
    with pytest.raises(CadconError, match="Every row that could validate this run was trained on by"):
        load(config, "model.backbone=b/model", "train_data_path=seen.csv")
