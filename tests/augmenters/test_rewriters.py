import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

import cadcon_plugin
from cadcon_plugin.augmenters.base import Augmenter, FitContext
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Variant
from cadcon_plugin.encoder.retrieval import embed
from cadcon_plugin.training.experiment import Experiment
from tests.support import review_rows, write_csv

EXAMPLES = [Example(text, id=text, label=label) for text, label, _ in review_rows(6)[1:]]
NAMES = {"negative": "negative", "positive": "positive"}


def variants(config, examples=EXAMPLES):
    made = Augmentation([Augmenter.from_config(config)], examples, FitContext(labels=list(NAMES)), 1).for_epoch(1)
    return [[(each.text, each.label, each.role) for each in example.variants] for example in made]


def test_one_config_goes_from_a_plain_csv_to_a_cadcon_model(cadcon_config, server):
    write_csv(cadcon_config["train_data_path"], [row[:2] for row in review_rows(32)])
    llm = server.llm | {"base_url": server.url.replace("//", "//me:SECRET@")}
    cadcon_config["augmenters"].insert(0, {"type": "counterfactual", "llm": llm, "task": "sentiment analysis"})
    server.script = ["I cannot help with that."]
    first = cadcon_plugin.train(cadcon_config, "first")
    assert first.metrics["trained_on"]["counterfactuals"] == 31
    report = json.loads(Path("first/augmenters.json").read_text())[0]
    assert [(each["id"], each["reason"]) for each in report["rejections"]] == [("1", "refusal")]
    assert not any(b"SECRET" in file.read_bytes() for file in Path("first").rglob("*.*"))
    cadcon_plugin.train(cadcon_config, "second", {"seed": 2, "trainer": {"epochs": 0}})
    assert len(server.seen) == 32

    checks = Checks(flip_classifier="first")
    rewrites = [Variant(example.text + " .", label="positive") for example in EXAMPLES]
    expected = [None if each.label == "positive" else "wrong_label" for each in first.predict(r.text for r in rewrites)]
    assert checks.faults([(Example("x"), rewrite) for rewrite in rewrites], checks.judge(NAMES)) == expected


def test_only_the_chosen_labels_are_rewritten(server):
    made = variants({"type": "counterfactual", "llm": server.llm, "labels": ["Positive"]}, EXAMPLES[:2])
    assert made == [[], [("the film was bad", "negative", "negative")]]


def test_auggpt_keeps_the_label_and_asks_nothing_about_an_empty_text(server):
    server.respond = lambda prompt: 'Rephrased: "a fine film"'
    made = variants({"type": "auggpt", "llm": server.llm}, [Example("", label="negative"), EXAMPLES[1]])
    assert made == [[], [("a fine film", "positive", "extra")]]
    assert server.prompts == ["Please rephrase the following sentence.\n\nthe film was good"]


def test_core_hints_with_new_content_words_of_the_nearest_text_of_the_target_label(server, tiny):
    rows = [["the film was good and the music", "negative"], ["a terrible script", "negative"], ["fun", "positive"]]
    config = {"type": "core", "llm": server.llm, "encoder": tiny("bert"), "neighbours": 1, "labels": ["positive"]}
    config |= {"corpus": write_csv("corpus.csv", [["text", "label"], *rows]), "instruction": 1}
    assert variants(config, EXAMPLES[:2]) == [[], [("the film was bad", "negative", "negative")]]
    variants(config | {"corpus": None, "instruction": "Use {hints}."}, EXAMPLES[:2])
    assert server.prompts == [
        "Please make it a negative sentence. Use some of these words if they fit: music.\n\nthe film was good",
        "Use awful.\n\nthe film was good",
    ]
    write_csv("corpus.csv", [["text", "label"], rows[2]])
    with pytest.raises(CadconError, match="no text with the label negative"):
        variants(config)


def test_embeddings_are_the_stock_models_mean(tiny):
    texts = ["the film was good", "bad"]
    network, tokenizer = AutoModel.from_pretrained(tiny("bert")), AutoTokenizer.from_pretrained(tiny("bert"))
    for text, vector in embed(texts, tiny("bert"), "cpu").items():
        mean = network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        torch.testing.assert_close(vector, mean / mean.norm())


def stock_classifier(backbone, labels):
    torch.manual_seed(0)
    options = {"id2label": dict(enumerate(labels)), "initializer_range": 1.0}
    network = AutoModelForSequenceClassification.from_pretrained(backbone, **options)
    network.save_pretrained("judge")
    AutoTokenizer.from_pretrained(backbone).save_pretrained("judge")
    return pipeline("text-classification", "judge", device="cpu", top_k=None)


def test_a_stock_classifier_judges_as_its_pipeline_does_and_is_checked_before_any_request(tiny, server):
    stock = stock_classifier(tiny("bert"), ["POSITIVE", "NEGATIVE"])
    expected = [scores[0]["label"].lower() for scores in stock([example.text for example in EXAMPLES])]
    assert Checks(flip_classifier="judge").judge(NAMES).labels_of(EXAMPLES) == expected
    with pytest.raises(CadconError, match="none is entailment"):
        variants({"type": "counterfactual", "llm": server.llm, "checks": {"flip_nli": "judge"}})
    with pytest.raises(CadconError, match="and not spam"):
        Checks(flip_classifier="judge").judge(NAMES | {"spam": "spam"})
    assert not server.seen


def test_an_nli_model_rejects_rewrites_that_entail_another_label(tiny, server):
    stock = stock_classifier(tiny("bert"), ["contradiction", "neutral", "entailment"])

    def entailment(text, label):
        scores = stock({"text": text, "text_pair": f"it was {label}"})
        return next(each["score"] for each in scores if each["label"] == "entailment")

    rows = review_rows(48)[1::3]
    flipped = [max(NAMES, key=lambda name: entailment(text, name)) != label for _, label, text in rows]
    checks = {"flip_nli": "judge", "flip_hypothesis": "it was {label}"}
    examples = [Example(text, label=label) for text, label, _ in rows]
    made = variants({"type": "counterfactual", "llm": server.llm, "checks": checks}, examples)
    assert list(map(bool, made)) == flipped
    assert set(flipped) == {True, False}


def test_the_shipped_config_uses_a_local_model(monkeypatch):
    monkeypatch.delenv("CADCON_LLM", raising=False)
    rewriter = Experiment.load("llm/local").augmenters[0]
    assert rewriter.llm.destination() == "HuggingFaceTB/SmolLM2-360M-Instruct, on this machine"
