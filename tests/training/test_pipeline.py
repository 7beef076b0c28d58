import json
from pathlib import Path

import pytest
from safetensors.torch import load_file

import cadcon_plugin
from cadcon_plugin import CadconError
from tests.support import json_lines, review_rows, write_csv


def test_a_run_folder_holds_what_the_contract_says(cadcon_config, capsys):
    run = cadcon_plugin.train(cadcon_config, "run")

    assert "Training on 32 originals, 32 counterfactuals and 32 other variants." in capsys.readouterr().err
    assert {path.name for path in run.path.iterdir()} == {
        *("config.json", "run.json", "metrics.json", "log.jsonl", "augmenters.json", "predictions", "model"),
        "trained_on.txt",
    }
    assert {path.suffix for path in (run.path / "model").iterdir()} == {".json", ".safetensors", ".md"}
    assert run.config["model"]["margin"] == 1.0
    record = json.loads((run.path / "run.json").read_text())
    assert record["format_version"] == 1
    assert record["data"]["train"]["n"] == 32
    assert "torch" in record["versions"]
    log = json_lines(run.path / "log.jsonl")
    assert [(line["step"], line["epoch"]) for line in log] == [(step, (step + 3) // 4) for step in range(1, 9)]
    for line in log:
        assert line["loss"] == pytest.approx(line["cross_entropy"] + line["triplet_weight"] * line["triplet"], rel=1e-5)
    predictions = json_lines(run.path / "predictions" / "test.jsonl")
    test = run.metrics["test"]["test"]
    assert test["n"] == test["counterfactual"]["n"] == len(predictions) == 8
    assert test["accuracy"] == sum(line["label"] == line["gold"] for line in predictions) / 8
    assert "32 originals" in (run.path / "model" / "README.md").read_text()


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert"])
def test_a_saved_model_predicts_as_it_did_and_as_the_pipeline_does(cadcon_config, tiny, family):
    from transformers import pipeline

    cadcon_plugin.train(cadcon_config, "run", {"model": {"model": {"backbone": tiny(family)}}})
    saved = json_lines(Path("run/predictions/test.jsonl"))
    texts = [line["text"] for line in saved] + ["a [MASK] or <mask> </s> film", "good " * 200]

    ours = cadcon_plugin.load("run").predict(texts)
    theirs = pipeline("text-classification", "run/model", device="cpu", top_k=None)(texts, truncation=True)

    for prediction, line in zip(ours, saved, strict=False):
        assert prediction.probabilities == pytest.approx(line["probabilities"], abs=1e-5)
    for prediction, scores in zip(ours, theirs, strict=True):
        assert prediction.probabilities == pytest.approx({each["label"]: each["score"] for each in scores}, abs=1e-5)


def test_it_learns_and_the_triplet_term_falls(cadcon_config):
    cadcon_config["validation_data_path"] = cadcon_config["train_data_path"]
    run = cadcon_plugin.train(cadcon_config, "run", "trainer.epochs=12")
    terms = [line["triplet"] for line in json_lines(run.path / "log.jsonl")]
    assert run.metrics["validation"]["pair_accuracy"] == 1
    assert sum(terms[-4:]) < sum(terms[:4]) / 4


def test_the_seed_alone_decides_the_weights(cadcon_config):
    first, again, other = (
        load_file(cadcon_plugin.train(cadcon_config, name, {"seed": seed}).path / "model/model.safetensors")
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert all(first[name].equal(again[name]) for name in first)
    assert not first["classifier.weight"].equal(other["classifier.weight"])


def test_sentence_pairs_with_three_labels_and_a_default_validation_split(cadcon_config):
    labels = ["contradiction", "entailment", "neutral"]
    rows = [[f"the film {n}", f"a story {n}", labels[n % 3], f"the cast {n}", labels[n % 3 - 1]] for n in range(30)]
    header = ["premise", "hypothesis", "label", "counterfactual", "counterfactual_label"]
    changes = {"train_data_path": write_csv("nli.csv", [header, *rows]), "validation_data_path": None, "test_sets": {}}

    run = cadcon_plugin.train(cadcon_config | changes)

    assert run.path.parent == Path("runs")
    assert (run.metrics["trained_on"]["originals"], run.metrics["validation"]["n"]) == (27, 3)
    alone, paired = run.predict(["the film", ("the film", "a story")])
    assert list(paired.probabilities) == labels
    assert alone.probabilities != paired.probabilities


def test_use_counterfactuals_leaves_validation_and_test_alone(config):
    metrics = cadcon_plugin.train(config, "run", {"use_counterfactuals": False}).metrics
    assert metrics["trained_on"] == {"originals": 32, "counterfactuals": 0, "other_variants": 0}
    assert metrics["validation"]["counterfactual"]["n"] == metrics["test"]["test"]["counterfactual"]["n"] == 8


@pytest.mark.parametrize(
    ("change", "message"), [({"use_counterfactuals": False}, "no negative"), ({"augmenters": []}, "no positive")]
)
def test_a_triplet_loss_with_nothing_to_compare_stops_before_any_download(cadcon_config, change, message):
    cadcon_config["model"]["model"]["backbone"] = "/no/such/model"
    with pytest.raises(CadconError, match=message):
        cadcon_plugin.train(cadcon_config | change, "run")
    assert not Path("run").exists()


def test_unused_positives_are_reported(config, cadcon_config, capsys):
    run = cadcon_plugin.train(config | {"augmenters": cadcon_config["augmenters"]}, "run", "trainer.epochs=0")
    assert "has no use for 32 variants" in capsys.readouterr().err
    assert run.metrics["best_epoch"] == run.metrics["trained_on"]["other_variants"] == 0


def test_pairs_that_truncation_makes_identical_are_counted(config, capsys):
    long = ["the film " * 40 + "was good", "positive", "the film " * 40 + "was bad"]
    write_csv(config["train_data_path"], [*review_rows(8), long])
    cadcon_plugin.train(config, "run", "trainer.epochs=0")
    assert "1 pair of original and counterfactual are identical after truncation to 32" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.max_length=600", "reads at most 130 tokens"),
        ("model.backbone=/no/such/model", "could not be loaded"),
        ("trainer.validation_metric=per_label.postive.f1", 'Did you mean "per_label.positive.f1"'),
        ("trainer.mixed_precision=fp16", "needs a GPU"),
        ("trainer.learning_rate=1e30", r"stopped at step \d: the loss or its gradient is NaN"),
    ],
)
def test_a_run_that_cannot_work_says_why(config, override, message):
    with pytest.raises(CadconError, match=message):
        cadcon_plugin.train(config, "run", override)
    assert not Path("run/metrics.json").exists()


def test_bf16_trains_and_predicts_in_full_precision(cadcon_config):
    run = cadcon_plugin.train(cadcon_config, "run", "trainer.mixed_precision=bf16")
    saved = json_lines(run.path / "predictions/test.jsonl")[0]
    assert run.predict([saved["text"]])[0].probabilities == pytest.approx(saved["probabilities"], abs=1e-5)
