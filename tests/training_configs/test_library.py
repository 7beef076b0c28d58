"""Every method of the config library trains, saves, loads and predicts, under both kinds of fine-tuning."""

import json
import math
from functools import cache

import pytest

import cadcon_plugin
from cadcon_plugin import CadconError
from cadcon_plugin.config.loading import evaluate_jsonnet
from tests.llm.server import flip, serving, text_of
from tests.support import json_lines

# The parts, the term that they add to the loss, and the counterfactuals and other variants of each original.
METHODS = {
    "plain": ("methods.plain()", None, 0, 0),
    "supcon": ("methods.supcon()", "supcon", 0, 0),
    "c2l": ("methods.c2l(settings={masked_lm: tiny.name, substitutes: 12})", "triplet", 0, None),
    "eda": ("methods.eda()", None, 0, None),
    "ssmba": ("methods.ssmba({masked_lm: tiny.name})", None, 0, 1),
    "auggpt": ("methods.auggpt(llm)", None, 0, 1),
    "human_cad": ("methods.cad()", None, 1, 0),
    "gpt_cad": ("rewrites.llm(llm) + methods.cad()", None, 1, 0),
    "core_cad": ("rewrites.core(llm, {encoder: tiny.name}) + methods.cad()", None, 1, 0),
    "pair_cfr": ("methods.pair_cfr()", "pair_cfr", 1, 0),
    "recommended": ("rewrites.llm(llm) + methods.recommended()", "pair_cfr", 1, 0),
    "human_cadcon": ("methods.cadcon()", "triplet", 1, 1),
    "core_cadcon": ("rewrites.core(llm, {encoder: tiny.name}) + methods.cadcon(settings=tags)", "triplet", 1, 1),
    "cadcon": ("rewrites.llm(llm) + methods.cadcon(settings=tags)", "triplet", 1, 1),
    "cadcon_chat": ("rewrites.llm(llm) + methods.cadcon_chat(llm)", "triplet", 1, 1),
    "cadcon_eda": ("rewrites.llm(llm) + methods.cadcon_eda()", "triplet", 1, 1),
    "cadcon_variant": ("rewrites.llm(llm) + methods.cadcon_variant(settings=tags)", "triplet", 1, 2),
}
TUNINGS = {"standard": "standard(tiny)", "prompt": "prompt(tiny, label_words={negative: ['bad'], positive: ['good']})"}


def compose(code, backbone="a-model"):
    names = "".join(f"local {name} = cadcon.{name};" for name in ("datasets", "tuning", "rewrites", "methods"))
    tiny = json.dumps({"name": backbone, "learning_rate": 3e-3})
    return evaluate_jsonnet(
        f"local cadcon = import 'cadcon.libsonnet'; {names} local tiny = {tiny};"
        f"local llm = {{type: 'openai', model: 'chat'}}, tags = {{non_causal_tags: ['DET']}}; {code}",
        "test",
    )


@cache
def every_config(backbone):
    entries = (
        f"'{name} {kind}': {{task:: {{max_length: 32}}}} + tuning.{tuning} + {parts}"
        for name, (parts, *_) in METHODS.items()
        for kind, tuning in TUNINGS.items()
    )
    return compose(f"{{{', '.join(entries)}}}", backbone)


@pytest.mark.parametrize("kind", TUNINGS)
@pytest.mark.parametrize("name", METHODS)
def test_it_trains_saves_loads_and_predicts(name, kind, config, tiny, nltk_data, monkeypatch):
    _, term, counterfactuals, others = METHODS[name]
    data = {key: value for key, value in config.items() if key not in ("model", "trainer")}
    # C2L finds nothing unless its probe has learned something.
    overrides = {"trainer": {"epochs": 8 if name == "c2l" else 1, "device": "cpu", "checkpoint_epochs": 9}}

    with serving(monkeypatch) as server:
        server.respond = lambda prompt: f"{text_of(prompt)} today" if "rephrase" in prompt else flip(prompt)
        run = cadcon_plugin.train(every_config(tiny("roberta"))[f"{name} {kind}"] | data, "run", overrides)

    trained_on = run.metrics["trained_on"]
    assert trained_on["counterfactuals"] == 32 * counterfactuals
    assert trained_on["other_variants"] > 0 if others is None else trained_on["other_variants"] == 32 * others
    log = json_lines(run.path / "log.jsonl")
    derived = "triplet_weight" if "cadcon" in name else None
    assert set(log[0]) - {"step", "epoch", "learning_rate", "loss"} == {"cross_entropy", term, derived} - {None}
    assert all(math.isfinite(line["loss"]) for line in log)
    assert any(line[term or "cross_entropy"] > 0 for line in log)
    saved = json_lines(run.path / "predictions" / "test.jsonl")
    loaded = cadcon_plugin.load("run")
    assert loaded.model.unwrapped().registered_name() == {"standard": "classifier", "prompt": "prompt_classifier"}[kind]
    for line, prediction in zip(saved, loaded.predict([line["text"] for line in saved]), strict=True):
        assert prediction.probabilities == pytest.approx(line["probabilities"], abs=1e-5)


def test_arguments_win_over_what_the_data_set_suggests():
    method = "methods.cadcon(0.3, {k: 2}, {margin: 5}) + {trainer+: {epochs: 1}}"
    config = compose(f"datasets.imdb_human + tuning.standard(tiny) + {method}")

    assert (config["model"]["weight"], config["model"]["margin"], config["augmenters"][0]["k"]) == (0.3, 5, 2)
    assert config["trainer"] == {"epochs": 1, "batch_size": 8, "learning_rate": 3e-3}


def test_an_llm_is_told_the_task_and_replaces_the_rewrites_of_the_data():
    config = compose("datasets.sexism_human + tuning.standard(tiny) + rewrites.llm(llm, 2) + methods.cadcon()")

    rewriter, noise = config["augmenters"]
    assert (rewriter["task"], rewriter["labels"], rewriter["instruction"]) == ("sexism detection", ["sexist"], 2)
    assert (noise["type"], config["use_counterfactuals"]) == ("tni", False)


def test_a_prompt_on_data_of_your_own_asks_for_label_words():
    with pytest.raises(CadconError, match="needs label_words"):
        compose("{train_data_path: 'mine.csv'} + tuning.prompt(tiny)")
