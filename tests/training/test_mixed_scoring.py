import pytest

import cadcon_plugin
from tests.models.prompts.support import prompt_config
from tests.span_support import detection_config, span_config
from tests.support import json_lines

WORDS = {"label_words": {"counterfactual": ["good"], "other": ["bad"]}}


def scored(config, mixed):
    settings = {"epochs": 1, "mixed_precision": "bf16", "mixed_scoring": mixed}
    tests = {"test": {"path": config["train_data_path"]}}
    return cadcon_plugin.train(config, str(mixed), {"trainer": settings, "test_sets": tests})


@pytest.mark.parametrize("kind", ["classifier", "prompt_classifier"])
def test_it_changes_the_rounding_of_scores_and_not_the_training(tiny, tmp_path, kind):
    config = detection_config(tmp_path, tiny("bert"), threshold="tuned")
    if kind == "prompt_classifier":
        config["model"] |= prompt_config(tiny("bert"), verbalizer=WORDS)
    exact, mixed = scored(config, False), scored(config, True)
    assert json_lines(exact.path / "log.jsonl") == json_lines(mixed.path / "log.jsonl")
    for part in (lambda metrics: metrics["validation"], lambda metrics: metrics["test"]["test"]):
        assert 0 < abs(part(mixed.metrics)["loss"] - part(exact.metrics)["loss"]) < 0.01


@pytest.mark.parametrize("kind", ["span_pointer", "span_tagger"])
def test_spans_are_decoded_from_mixed_precision(tiny, tmp_path, kind):
    config = span_config(tmp_path, tiny("bert"), kind)
    exact, mixed = (scored(config, each).metrics["test"]["test"]["f1"] for each in (False, True))
    assert mixed == pytest.approx(exact, abs=0.05)
    assert exact > 0
