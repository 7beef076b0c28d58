import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from huggingface_hub import metadata_load
from safetensors.torch import load_file, save_file
from scipy.special import softmax
from transformers import AutoTokenizer, pipeline

import cadcon_plugin
from cadcon_plugin import CadconError, Example, Model
from cadcon_plugin.encoder.forward import padded_inputs
from cadcon_plugin.training import export_check
from cadcon_plugin.training.onnx_writing import _Logits
from cadcon_plugin.training.quantizing import relative_error
from tests.support import json_lines
from tests.trained import trained_run


def private_parts(export, *more):
    marks = [str(Path.cwd().parent), sys.prefix, str(Path(cadcon_plugin.__file__).parent), '.py"', ".csv", *more]
    files = (path for path in Path(export).rglob("*") if path.is_file())
    return [(path.name, mark) for path in files for mark in marks if mark.encode() in path.read_bytes()]


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "electra", "modernbert", "mpnet"])
def test_the_exported_function_is_the_classifier_on_a_padded_batch(tiny, family):
    model = Model.from_config({"type": "classifier", "backbone": tiny(family)})
    examples = [Example("the film was good", text_pair="a story", label="a"), Example("bad", label="b")]
    model.initialize(examples)
    tokens = model.eval().encode(examples)
    inputs = padded_inputs(model.network, tokens)
    function = _Logits(model)
    assert function.input_names == ["input_ids", "attention_mask"]
    logits = function(inputs["input_ids"], inputs["attention_mask"])
    torch.testing.assert_close(logits, model.classify(tokens).logits, atol=1e-5, rtol=1e-4)


def test_plain_onnxruntime_gives_the_calibrated_probabilities_for_any_batch(cadcon, tiny):
    run = trained_run(tiny)
    run.calibrate()
    threshold = run.choose_threshold(recall=0.9, label="positive")["threshold"]
    result = cadcon("export", "run", "--output", "full")
    assert f'answer "positive" when its share of the softmax is at least {threshold}' in result.err

    session = onnxruntime.InferenceSession("full/model/model.onnx")
    tokenizer = AutoTokenizer.from_pretrained("full/model")
    for texts in (
        ["good"],
        ["the film was awful " * 20, "a [SEP] story"],
        [("the cast", "was good"), ("a", "b c d")] * 3,
    ):
        [logits] = session.run(["logits"], dict(tokenizer(texts, padding=True, truncation=True, return_tensors="np")))
        expected = [[*each.probabilities.values()] for each in run.predict(texts)]
        np.testing.assert_allclose(softmax(logits, 1), expected, atol=1e-5)
        exported = cadcon_plugin.load("full").predict(texts)
        np.testing.assert_allclose([[*each.probabilities.values()] for each in exported], expected, atol=1e-5)
    [explained] = cadcon_plugin.load("full").predict("the film was awful", explain=True)
    assert explained.explanation[0].text == "awful"
    assert cadcon_plugin.load("full").model.adjustment.threshold == threshold

    texts = ["good", ("the cast", "was awful"), "an awful \N{SNOWMAN} " * 60]
    light, whole = cadcon_plugin.Run("full"), cadcon_plugin.load("full")
    whole.calibrate(run.config["validation_data_path"])
    for given in (None, 0, 1):
        assert light.predict(texts, threshold=given) == whole.predict(texts, threshold=given)
    assert "model" not in vars(light)


@pytest.mark.parametrize("clean", [[], ["hashtags"]])
def test_a_tokenizers_own_settings_give_one_answer_and_a_stranger_gets_no_more(cadcon, config, tiny, clean):
    backbone = Path(shutil.copytree(tiny("bert"), "own")).absolute()
    settings = json.loads((backbone / "tokenizer_config.json").read_text())
    sides = {"padding_side": "left", "truncation_side": "left"}
    (backbone / "tokenizer_config.json").write_text(json.dumps(settings | sides))
    (backbone / "README.md").write_text("---\nbase_model: some/base\nlicense: mit\n---\n")
    config["model"] |= {"backbone": str(backbone), "max_length": 12, "clean": clean}
    config["dataset_reader"] = {"where": {"label": ["positive", "negative", "acme"]}}
    run = cadcon_plugin.train(config, "run", "trainer.epochs=1")
    Path("run/model/notes.txt").write_text("acme")
    texts = ["#good film", "an awful story , " * 9 + "and a good cast", "the film was awful and long"]
    expected = [[*each.probabilities.values()] for each in run.predict(texts)]

    assert cadcon("export", "run", "--output", "out").status == 0

    inputs = AutoTokenizer.from_pretrained("out/model")(texts, padding=True, truncation=True, return_tensors="np")
    [logits] = onnxruntime.InferenceSession("out/model/model.onnx").run(None, dict(inputs))
    np.testing.assert_allclose(softmax(logits, 1), expected, atol=1e-5)
    for opened in (cadcon_plugin.Run("out"), cadcon_plugin.load("out")):
        np.testing.assert_allclose(
            [[*each.probabilities.values()] for each in opened.predict(texts)], expected, atol=1e-5
        )
    if not clean:
        answers = pipeline("text-classification", "run/model", device="cpu", top_k=None)(
            texts, truncation=True, batch_size=3
        )
        theirs = [[each["score"] for each in sorted(own, key=lambda each: each["label"])] for own in answers]
        np.testing.assert_allclose(theirs, expected, atol=1e-5)
    for opened in (run, cadcon_plugin.load("out")):
        [explained] = opened.predict(texts[1], explain=True)
        assert min(word.start for word in explained.explanation) > len(texts[1]) / 2
    assert private_parts("out", "acme") == []
    card = metadata_load("out/model/README.md")
    assert [card[key] for key in ("base_model", "license", "pipeline_tag")] == [
        "some/base",
        "mit",
        "text-classification",
    ]
    assert str(backbone) not in Path("run/model/README.md").read_text()
    assert "--validation" in cadcon("calibrate", "out").err
    assert cadcon("report", "out").status == 0


def test_an_export_with_the_earlier_single_input_still_loads(tiny):
    run = trained_run(tiny)
    Path("run/config.json").write_text(
        json.dumps(run.config | {"model": run.config["model"] | {"type": "onnx_classifier"}})
    )
    # The logits are the sums of the token ids and of the type ids.
    graph = """<ir_version: 9, opset_import: ["": 20]> g (int64[2, 1, length] ids_and_type_ids) => (float[1, 2] logits)
    <int64[1] last = {2}> {
    s = ReduceSum<keepdims=0>(ids_and_type_ids, last) t = Transpose(s) logits = Cast<to=1>(t) }"""
    onnx.save(onnx.parser.parse_model(graph), "run/model/model.onnx")
    assert cadcon_plugin.load("run").predict(["good"])[0].probabilities["negative"] == pytest.approx(1)


def test_training_goes_on_from_a_runs_model(tiny):
    run = trained_run(tiny)
    further = cadcon_plugin.train(run.config, "further", ["model.backbone=run/model", "trainer.epochs=0"])
    assert further.predict(["the film was good"]) == run.predict(["the film was good"])


def test_an_exported_run_predicts_nearly_alike_with_its_threshold(cadcon, cadcon_config, tiny):
    cadcon_config["model"]["model"] |= {"backbone": tiny("roberta"), "positive_label": "positive", "threshold": 0.0}
    cadcon_config["model"]["model"]["clean"] = ["hashtags"]
    run = cadcon_plugin.train(cadcon_config, "run", "trainer.epochs=6")
    texts = ["bad", "the film was #very good", "an awful story " * 30]
    Path("texts.txt").write_text("\n".join(texts))

    assert cadcon("export", "run", "--output", "small", "--precision", "int8").status == 0

    assert not list(Path("small").rglob("*.safetensors"))
    assert private_parts("small", tiny("roberta")) == []
    command = [sys.executable, "-X", "importtime", "-m", "cadcon_plugin", "predict", "small", "texts.txt"]
    cold = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in cold.stderr.splitlines()}
    assert imported & {"onnxruntime", "torch", "transformers", "sklearn", "scipy"} == {"onnxruntime"}
    assert "1 of 3 texts are cut to max_length, 32" in cold.stderr
    exported = json_lines(cold.stdout)
    for line, expected in zip(exported, run.predict(texts), strict=True):
        assert line["label"] == "positive"
        assert line["probabilities"] == pytest.approx(expected.probabilities, abs=0.03)
    assert cadcon_plugin.load("small").predict(texts[1:2])[0].probabilities == exported[1]["probabilities"]
    assert cadcon("evaluate", "small", "test.csv").json["n"] == 8
    assert "already exists" in cadcon("export", "run", "--output", "small").err
    assert 'Only a "classifier"' in cadcon("export", "small", "--output", "again").err
    Path("small/model/tokenizer.json").write_text("{}")
    assert "The tokenizer in small/model is damaged" in cadcon("predict", "small", "texts.txt").err
    Path("small/model/model.onnx").unlink()
    assert "model.onnx is missing. Restore it, or export" in cadcon("predict", "small", "texts.txt").err


def test_int8_keeps_a_layer_with_huge_inputs_in_fp32(tiny, cadcon):
    run = trained_run(tiny)
    # The same function, but one unit's activation leaves int8 no precision for the others, as in DeBERTa.
    weights = {name: each.clone() for name, each in load_file("run/model/model.safetensors").items()}
    for layer in ("bert.encoder.layer.0", "bert.encoder.layer.1"):
        weights[f"{layer}.attention.self.value.weight"][0] *= 1e4
        weights[f"{layer}.attention.self.value.bias"][0] *= 1e4
        weights[f"{layer}.attention.output.dense.weight"][:, 0] /= 1e4
    save_file(weights, "run/model/model.safetensors", {"format": "pt"})

    result = cadcon("export", "run", "--output", "small", "--precision", "int8")

    assert "except 2 of its 12 linear layers" in result.err
    assert "except 2 of its 12 linear layers" in Path("small/model/README.md").read_text()
    texts = [example.text for example in run.read(run.config["test_sets"]["test"]["path"])]
    for given, expected in zip(cadcon_plugin.Run("small").predict(texts), run.predict(texts), strict=True):
        assert given.probabilities == pytest.approx(expected.probabilities, abs=0.05)
    assert cadcon_plugin.drift("small", texts)["words"] == cadcon_plugin.drift(run, texts)["words"]
    assert private_parts("small", "pacing was") == []


def test_an_export_that_differs_or_cannot_be_checked_is_not_written(config, monkeypatch):
    cadcon_plugin.train(config, "run", "trainer.epochs=0")
    Path("train.csv").unlink()
    with pytest.raises(CadconError, match="int8 must be checked on texts like yours"):
        cadcon_plugin.export("run", "out/small", "int8")
    monkeypatch.setitem(export_check.TOLERANCES, "int8", 1e-9)
    with pytest.raises(CadconError, match="even with most layers left in fp32"):
        cadcon_plugin.export("run", "out/small", "int8", texts=Path("test.csv"))
    assert list(Path("out").iterdir()) == []


def test_the_error_of_a_layer_is_that_of_rounding():
    # The inputs' step is 1, so 0.4 is lost and the outputs 255.4 and 100 become 255 and 100.
    inputs = np.array([[255.0, 0.4], [0.0, 100.0]])
    assert relative_error(inputs, np.ones((2, 1))) == pytest.approx(0.4 / 255.4 / 2)


def test_a_tokenizer_of_our_own_is_saved_under_a_class_that_transformers_4_has(config):
    cadcon_plugin.train(config, "run", ["model.hypothesis=good", "trainer.epochs=0"])
    assert (
        json.loads(Path("run/model/tokenizer_config.json").read_text())["tokenizer_class"] == "PreTrainedTokenizerFast"
    )
