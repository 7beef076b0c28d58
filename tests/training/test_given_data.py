from pathlib import Path

import numpy as np
import pandas
import pytest

import cadcon_plugin
from cadcon_plugin import CadconError
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.training.trainer import Trainer
from tests.support import json_lines, review_rows
from tests.training.test_recovery import assert_same_run, interrupt

HEADER, *ROWS = review_rows(48)
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


@pytest.fixture
def bare(config):
    return {"model": config["model"], "trainer": config["trainer"]}


def test_frames_train_as_their_files_do_and_quietly(config, bare, capsys):
    frames = {f"{part}_data": pandas.read_csv(f"{part}.csv") for part in ("train", "validation", "test")}
    run = cadcon_plugin.train(bare, "memory", quiet=True, **frames)
    assert capsys.readouterr() == ("", "")
    assert run.metrics["test"] == cadcon_plugin.train(config, "files").metrics["test"]
    assert_same_run("files", "memory")


def untidy_frame():
    frame = pandas.DataFrame(RECORDS[:32]).drop(columns="counterfactual")
    frame["label"] = [None, *(float(number % 2) for number in range(1, 32))]
    frame.loc[5], frame["seen"] = None, pandas.Timestamp("2020-01-02")
    frame.loc[6, "text"] = 'NA\r\n"é" \u2028'
    return frame[::-1]


def dataset():
    import datasets

    return datasets.Dataset.from_list(RECORDS[:32]).class_encode_column("label")


@pytest.mark.parametrize("make", [untidy_frame, dataset, lambda: RECORDS[:32]])
def test_the_saved_config_recovers_and_reruns_from_any_folder(bare, cadcon, monkeypatch, make):
    interrupt(bare | {"train_data_path": make()}, monkeypatch, 3)
    saved = Path("broken/config.json").absolute()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    assert "Recovered at step 3" in cadcon("train", saved, "-s", saved.parent, "--recover").err
    assert cadcon("train", saved, "-s", "again").status == 0
    assert_same_run("again", saved.parent)


def test_the_copy_of_the_data_lives_as_long_as_a_config_reads_it(config, bare, cadcon):
    bare["trainer"]["epochs"] = 0
    tests = {"a": RECORDS[40:], "b": {"text": ["good", "bad"], "label": ["positive", "negative"]}, "c": "test.csv"}
    run = cadcon_plugin.train(bare, "run", train_data=RECORDS[:32], test_data=tests)
    assert {name: scores["n"] for name, scores in run.metrics["test"].items()} == {"a": 8, "b": 2, "c": 8}
    copy = Path("run/data/train.jsonl").read_bytes()

    with pytest.raises(CadconError, match="the train data changed"):
        cadcon_plugin.train(bare, "run", train_data=RECORDS[:20], test_data=tests, recover=True)
    assert cadcon("train", "run/config.json", "-s", "run", "--force").status == 0
    assert Path("run/data/train.jsonl").read_bytes() == copy
    assert "data/train.jsonl" in read_json(Path("run/run.json"))["files"]
    cadcon_plugin.train(config, "run", force=True)
    assert not Path("run/data").exists()


def test_a_fault_names_the_table_and_its_row_and_writes_nothing(bare):
    wrong = {"text": ["fine", "poor"], "label": ["positive", "negtive"]}
    with pytest.raises(CadconError, match='the test data "test", row 2: label "negtive"'):
        cadcon_plugin.train(bare, "run", train_data=RECORDS, test_data=wrong)
    with pytest.raises(CadconError, match="^the training data"):
        cadcon_plugin.train(bare, "run", train_data={"text": ["a", "b"], "label": ["x", "x"]})
    assert not Path("run").exists()


def test_a_users_own_data_folder_is_left_alone(bare):
    Path("data").mkdir()
    Path("data/train.jsonl").write_text("mine")
    with pytest.raises(CadconError, match="data/train.jsonl, which no run wrote"):
        cadcon_plugin.train(bare, ".", train_data=RECORDS, force=True)


def test_only_the_columns_that_are_read_are_stored(bare):
    bare["trainer"]["epochs"] = 0
    frame = pandas.DataFrame(RECORDS).assign(email="a@b.c", salary=1, group="women", part="a", w=2)
    frame = frame.set_axis(pandas.Index([f"customer {n}" for n in range(48)], name="customer"))
    reader = {"dataset_reader": {"where": {"part": ["a"]}, "weight": "w"}}
    run = cadcon_plugin.train(
        bare | reader, "run", train_data=frame[:40], test_data=frame[40:].drop(columns="counterfactual")
    )
    stored = [list(json_lines(Path(f"run/data/{name}.jsonl"))[0]) for name in ("train", "test-test")]
    assert stored == [["text", "label", "w", "counterfactual", "part"], ["text", "label", "part"]]
    cadcon_plugin.train("run/config.json", "again")
    assert read_json(Path("again/run.json"))["data"] == read_json(run.path / "run.json")["data"]


def test_numpy_scalars_are_numbers(bare):
    trainer = Trainer(epochs=np.int64(0), learning_rate=np.float32(0.5))
    run = cadcon_plugin.train(bare | {"trainer": trainer}, "run", {"seed": np.int64(1)}, train_data=RECORDS)
    assert (run.config["seed"], run.config["trainer"]["learning_rate"]) == (1, 0.5)
