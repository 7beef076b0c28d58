import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoTokenizer

from cadcon_plugin import CadconError
from cadcon_plugin.encoder.retrieval import SentenceEncoder
from cadcon_plugin.encoder.sentence_settings import sentence_settings
from cadcon_plugin.storage.files import write_json

TEXT = "the film was good"


@pytest.fixture
def model(tiny):
    def write(pooling, prompts=None, more=()):
        folder = Path(shutil.copytree(tiny("bert"), "model"))
        kinds = {"": "Transformer", "pool": "Pooling"} | {kind: kind for kind in more}
        modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in kinds.items()]
        write_json(folder / "modules.json", modules)
        write_json(folder / "pool/config.json", pooling)
        if prompts:
            write_json(folder / "config_sentence_transformers.json", prompts)
        return "model"

    return write


def states(folder, text=TEXT):
    inputs = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    return AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0].detach()


def assert_embeds(folder, expected):
    vector = SentenceEncoder(folder, "cpu").embed([TEXT, "bad"])[TEXT]
    torch.testing.assert_close(vector, expected / expected.norm(), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda each: each[0]),
        ({"pooling_mode_max_tokens": True}, lambda each: each.max(0).values),
        ({"pooling_mode": "lasttoken"}, lambda each: each[-1]),
        ({"pooling_mode": "weightedmean"}, lambda each: sum(n * row for n, row in enumerate(each, 1))),
    ],
)
def test_a_model_is_pooled_as_its_files_say(model, pooling, pool):
    assert_embeds(model(pooling), pool(states("model")))


def test_a_model_with_no_such_files_gets_the_mean(tiny):
    encoder = SentenceEncoder(tiny("bert"), "cpu")
    assert (encoder.pooling, encoder.prefix) == ("mean", "")
    assert_embeds(tiny("bert"), states(tiny("bert")).mean(0))


@pytest.mark.parametrize(("include", "skipped"), [(True, 0), (False, 3)])
def test_the_default_prompt_goes_first(model, include, skipped):
    model(
        {"pooling_mode": "mean", "include_prompt": include}, {"prompts": {"x": "story: "}, "default_prompt_name": "x"}
    )
    assert_embeds("model", states("model", f"story: {TEXT}")[skipped:].mean(0))


@pytest.mark.parametrize(
    ("prompts", "card", "prefix"),
    [
        ({"query": "query: ", "passage": "passage: "}, "", "query: "),
        ({"query": "Search for: ", "document": ""}, "", ""),
        ({"query": "q: ", "document": "d: ", "Classification": "c: "}, "", "c: "),
        ({}, '# Each input text should start with "query: " or "passage: ".', "query: "),
        ({}, 'Unlike others, it needs no "query: " prefix.', ""),
    ],
)
def test_the_prefix_where_none_is_the_default(model, prompts, card, prefix):
    model({"pooling_mode": "mean"}, {"prompts": prompts})
    Path("model/README.md").write_text(card)
    assert sentence_settings("model").prefix == prefix


def test_a_dense_layer_is_applied_or_the_model_is_refused(model):
    model({"pooling_mode": "cls"}, more=["Dense", "Normalize"])
    with pytest.raises(CadconError, match="has a Dense module that cadcon cannot run"):
        SentenceEncoder("model", "cpu")
    write_json(Path("model/Dense/config.json"), {"activation_function": "torch.nn.modules.activation.Tanh"})
    save_file({"linear.weight": torch.eye(3, 32), "linear.bias": torch.ones(3)}, "model/Dense/model.safetensors")
    assert_embeds("model", (states("model")[0, :3] + 1).tanh())
