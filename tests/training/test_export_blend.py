"""A blend answers alike as a run, opened quickly, and exported."""

import shutil
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import metadata_load
from transformers import AutoModelForSequenceClassification

import cadcon_plugin
from cadcon_plugin.models.exported import ExportedBlend
from cadcon_plugin.models.quick_start import open_quickly
from tests.support import review_rows, write_csv
from tests.trained import trained_run
from tests.training.test_export import private_parts

TEXTS = list(map(cadcon_plugin.Example, ["the film was good", "oh , an awful story", "zq xj 1234 !?", "good " * 200]))


def assert_alike(given, expected, tolerance):
    for one, other in zip(given, expected, strict=True):
        assert (one.answer, one.guess) == (other.answer, other.guess)
        assert one.probabilities == pytest.approx(other.probabilities, abs=tolerance)


def test_a_blend_with_a_zero_shot_member_and_its_rules(tiny, config, monkeypatch):
    trained_run(tiny, "tuned")
    shutil.copytree(tiny("bert"), "nli")
    head = {"id2label": {0: "neutral", 1: "entailment"}, "problem_type": "single_label_classification"}
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_pretrained("nli", **head).save_pretrained("nli")
    Path("nli/README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    zero_shot = {"type": "zero_shot", "backbone": "nli", "hypotheses": {"positive": "good", "negative": "awful"}}
    cadcon_plugin.train(config | {"model": zero_shot}, "untuned", "trainer.epochs=0")
    rows = [[f"oh , {text}", label if at < 8 else ""] for at, (text, label, _) in enumerate(review_rows(24)[1:])]
    config["target_data_path"] = write_csv("target.csv", [["text", "label"], *rows])
    config["model"] = {"type": "blend", "runs": ["tuned", "untuned"], "opinions": "kept/opinions"}
    config["model"] |= {"positive_label": "positive", "threshold": 0.4}
    config["validation_data_path"] = write_csv("more.csv", review_rows(192)[:1] + review_rows(192)[97:])
    run = cadcon_plugin.train(config | {"test_sets": {}}, "run", "trainer.epochs=0")
    run.calibrate()
    run.choose_threshold(accuracy=0.9)
    expected = run.predict(TEXTS)
    assert expected[2].declined

    with monkeypatch.context() as fresh:
        fresh.delitem(sys.modules, "transformers")
        quick = open_quickly(run.path, run.config["model"], "cpu")
    assert_alike(quick.predict(TEXTS), run.model.unwrapped().predict(TEXTS), 1e-5)

    check = cadcon_plugin.export(run, "out", "int8")

    light = cadcon_plugin.Run("out")
    assert_alike(light.predict(TEXTS), expected, 0.05)
    assert (isinstance(light._exported, ExportedBlend), "model" in vars(light), check.layers) == (True, False, 24)
    assert_alike(cadcon_plugin.load("out").predict(TEXTS), light.predict(TEXTS), 1e-6)
    assert private_parts("out", "kept/opinions", "oh , ") == []
    card = Path("out/model/README.md").read_text()
    assert '| nli | started from it | cc-by-nc-4.0 | Its card says "cc-by-nc".' in card
    assert "8 answers" in card
    assert len(metadata_load("out/model/README.md")["cadcon_lineage"]["started_from"]) == 2
