import csv
import json
import math
import re
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score, f1_score
from transformers import pipeline

import cadcon_plugin
from cadcon_plugin import CadconError, Example, Model, Prediction, Variant
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.evaluation.explanation import explain
from cadcon_plugin.evaluation.metrics import classification_metrics
from cadcon_plugin.evaluation.tags import tag_thresholds
from cadcon_plugin.models.batch import Batch, Output
from cadcon_plugin.workflows.prediction import highlighted
from tests.support import json_lines, write_csv

TAGS = ["cast", "ending", "story"]
SETS = [list(each) for size in range(3) for each in combinations(TAGS, size)]
FRAMES = [
    "the {}",
    "it has a {}",
    "we found the {}",
    "a good {}",
    "the {} was bad",
    "a {} for the evening",
    "a great {}",
]
ROWS = [[frame.format(" and ".join(own) or "film"), "|".join(own)] for frame in FRAMES for own in SETS]
TEXTS = ["the cast and story", "the film", "the ending"]


def settings(tiny, folder):
    parts = {"train": ROWS[:28], "validation": ROWS[28:42], "test": ROWS[42:]}
    paths = {name: write_csv(folder / f"{name}.csv", [["text", "label"], *rows]) for name, rows in parts.items()}
    return {
        "train_data_path": paths["train"],
        "validation_data_path": paths["validation"],
        "test_sets": {"test": {"path": paths["test"]}},
        "dataset_reader": {"multi_label": True},
        "model": {"type": "classifier", "backbone": tiny("bert")},
        "trainer": {"epochs": 10, "batch_size": 4, "learning_rate": 3e-3, "device": "cpu", "checkpoint_epochs": 10},
    }


@pytest.fixture(scope="module")
def trained(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tags")
    return cadcon_plugin.train(settings(tiny, folder), folder / "run").path


@pytest.fixture
def run(trained):
    return cadcon_plugin.load(shutil.copytree(trained, "run"))


def test_the_metrics_are_scikit_learns():
    gold, given = np.random.default_rng(0).random((2, 40, 3)) < 0.3
    examples = [Example("", target=set(np.array(TAGS)[row])) for row in gold]
    half = dict.fromkeys(TAGS, 0.5)
    answers = [Prediction(id="", text="", labels=list(np.array(TAGS)[row]), probabilities=half) for row in given]
    metrics = classification_metrics(examples, answers, Labels(TAGS, multi_label=True))
    expected = [f1_score(gold, given, average=each) for each in ("micro", "macro")]
    assert [metrics[name] for name in ("micro_f1", "macro_f1", "accuracy", "loss")] == pytest.approx(
        [*expected, accuracy_score(gold, given), math.log(2)]
    )


def test_a_rare_tag_stays_near_the_shared_threshold():
    gold, chances = np.zeros((200, 3), bool), np.full((200, 3), 0.001)
    gold[:90, 0], chances[:90, 0], chances[90:, 0] = True, 0.6, 0.4
    gold[0, 1], chances[0, 1] = True, 0.199
    # The second tag's own best is 0.1, and one text counts 1 in 21. The third has no text.
    assert tag_thresholds(gold, chances) == pytest.approx([0.5, 0.5 - 0.4 / 21, 0.5])


def test_the_loss_by_hand(tiny):
    both = Example("a", target={"a", "b"}, weight=3, variants=(Variant("b", label="a", role="positive"),))
    examples = [both, Example("c", target=set())]
    model = Model.from_config({"type": "classifier", "backbone": tiny("bert"), "class_weights": {"a": 2}})
    model.initialize(examples)
    loss = model.loss(Batch.of(examples), Output(torch.full((3, 2), math.log(3)))).total
    assert loss.item() == pytest.approx((1.5 * 3 * -math.log(0.75) + 0.5 * 2 * -math.log(0.25)) / 2)


def test_a_run_learns_tags_and_a_pipeline_gives_the_same(cadcon, run):
    answers = run.predict(TEXTS)
    assert [each.labels for each in answers] == [["cast", "story"], [], ["ending"]]
    assert (run.metrics["validation_metric"], run.metrics["test"]["test"]["micro_f1"]) == ("micro_f1", 1)
    stock = pipeline("text-classification", "run/model", top_k=None)
    thresholds = stock.model.config.tag_thresholds
    assert set(thresholds) == set(TAGS)
    assert 0.5 not in thresholds.values()
    for ours, theirs in zip(answers, stock(TEXTS), strict=True):
        assert {each["label"]: each["score"] for each in theirs} == pytest.approx(ours.probabilities, abs=1e-5)
    assert f"| cast | {thresholds['cast']:.4g} |" in Path("run/model/README.md").read_text()
    assert [each["gold"] for each in json_lines(Path("run/predictions/test.jsonl"))] == SETS

    write_csv("new.csv", [["text", "shop"], *([text, "x"] for text in TEXTS)])
    assert json_lines(cadcon("predict", "run", "new.csv").out)[1].keys() == {"id", "text", "labels", "probabilities"}
    cadcon("predict", "run", "new.csv", "--output", "out.csv")
    with open("out.csv") as file:
        assert [json.loads(row["labels"]) for row in csv.DictReader(file)] == [each.labels for each in answers]
    assert cadcon("evaluate", "run", "out.csv", "--by", "shop").json["slices"]["shop"]["x"]["micro_f1"] == 1
    assert "micro_f1" in cadcon("evaluate", "run", "out.csv", "--table").out
    assert [each.labels for each in run.predict(TEXTS, threshold=0)] == [TAGS] * 3


def test_each_given_tag_is_explained_by_its_own_word(run):
    deleted = explain(run.model.predict, [Example(text) for text in TEXTS], run.predict(TEXTS))
    for both, none, _ in (run.predict(TEXTS, explain=True), deleted):
        strongest = {word["label"]: word["text"] for word in reversed(both.to_json()["explanation"])}
        assert strongest == {"cast": "cast", "story": "story"}
        assert re.match(r"cast \d+%, story \d+%  the cast and story  ", highlighted(both).plain)
        assert (none.explanation, highlighted(none).plain.strip()) == ([], "(none)  the film")


def test_tags_decline_as_a_whole(cadcon, run):
    write_csv("more.csv", [["text", "label"], *([f"{text} .", tags] for text, tags in ROWS)])
    choice = cadcon("threshold", "run", "--accuracy", 0.9, "--validation", "more.csv").json
    assert (choice["by_distance"], choice["validation"]["accuracy"] >= 0.9) == (True, True)
    scores = cadcon("evaluate", "run", "more.csv").json
    assert [scores[key] for key in ("coverage", "accuracy")] == [
        choice["validation"][key] for key in ("coverage", "accuracy")
    ]
    records = json_lines(cadcon("predict", "run", "more.csv").out)
    assert sum(each["declined"] for each in records) == 49 - scores["answered"] > 0
    assert all(each["declined"] == (each["labels"] is None) for each in records)


def test_an_export_answers_as_the_calibrated_run_does(cadcon, run):
    texts = [row[0] for row in ROWS] + ["cast cast ending story", "bad"]
    before = run.predict(texts)
    assert run.calibrate()["temperature"] != 1
    assert [each.labels for each in run.predict(texts)] == [each.labels for each in before]
    chosen = run.choose_threshold(recall=1, label="story")["threshold"]
    assert cadcon("export", "run", "--output", "export").status == 0
    assert json.loads(Path("export/model/config.json").read_text())["tag_thresholds"]["story"] == chosen
    for export in (cadcon_plugin.Run("export"), cadcon_plugin.load("export")):
        for ours, theirs in zip(cadcon_plugin.load("run").predict(texts), export.predict(texts), strict=True):
            assert (theirs.labels, theirs.probabilities) == (ours.labels, pytest.approx(ours.probabilities, abs=1e-4))


def test_a_fitted_head_at_a_fixed_threshold_is_compared_in_a_report(tiny, tmp_path, run):
    config = settings(tiny, tmp_path) | {"augmenters": [], "trainer": {"epochs": 0, "fit_head": True}}
    shutil.copytree("run", "runs/tuned")
    head = cadcon_plugin.train(config, "runs/head", {"model": {"tag_threshold": 0.3}})
    assert head.model.tag_thresholds == dict.fromkeys(TAGS, 0.3)
    # By the tags' shares alone, the loss would be 0.68.
    assert head.evaluate(config["train_data_path"])["loss"] < 0.6
    report = cadcon_plugin.Report("runs")
    gain = 1 - head.metrics["test"]["test"]["micro_f1"]
    assert f"+{100 * gain:.1f} [" in report.render("markdown")
    assert "micro_f1" in report.render("html")


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"type": "supcon", "model": {"type": "classifier", "backbone": "nobody/nothing"}}},
        {"model": {"type": "ensemble", "runs": ["a", "b"]}},
        {"augmenters": [{"type": "tni"}]},
        {"augmenters": [{"type": "edit"}]},
        {"shots": 2},
    ],
)
def test_a_method_that_needs_one_label_says_so_before_it_loads_a_model(tiny, tmp_path, change):
    config = settings(tiny, tmp_path) | {"model": {"type": "classifier", "backbone": "nobody/nothing"}} | change
    with pytest.raises(CadconError, match=r"several labels a row, and .* needs one"):
        cadcon_plugin.train(config, "run")


def test_init_writes_a_config_that_reads_its_tags(cadcon, tiny):
    write_csv("tags.csv", [["text", "label"], *ROWS])
    assert cadcon("inspect", "tags.csv", "--multi-label").json["rows_with_no_tag"] == 7
    assert cadcon("init", "tags.csv", "--multi-label", "--sample", 40, "--backbone", tiny("bert")).status == 0
    trained = cadcon_plugin.train("tags.jsonnet", "run", {"trainer": {"epochs": 0}})
    assert (trained.labels, trained.predict("the cast")[0].label) == (TAGS, None)
