"""Families other than the packed encoders, against their own forward on one text at a time."""

import os
from functools import cache

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, GPT2Tokenizer, pipeline

import cadcon_plugin
from cadcon_plugin import CadconError, Example, Model, Span
from cadcon_plugin.encoder.forward import padded_inputs
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.loading import load_classifier
from tests.support import json_lines, tiny_tokenizer

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
BART = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
ENDS = {"bos_token_id": 0, "eos_token_id": 2}
FAMILIES = {
    "qwen3": SIZES | {"num_key_value_heads": 2, "head_dim": 8},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4},
    "bart": BART,
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 4, "decoder_start_token_id": 1},
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 4, "d_inner": 64},
    "modernbert": SIZES | {"classifier_pooling": "mean", "cls_token_id": 0, "sep_token_id": 2},
    "convbert": SIZES | {"embedding_size": 32, "initializer_range": 0.2},
    "mpnet": SIZES,
    "albert": SIZES,
    "ctrl": {"n_embd": 32, "n_layer": 1, "n_head": 4, "dff": 32},
}
HEADS = {"bart": "classification_head", "t5": "classification_head", "modernbert": "head"}
TEXTS = [
    Example("good", label="a"),
    Example("it was a long and awful film </s>", label="b"),
    Example("the cast", label="a", text_pair="was great"),
    Example("", label="b"),
]


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    @cache
    def save(family, labels=()):
        folder, tokenizer = tmp_path_factory.mktemp(family), tiny_tokenizer(byte_level=True)
        if family in ("qwen3", "gpt2", "ctrl"):
            tokenizer = GPT2Tokenizer(vocab=tokenizer.get_vocab(), merges=[], eos_token="</s>", unk_token="</s>")
        settings = FAMILIES.get(family, SIZES) | ENDS | {"pad_token_id": tokenizer.pad_token_id}
        settings |= {"id2label": dict(enumerate(labels))} if labels else {}
        config = AutoConfig.for_model(family, vocab_size=len(tokenizer), **settings)
        torch.manual_seed(0)
        (AutoModelForSequenceClassification if labels else AutoModel).from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return save


def started(folder, labels=("a", "b"), **settings):
    model = Classifier(folder, 64, **settings)
    model.initialize([Example("good", label=label) for label in labels])
    return model.eval()


def own_logits_and_vector(network, tokens):
    family, seen = network.config.model_type, []
    name = HEADS.get(family) or {"xlnet": "sequence_summary", "convbert": "classifier"}.get(family, "score")
    with getattr(network, name).register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0])):
        logits = network(**padded_inputs(network, [tokens])).logits[0]
    return logits, seen[0] if family in HEADS else seen[0][0 if family == "convbert" else -1]


@pytest.mark.parametrize("family", ["qwen3", "gpt2", "bart", "t5", "xlnet", "modernbert", "convbert"])
def test_the_vector_is_the_one_that_the_head_reads_whatever_the_batch(backbone, family):
    model = started(backbone(family))
    output = model(TEXTS)
    for tokens, logits, vector in zip(model.encode(TEXTS), output.logits, output.vectors, strict=True):
        torch.testing.assert_close((logits, vector), own_logits_and_vector(model.network, tokens), atol=1e-4, rtol=0)
    assert model._padding_matters == (family == "convbert")


@pytest.mark.parametrize("family", ["qwen3", "gpt2", "bart", "xlnet"])
def test_the_triplet_term_moves_and_the_saved_model_answers_as_transformers_does(cadcon_config, backbone, family):
    run = cadcon_plugin.train(cadcon_config, "run", {"model.model.backbone": backbone(family), "trainer.epochs": 1})
    terms = [line["triplet"] for line in json_lines(run.path / "log.jsonl")]
    assert json_lines(run.path / "log.jsonl")[0]["triplet_weight"] > 0
    assert max(abs(term - 1) for term in terms) > 0.05
    texts = ["good", "the film was bad"]
    theirs = pipeline("text-classification", "run/model", device="cpu", top_k=None)
    for ours, scores in zip(run.predict(texts), theirs(texts, batch_size=1 if family == "xlnet" else 2), strict=True):
        assert ours.probabilities == pytest.approx({each["label"]: each["score"] for each in scores}, abs=1e-5)


def test_a_tuned_bart_can_judge(backbone):
    model = load_classifier(backbone("bart", ("contradiction", "neutral", "entailment")), "cpu")
    for tokens, prediction in zip(model.encode(TEXTS), model.predict(TEXTS), strict=True):
        expected = own_logits_and_vector(model.network, tokens)[0].softmax(0).tolist()
        assert list(prediction.probabilities.values()) == pytest.approx(expected, abs=1e-5)


def test_a_family_whose_head_is_unknown_is_refused_by_name(backbone):
    with pytest.raises(CadconError, match="a ctrl model, reads a text in a way"):
        started(backbone("ctrl"))


@pytest.mark.parametrize(("family", "words"), [("bart", "is a bart model"), ("gpt2", "GPT2Config")])
def test_prompts_refuse_decoders_by_name(config, backbone, family, words):
    prompt = {"template": {"type": "manual", "text": '{"placeholder":"text_a"} {"mask"}'}}
    prompt["verbalizer"] = {"type": "manual", "label_words": {"negative": ["bad"], "positive": ["good"]}}
    with pytest.raises(CadconError, match=words):
        cadcon_plugin.train(config | {"model": {"type": "prompt_classifier", "backbone": backbone(family)} | prompt})


@pytest.mark.parametrize("family", ["gpt2", "qwen3", "bart", "mpnet"])
def test_only_models_that_look_both_ways_mark_spans(backbone, family):
    model = Model.from_config({"type": "span_tagger", "backbone": backbone(family)})
    examples = [Example("if only it was", spans={"antecedent": Span(0, 7)})]
    if family == "mpnet":
        model.initialize(examples)
        assert model.names == ["antecedent"]
    else:
        with pytest.raises(CadconError, match=f"a {family} model, reads from left to right"):
            model.initialize(examples)


@pytest.mark.parametrize(
    ("labels", "rows", "said"),
    [
        (["hate", "not-hate"], {"not-hate": 0, "hate": 1}, ""),
        (["Hate", "NOT_HATE"], {"NOT_HATE": 0, "Hate": 1}, ""),
        (["1", "0"], {"0": 0, "1": 1}, "0 for not-hate, 1 for hate"),
        (["abuse", "hate", "not-hate"], {"abuse": None, "hate": 1, "not-hate": 0}, "starts afresh for abuse."),
        (["bad", "good"], {"bad": None, "good": None}, "starts afresh for bad, good."),
    ],
)
@pytest.mark.parametrize("family", ["roberta", "bert", "gpt2"])
def test_a_tuned_head_keeps_the_meaning_of_its_labels(backbone, capsys, family, labels, rows, said):
    folder = backbone(family, ("not-hate", "hate"))
    before = load_classifier(folder, "cpu")(TEXTS).logits
    capsys.readouterr()

    model = started(folder, labels, class_weights={labels[0]: 5})

    assert model.labels == list(rows)
    assert model.label_weights == [5 if label == labels[0] else 1 for label in rows]
    for logits, row in zip(model(TEXTS).logits.T, rows.values(), strict=True):
        assert [old for old in (0, 1) if torch.allclose(logits, before[:, old], atol=1e-6)] == [row] * (row is not None)
    shown = capsys.readouterr().err
    assert said in shown
    assert bool(said) == bool(shown)


def test_a_runs_model_is_a_backbone_that_starts_where_the_run_ended(config, backbone):
    first = cadcon_plugin.train(config, "first", {"model.backbone": backbone("bert", ("POSITIVE", "NEGATIVE", "x"))})
    second = cadcon_plugin.train(config, "second", {"model.backbone": "first/model", "trainer.epochs": 0})
    assert second.model.labels == ["positive", "negative"]
    assert second.predict(["good", "bad"]) == first.predict(["good", "bad"])

    os.truncate("first/model/tokenizer.json", 300)
    with pytest.raises(CadconError, match="first/model/tokenizer.json is damaged"):
        started("first/model")


@pytest.mark.parametrize("family", ["mpnet", "albert", "gpt2", "bart"])
def test_gradient_checkpointing_works_or_says_that_it_cannot(config, backbone, capsys, monkeypatch, family):
    from torch.utils import checkpoint

    recomputed, real = [], checkpoint._recomputation_hook
    monkeypatch.setattr(checkpoint, "_recomputation_hook", lambda *given: recomputed.append(1) or real(*given))
    config["trainer"] |= {"gradient_checkpointing": True, "epochs": 1, "batch_size": 32}
    cadcon_plugin.train(config, "run", {"model.backbone": backbone(family)})
    assert bool(recomputed) != (f"{family} architecture cannot use gradient_checkpointing" in capsys.readouterr().err)
