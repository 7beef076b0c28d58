"""Every shipped config builds, and those of the paper say what the paper says."""

import os

import pytest

from cadcon_plugin import CadconError
from cadcon_plugin.catalogue import CATALOGUE
from cadcon_plugin.config.loading import load_config, shipped_configs
from cadcon_plugin.training.experiment import Experiment

NAMES = [name for name in shipped_configs() if not name.startswith("sweeps/") and name != "harden"]
PAPER = [name for name in NAMES if name.startswith("paper/")]


@pytest.fixture(autouse=True)
def _no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CADCON_") and "DATA" not in name]:
        monkeypatch.delenv(name)


def resolved(name):
    return Experiment.load(name).to_config()


@pytest.mark.parametrize("name", NAMES)
def test_it_builds_with_no_variable_or_says_which_to_set(name, monkeypatch):
    if "Set CADCON_LLM." in shipped_configs()[name].read_text():
        with pytest.raises(CadconError, match="the environment variable CADCON_LLM, which is not set"):
            load_config(name)
        monkeypatch.setenv("CADCON_LLM", "a-model")

    experiment = Experiment.load(name)

    tests = [test.path for test in experiment.test_sets.values()]
    for path in filter(None, [experiment.train_data_path, experiment.validation_data_path, *tests]):
        if path.startswith("catalogue:"):
            dataset, split = path.removeprefix("catalogue:").split("/")
            assert split in CATALOGUE[dataset].splits
    if name in PAPER:
        model = experiment.model.unwrapped()
        assert (model.backbone, model.max_length, experiment.trainer.batch_size) == ("FacebookAI/roberta-large", 256, 8)


def test_each_table_has_the_rows_of_the_paper():
    rows = {"table1": 9, "table2": 8, "table3": 8, "table4": 6 * 3, "table5": 9, "figure2": 3}

    assert {part: sum(name.split("/")[1] == part for name in PAPER) for part in rows} == rows


@pytest.mark.parametrize(
    ("name", "k", "weight"),
    [
        ("table1", 8, 0.9),
        ("table2", None, 0.5),
        ("table3", 8, 0.9),
        ("table4/sst2", 1, 0.1),
        ("table4/imdb_full", 8, 0.9),
        ("table4/finefood", 5, 0.1),
    ],
)
def test_cadcon_has_the_hyperparameters_of_table_8(name, k, weight, monkeypatch):
    monkeypatch.setenv("CADCON_LLM", "a-model")

    config = load_config(f"paper/{name}/cadcon")

    assert (config["augmenters"][-1]["k"], config["model"]["weight"]) == (k, weight)
    assert (config["augmenters"][-1]["tagger"], config["model"]["hinge"]) == ("nltk", "batch")
    assert (config["augmenters"][-1]["non_causal_tags"] is not None) == ("shots" in config) == (name == "table3")


def test_table_4_covers_the_six_pairs():
    domains = {"sst2", "imdb_full", "finefood"}
    for source in domains:
        tests = load_config(f"paper/table4/{source}/plain")["test_sets"]
        assert {name for name, test in tests.items() if test.get("kind") == "out_of_domain"} == domains - {source}


def test_the_rows_of_a_table_differ_only_in_their_method():
    plain, *others = (resolved(f"paper/table1/{row}") for row in ("plain", "c2l", "human_cad", "cadcon"))

    for other in others:
        assert all(other[key] == plain[key] for key in ("validation_data_path", "test_sets", "trainer", "seed"))
    assert [config["use_counterfactuals"] for config in (plain, *others)] == [False, False, True, True]


@pytest.mark.parametrize(
    ("variable", "backbone", "rate"),
    [("minilm", "sentence-transformers/all-MiniLM-L6-v2", 5e-5), ("some/other-model", "some/other-model", 2e-5)],
)
def test_one_variable_swaps_the_backbone(monkeypatch, variable, backbone, rate):
    monkeypatch.setenv("CADCON_BACKBONE", variable)

    config = load_config("paper/table1/plain")

    assert (config["model"]["backbone"], config["trainer"]["learning_rate"]) == (backbone, rate)


@pytest.mark.parametrize("name", ["quickstart", "methods/cadcon", "sexism/cadcon", "paper/table5/cadcon_eda"])
def test_only_the_paper_s_configs_fix_the_triplet_s_weight(name, monkeypatch):
    monkeypatch.setenv("CADCON_LLM", "a-model")

    assert (load_config(name)["model"].get("weight") is not None) == (name in PAPER)


@pytest.mark.parametrize("name", NAMES)
def test_only_the_paper_s_configs_train_on_a_language_model_s_unchecked_rewrites(name, monkeypatch):
    monkeypatch.setenv("CADCON_LLM", "a-model")

    config = resolved(name)

    assert {each["flip_check"] for each in config["augmenters"] if "flip_check" in each} <= {
        "report" if name in PAPER else "reject"
    }
    if config["use_counterfactuals"] and any(writer in config["train_data_path"] for writer in ("mixtral", "chatgpt")):
        assert bool((config["dataset_reader"]["checks"] or {}).get("flip_classifier")) == (name not in PAPER)
