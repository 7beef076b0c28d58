import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

import cadcon_plugin
from cadcon_plugin import Batch, CadconError, Model, Template, Variant, Verbalizer
from cadcon_plugin.augmenters.attribution import mean_gradient_norms
from cadcon_plugin.training.loop import TrainingLoop
from tests.models.prompts.support import EXAMPLES, PAPER, WORDS, prompt_config, prompt_model
from tests.support import json_lines

MIXED = {"type": "openprompt", "kind": "mixed", "text": '{"soft": "It was"} {"mask"} {"soft"} {"placeholder":"text_a"}'}
SOFT = {"type": "openprompt", "kind": "soft", "text": PAPER, "num_tokens": 3, "initialize_from_vocab": False}


@pytest.mark.parametrize(
    "family", ["bert", "roberta", "distilbert", "electra", "xlm-roberta", "camembert", "modernbert", "albert"]
)
def test_logits_and_vectors_are_the_stock_ones_at_the_mask(tiny, family):
    model = prompt_model(tiny(family))
    torch.nn.init.normal_(model.network.get_output_embeddings().bias)
    tokenizer = model.encoder.tokenizer
    words = [tokenizer.encode(word, add_special_tokens=False)[0] for word in (" bad", " good")]
    tokens, output = model.encode(EXAMPLES), model(EXAMPLES)
    for row, text in enumerate(tokens):
        stock = model.network(torch.tensor([text.ids]), output_hidden_states=True)
        mask = text.ids.index(tokenizer.mask_token_id)
        torch.testing.assert_close(output.logits[row], stock.logits[0, mask, words])
        torch.testing.assert_close(output.vectors[row], stock.hidden_states[-1][0, mask])
    word_vectors = model.network.get_input_embeddings()(torch.tensor(tokens[0].ids + tokens[1].ids))
    torch.testing.assert_close(model.classify(tokens, word_vectors).logits, output.logits)


def test_a_prompt_learns_and_the_head_stays_tied(config, tiny):
    config["model"] = prompt_config(tiny("bert"))
    config["trainer"] |= {"epochs": 12, "learning_rate": 1e-2, "checkpoint_epochs": 100}
    config["validation_data_path"] = config["train_data_path"]
    run = cadcon_plugin.train(config, "run")
    assert run.metrics["validation"]["pair_accuracy"] == 1
    assert run.evaluate("test.csv")["loss"] == pytest.approx(run.metrics["test"]["test"]["loss"])
    network = run.model.unwrapped().network
    assert network.get_output_embeddings().weight is network.get_input_embeddings().weight


def weights(folder):
    return load_file(f"{folder}/model/model.safetensors") | load_file(f"{folder}/model/prompt.safetensors")


@pytest.mark.parametrize("template", [{"text": PAPER}, {"type": "openprompt", "text": PAPER}, MIXED, SOFT])
def test_a_wrapped_run_loads_without_its_source_files(cadcon_config, tiny, tmp_path, template):
    template = dict(template, file_path="template.txt")
    (tmp_path / "template.txt").write_text(template.pop("text"))
    (tmp_path / "words.txt").write_text("bad,awful\ngood")
    backbone = shutil.copytree(tiny("roberta"), tmp_path / "backbone")
    verbalizer = {"type": template.get("type", "manual"), "file_path": "words.txt", "calibration": "training_texts"}
    cadcon_config["model"]["model"] = prompt_config(str(backbone), template, verbalizer)
    cadcon_plugin.train(cadcon_config, "run", {"trainer": {"epochs": 1, "gradient_checkpointing": True}})
    shutil.rmtree(backbone)
    for name in ("template.txt", "words.txt"):
        (tmp_path / name).unlink()

    assert json_lines(tmp_path / "run/log.jsonl")[0]["triplet"] > 0
    assert {path.suffix for path in (tmp_path / "run/model").iterdir()} == {".json", ".safetensors", ".md"}
    assert (tmp_path / "run/model/prompt.safetensors").stat().st_size < 2000
    recorded = json_lines(tmp_path / "run/predictions/test.jsonl")
    predictions = cadcon_plugin.load("run").predict([row["text"] for row in recorded])
    for row, prediction in zip(recorded, predictions, strict=True):
        assert prediction.probabilities == pytest.approx(row["probabilities"], abs=1e-6)


@pytest.mark.parametrize("wrapper", ["supcon", "pair_cfr"])
def test_a_contrastive_term_alone_reaches_the_soft_tokens(tiny, wrapper):
    model = Model.from_config({"type": wrapper, "weight": 1, "model": prompt_config(tiny(), MIXED)})
    model.initialize(EXAMPLES)
    rewrites = [
        Variant("it was good", label="positive", role="negative"),
        Variant("bad", label="negative", role="negative"),
    ]
    batch = Batch.of(replace(each, variants=(rewrite,)) for each, rewrite in zip(EXAMPLES, rewrites, strict=True))
    model.loss(batch, model(batch.texts)).total.backward()
    assert model.unwrapped().template.inner.soft_embedding.weight.grad[1:].norm(dim=1).min() > 0


def test_attribution_passes_over_soft_tokens(tiny):
    model = prompt_model(tiny(), SOFT, freeze_encoder=True)
    scores, tokenizer = mean_gradient_norms(model, EXAMPLES), model.encoder.tokenizer
    assert scores[tokenizer.convert_tokens_to_ids("awful")] > scores[tokenizer.pad_token_id] == 0


def test_zero_epochs_is_the_pretrained_model(config, tiny):
    config["model"] = prompt_config(tiny())
    run = cadcon_plugin.train(config, "run", "trainer.epochs=0")
    assert run.metrics["best_epoch"] == 0
    assert run.model.predict(EXAMPLES) == prompt_model(tiny()).predict(EXAMPLES)


def test_a_frozen_backbone_trains_only_the_soft_tokens(config, tiny):
    config["model"] = prompt_config(tiny(), SOFT | {"initialize_from_vocab": True}, freeze_encoder=True)
    cadcon_plugin.train(config, "run", "trainer.epochs=1")
    before, after = load_file(f"{tiny()}/model.safetensors"), weights("run")
    assert all(torch.equal(tensor, after[name]) for name, tensor in before.items())
    moved = after["template.inner.soft_embeds"] - before["bert.embeddings.word_embeddings.weight"][:3]
    assert 0 < moved.abs().max() < 0.1
    with pytest.raises(CadconError, match="nothing to train"):
        prompt_model(tiny(), MIXED | {"text": PAPER}, freeze_encoder=True)


def test_recovery_gives_the_same_weights_and_refuses_a_changed_file(cadcon_config, tiny, tmp_path, monkeypatch):
    (tmp_path / "words.txt").write_text("bad\ngood")
    verbalizer = {"file_path": "words.txt", "calibration": "empty"}
    cadcon_config["model"]["model"] = prompt_config(tiny("roberta"), MIXED, verbalizer)
    cadcon_plugin.train(cadcon_config, "unbroken")
    train_epoch = TrainingLoop.train_epoch

    def stop_in_second_epoch(loop, epoch, *rest):
        if epoch == 2:
            raise KeyboardInterrupt
        train_epoch(loop, epoch, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingLoop, "train_epoch", stop_in_second_epoch)
        with pytest.raises(KeyboardInterrupt):
            cadcon_plugin.train(cadcon_config, "run")
    (tmp_path / "words.txt").write_text("good\nbad")
    with pytest.raises(CadconError, match="label words changed"):
        cadcon_plugin.train(cadcon_config, "run", recover=True)
    (tmp_path / "words.txt").write_text("bad\ngood")
    recovered = cadcon_plugin.train(cadcon_config, "run", recover=True)
    assert recovered.metrics["epochs"] == cadcon_plugin.load("unbroken").metrics["epochs"]
    torch.testing.assert_close(weights("run"), weights("unbroken"), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"template": '{"mask"} {"text": str(open("ran", "w"))}'}, "code is never run"),
        ({"template": PAPER}, "made for another model"),
        ({"label_words": None}, "lacks the template or the label words"),
        ({"format_version": 2}, "Upgrade"),
    ],
)
def test_an_edited_prompt_is_checked_on_load(tiny, tmp_path, change, cause):
    model = prompt_model(tiny(), MIXED)
    model.save(tmp_path)
    path = tmp_path / "prompt.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(CadconError, match=cause):
        type(model).from_config(model.to_config()).load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_backbone_with_no_mlm_head_is_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny(), tmp_path / "encoder")
    AutoModel.from_pretrained(tiny()).save_pretrained(folder)
    with pytest.raises(CadconError, match="need a backbone with a trained masked-language-model head"):
        prompt_model(str(folder))


def test_a_plugin_needs_only_to_define_read(tiny):
    class Fixed(Template):
        def read(self):
            return PAPER

    class Lexicon(Verbalizer):
        def read(self, labels):
            return WORDS

    assert prompt_model(tiny(), Fixed(), Lexicon()).predict(EXAMPLES) == prompt_model(tiny()).predict(EXAMPLES)
