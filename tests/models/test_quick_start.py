import json
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

import cadcon_plugin
from cadcon_plugin import Example
from cadcon_plugin.models.quick_start import open_quickly
from tests.trained import trained_run

TEXTS = [
    Example("the film was good, #awful [SEP] <s>"),
    Example("an awful story with a great cast " * 9),
    Example("bad", text_pair="we found it good"),
]


def opened(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(sys.modules, "transformers")
        return open_quickly(path, cadcon_plugin.Run(path).config["model"], "cpu")


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "camembert", "deberta-v2"])
def test_the_answers_are_those_of_the_full_model(config, tiny, family):
    rules = {"backbone": tiny(family), "positive_label": "positive", "threshold": "tuned", "clean": ["hashtags"]}
    model = {"type": "supcon", "model": config["model"] | rules}
    run = cadcon_plugin.train(config | {"model": model}, "run", {"trainer.epochs": 1})
    quick = opened(run.path)
    assert quick.predict(TEXTS) == run.model.predict(TEXTS)
    assert (quick.predict_with_vectors(TEXTS)[1] == run.model.unwrapped().predict_with_vectors(TEXTS)[1]).all()


def test_a_tokenizer_of_no_family_starts_quickly_and_gives_no_type_ids(config):
    run = cadcon_plugin.train(config, "run", {"trainer.epochs": 0})
    path = run.path / "model" / "tokenizer_config.json"
    settings = json.loads(path.read_text()) | {"tokenizer_class": "PreTrainedTokenizerFast"}
    path.write_text(json.dumps({key: value for key, value in settings.items() if key != "model_input_names"}))
    assert opened(run.path).predict(TEXTS) == cadcon_plugin.Run(run.path).model.predict(TEXTS)


def test_a_probe_starts_quickly_too(config):
    model = {"type": "linear_probe", "backbone": config["model"]["backbone"]}
    run = cadcon_plugin.train(config | {"model": model}, "run", {"trainer.epochs": 0})
    assert opened(run.path).predict(TEXTS) == run.model.predict(TEXTS)


@pytest.mark.parametrize(
    "change",
    [
        {"hidden_act": "relu"},
        {"is_decoder": True},
        {"model_type": "electra"},
        {"problem_type": "multi_label_classification"},
        {},
    ],
)
def test_another_network_or_a_missing_weight_is_left_to_transformers(tiny, change):
    folder = trained_run(tiny).path / "model"
    assert opened(folder.parent) is not None
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    if not change:
        weights = load_file(folder / "model.safetensors")
        save_file({name: each.clone() for name, each in weights.items() if ".1.output" not in name}, "less")
        Path("less").replace(folder / "model.safetensors")
    assert opened(folder.parent) is None


def test_predict_imports_neither_transformers_nor_scipy(tiny):
    run = trained_run(tiny)
    code = (
        "import sys; from cadcon_plugin import cli; "
        "sys.exit(cli.run(cli.cadcon) or any(name in sys.modules for name in ('transformers', 'scipy')))"
    )
    command = [sys.executable, "-c", code, "predict", run.path, "-", "--device", "cpu"]
    done = subprocess.run(command, input="a good film\n", capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["probabilities"] == pytest.approx(run.predict(["a good film"])[0].probabilities)
