import shutil
from pathlib import Path

import pytest
import torch
import transformers

import cadcon_plugin
from cadcon_plugin.encoder.pooled import pool_into_first_token
from tests.support import review_rows, write_csv
from tests.tagged import TAGS, tagged, tagged_csv

TEXTS = ["the film was good", "we found the pacing awful and left for the evening"]


def probe(tiny, folder, data, **model):
    config = {"model": {"type": "linear_probe", "backbone": tiny("bert"), **model}, "trainer": {"epochs": 0}}
    return cadcon_plugin.train(config | data, folder)


def test_a_probe_learns_tags_and_holds_out_each_answer(tiny):
    new = tagged(14, " very")
    target = write_csv("new.csv", [("text", "label"), *((a, "|".join(b) or "none") for a, b in new), ("a film", "")])
    data = {"train_data_path": tagged_csv("a.csv", tagged(84)), "dataset_reader": {"multi_label": True}}
    run = probe(tiny, "run", data | {"target_data_path": target, "validation_fraction": 0.3}, strength=30)
    for answers in (run.metrics["held_out_answers"], [each.labels for each in run.predict([a for a, _ in new])]):
        assert sum(own == gold for own, (_, gold) in zip(answers, new, strict=True)) >= 10
    piped = transformers.pipeline("text-classification", "run/model", top_k=None, device="cpu")(TEXTS[:1])[0]
    expected = run.predict(TEXTS[:1])[0].probabilities
    assert {each["label"]: each["score"] for each in piped} == pytest.approx({t: expected[t] for t in TAGS}, abs=1e-4)


def test_a_description_counts_as_a_text_of_its_label_and_target_texts_change_the_fit(tiny):
    data, odd = {"train_data_path": write_csv("a.csv", [row[:2] for row in review_rows(16)])}, "very terrible"
    runs = [probe(tiny, label, data, descriptions={label: odd}) for label in ("negative", "positive")]
    low, high = (run.predict([odd])[0].probabilities["positive"] for run in runs)
    assert high - low > 0.1
    target = {"target_data_path": write_csv("new.csv", [row[:1] for row in review_rows(40)])}
    assert probe(tiny, "alone", data).predict(TEXTS) != probe(tiny, "taught", data | target).predict(TEXTS)
    with pytest.raises(cadcon_plugin.CadconError, match='descriptions.*Did you mean "positive"'):
        probe(tiny, "misspelt", data, descriptions={"postive": odd})


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_the_added_layer_gives_the_normalised_mean_of_the_tokens(tiny, family):
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny(family)).eval()
    inputs = transformers.AutoTokenizer.from_pretrained(tiny(family))(TEXTS, padding=True, return_tensors="pt")
    mask = inputs["attention_mask"][..., None]
    mean = (network.base_model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
    pool_into_first_token(network, "mean")
    first = network.base_model(**inputs).last_hidden_state[:, 0]
    assert torch.allclose(first, torch.nn.functional.layer_norm(mean, mean.shape[1:]), atol=0.05)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_pipeline_and_an_export_answer_as_the_run_does_with_the_encoder_s_prefix(tiny, cadcon, family):
    shutil.copytree(tiny(family), "encoder")
    Path("encoder/README.md").write_text('Each input text should start with "story: ".')
    target = write_csv("new.csv", [("text", "label"), (TEXTS[0], "positive"), (TEXTS[1], "")])
    config = {"train_data_path": write_csv("a.csv", review_rows(64)), "target_data_path": target}
    config |= {"model": {"type": "linear_probe", "backbone": "encoder"}, "trainer": {"epochs": 0, "device": "cpu"}}
    run = cadcon_plugin.train(config, "run")
    assert len(run.metrics["held_out_answers"]) == 1
    expected = [each.probabilities["positive"] for each in run.predict(TEXTS)]
    pipeline = transformers.pipeline("text-classification", "run/model", top_k=None, device="cpu")
    assert pipeline.tokenizer.decode(pipeline.tokenizer("good")["input_ids"][1:]).lower().startswith("story")
    piped = [next(one["score"] for one in each if one["label"] == "positive") for each in pipeline(TEXTS, batch_size=2)]
    assert piped == pytest.approx(expected, abs=1e-4)
    assert {word["text"] for word in run.predict(TEXTS[:1], explain=True)[0].to_json()["explanation"]} <= set(
        TEXTS[0].split()
    )
    if family == "bert":
        assert cadcon("export", "run", "--output", "small").status == 0
        exported = [each.probabilities["positive"] for each in cadcon_plugin.Run("small").predict(TEXTS)]
        assert exported == pytest.approx(expected, abs=1e-4)


def test_what_cannot_learn_from_target_texts_or_be_pooled_says_so(config, tiny):
    with pytest.raises(cadcon_plugin.CadconError, match="has no use for target_data_path"):
        cadcon_plugin.train(config | {"target_data_path": config["train_data_path"]}, "run")
    with pytest.raises(cadcon_plugin.CadconError, match="needs a BERT or a RoBERTa"):
        cadcon_plugin.train(config | {"model": {"type": "linear_probe", "backbone": tiny("distilbert")}}, "run")
