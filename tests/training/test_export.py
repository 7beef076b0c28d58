from pathlib import Path

import pytest
import torch

import cadcon_plugin
from cadcon_plugin import Example, Model
from cadcon_plugin.training.export import _OneText
from tests.support import json_lines


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "electra", "modernbert"])
def test_the_exported_function_is_the_classifier(tiny, family):
    model = Model.from_config({"type": "classifier", "backbone": tiny(family)})
    examples = [Example("the film was good", text_pair="a story", label="a"), Example("bad", label="b")]
    model.initialize(examples)
    [tokens, _] = model.eval().encode(examples)
    logits = _OneText(model)(torch.tensor([[tokens.ids], [tokens.type_ids]]))
    torch.testing.assert_close(logits, model.classify([tokens]).logits, atol=1e-5, rtol=1e-4)


def test_an_exported_run_predicts_nearly_alike_with_its_threshold(cadcon, cadcon_config, tiny):
    cadcon_config["model"]["model"] |= {"backbone": tiny("roberta"), "positive_label": "positive", "threshold": 0.0}
    run = cadcon_plugin.train(cadcon_config, "run", "trainer.epochs=6")
    texts = ["bad", "the film was good", "an awful story " * 30]
    Path("texts.txt").write_text("\n".join(texts))

    assert cadcon("export", "run", "--output", "small").status == 0

    assert not list(Path("small").rglob("*.safetensors"))
    exported = json_lines(cadcon("predict", "small", "texts.txt").out)
    for line, expected in zip(exported, run.predict(texts), strict=True):
        assert line["label"] == "positive"
        assert line["probabilities"] == pytest.approx(expected.probabilities, abs=0.03)
    assert cadcon_plugin.load("small").predict(texts[1:2])[0].probabilities == exported[1]["probabilities"]
    assert cadcon("evaluate", "small", "test.csv").json["n"] == 8
    assert "already exists" in cadcon("export", "run", "--output", "small").err
    assert 'Only a "classifier"' in cadcon("export", "small", "--output", "again").err
