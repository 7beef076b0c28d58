import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cadcon_plugin.config.loading import evaluate_jsonnet, load_config
from cadcon_plugin.config.writing import literal
from cadcon_plugin.console.errors import flag_words
from cadcon_plugin.data.example import Example
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.stars import propose_star_map
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.workflows.planning import plan as planning
from cadcon_plugin.workflows.planning.backbones import find_backbone
from cadcon_plugin.workflows.planning.hardware import Hardware, Speed
from cadcon_plugin.workflows.planning.recipes import PLAIN, RECOMMENDED, to_compare
from tests.support import MINILM, review_rows, write_csv


@pytest.fixture
def init(cadcon, tiny):
    return lambda *arguments: cadcon("init", *arguments, "--backbone", tiny("bert"), "--epochs", "1")


def commands(result):
    assert result.status == 0, result.err
    return [shlex.split(line)[1:] for line in result.out.splitlines() if line.startswith("  cadcon")]


def test_the_commands_that_it_prints_run_as_they_stand(cadcon, init):
    train, sweep, report = commands(init(write_csv("my 'reviews'.csv", review_rows(64)), "--sweep"))
    trained = cadcon(*train)
    assert "Training on 46 originals, 46 counterfactuals" in trained.err
    assert "12 runs" in cadcon(*sweep, "--dry-run").out
    assert cadcon(*sweep, "-o", "seeds=[1]", "-o", "workers=0").status == 0
    table = cadcon(*report).out
    assert all(name in table for name in ("plain", "rewrites", "CADCon", "recommended"))


def test_it_writes_the_recommended_recipe_of_the_library(cadcon, init):
    rows = [[f"Film {n} is long. The cast is {a}.", a, f"Film {n} is long. The cast is {b}."]
            for n, (a, b) in enumerate([("good", "bad"), ("bad", "good")] * 10)]  # fmt: skip
    (train,) = commands(init(write_csv("a.csv", [["text", "label", "counterfactual"], *rows])))
    written, shipped = (Experiment.load(name).to_config() for name in ("a.jsonnet", "methods/recommended"))
    assert written["augmenters"] == shipped["augmenters"]
    assert written["model"] | {"model": None} == shipped["model"] | {"model": None}
    assert "18 originals, 18 counterfactuals and 36 other variants" in cadcon(*train).err


def test_stars_and_no_rewrites(cadcon, init):
    rows = [[f"a film {number}", [5, 5, 5, 4, 4, 4, 3, 1][number % 8]] for number in range(48)]
    result = init(write_csv("food.csv", [["Words", "Rating"], *rows], delimiter=";"), "--text", "Words")
    train, harden = commands(result)
    assert "no rewrites" in result.out
    assert harden == ["harden", "food.csv", "--text", "Words"]
    config = load_config("food.jsonnet")
    assert config["dataset_reader"]["label_map"]["3"] is None
    assert (config["model"]["type"], config["trainer"]["validation_metric"]) == ("classifier", "balanced_accuracy")
    assert cadcon(*train).status == 0
    init("food.csv", "--text", "Words", "--keep-labels", "--force")
    assert "label_map" not in load_config("food.jsonnet")["dataset_reader"]


def test_a_sweep_with_no_rewrites_compares_the_methods_that_need_none(cadcon, init):
    rows = [
        [f"{text} #{'sunnyday' if label == 'positive' else 'rainyday'}", label]
        for text, label, _ in review_rows(96)[1:]
    ]
    _, sweep, report, _ = commands(init(write_csv("a.csv", [["text", "label"], *rows]), "--sweep"))
    assert cadcon(*sweep, "-o", "seeds=[1]", "-o", "workers=0").status == 0
    table = cadcon(*report).out
    assert all(name in table for name in ("plain", "supcon", "jtt", "deal", "experts"))


def test_other_languages_and_emoji_get_a_multilingual_backbone(monkeypatch):
    monkeypatch.setattr(planning, "find_hardware", lambda _: Hardware("cpu", ""))
    monkeypatch.setattr(planning, "measure_speed", lambda *_: Speed(1e-9, 0))
    texts = ["หนังดีมาก", "😂😂 🎉", "der Film war leider nicht gut und viel zu lang", "the film was far too long for me"]
    plans = [planning.make_plan([Example(text, id="1", label="x")], PLAIN, None, None, None) for text in texts]
    assert ["multilingual" in plan.backbone.name for plan in plans] == [True, True, True, False]


def test_the_default_is_measured_with_no_download(cadcon, monkeypatch):
    monkeypatch.setattr(planning, "find_hardware", lambda _: Hardware("cpu", "this CPU"))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("init opened a connection"))
    result = cadcon("init", "catalogue:quickstart/train", "--output", "a/b.jsonnet")
    assert "on this CPU" in result.out
    model = Experiment.load("a/b.jsonnet").model
    assert (model.to_config()["type"], model.unwrapped().backbone) == ("pair_cfr", MINILM)
    assert len(Path("a/b.jsonnet").read_text().splitlines()) < 30
    unknown = cadcon("init", "catalogue:quickstart/train", "--backbone", "nobody/nothing")
    assert "no estimate" in unknown.out


def test_nothing_is_overwritten_unasked(init):
    path = write_csv("a.csv", review_rows())
    Path("a-sweep.jsonnet").write_text("mine")
    result = init(path, "--sweep")
    assert (result.status, "--force" in result.err) == (2, True)
    assert sorted(each.name for each in Path().iterdir()) == ["a-sweep.jsonnet", "a.csv"]
    assert Path("a-sweep.jsonnet").read_text() == "mine"
    assert "would be lost" in init(path, "--output", path, "--force").err
    assert init(path, "--sweep", "--force").status == 0
    assert "methods" in load_config("a-sweep.jsonnet")


def test_the_split_keeps_every_row_with_its_rewrites(init):
    header = ["id", "premise", "hypothesis", "label", "counterfactual_pair", "counterfactual", "counterfactual_label"]
    rows = [[f"r{n}", f"=1+{n}", f"<b>\n{n}", "abc"[n % 3], f"not {n}" * (n % 2), "", "bca"[n % 3]] for n in range(60)]
    assert init(write_csv("nli.csv", [header, *rows]), "--sweep").status == 0
    parts = [read_examples(AutoReader(), f"nli-split/{name}.jsonl") for name in ("train", "validation", "test")]
    assert list(map(len, parts)) == [42, 6, 12]
    assert {example for part in parts for example in part} == set(read_examples(AutoReader(), "nli.csv"))


def test_given_held_out_files_get_their_own_readers(cadcon, init):
    rows = review_rows(64)
    write_csv("a.csv", [["words", *rows[0][1:]], *rows[1:41]])
    write_csv("dev.csv", [rows[0], *rows[41:51]])
    write_csv("test.csv", [["words", *rows[0][1:]], *rows[51:]])
    write_csv("test.tsv", [["tweet", "stars"], ["no", 1], ["hm", 3], ["yes", 5]], delimiter="\t")
    held_out = ["--validation", "dev.csv", "--test", "test.csv", "--out-of-domain", "test.tsv"]
    train, *_ = commands(init("a.csv", "--text", "words", *held_out, "--sweep"))
    tests = load_config("a.jsonnet")["test_sets"]
    assert (tests["test"], tests["test-2"]["kind"]) == ({"path": "test.csv"}, "out_of_domain")
    assert not Path("a-split").exists()
    assert cadcon(*train, "--dry-run").status == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "x"], ["b", "x"]], "two or more"),
        ([["a", "x"], ["b", "y"]], "none to hold out"),
        ([["a", number / 7] for number in range(30)], "hardly classes"),
        ([["", "x"]], "no row with both"),
    ],
)
def test_data_that_cannot_train_writes_nothing(init, rows, message):
    result = init(write_csv("a.csv", [["text", "label"], *rows]))
    assert (result.status, Path("a.jsonnet").exists()) == (2, False)
    assert message in result.err


@pytest.mark.parametrize(
    ("labels", "column", "expected"),
    [
        ("1.0 2.0 5.0", "Rating", "1=negative,2=negative,3=,4=positive,5=positive"),
        ("0.5 2.5 4", "stars", "0.5=negative,2.5=,4=positive"),
        ("1star 3stars 5stars", "label", "1star=negative,3stars=,5stars=positive"),
        (
            "1 4 7 10",
            "rating",
            "1=negative,2=negative,3=negative,4=negative,5=,6=,7=positive,8=positive,9=positive,10=positive",
        ),
        ("1 2 3 4 5", "label", None),
        ("0 1 2", "score", None),
        ("0 1", "stars", None),
        ("1 2 5 n/a", "stars", None),
        ("1 50 99", "score", None),
    ],
)
def test_star_maps(labels, column, expected):
    proposed = propose_star_map(labels.split(), column)
    assert (proposed and flag_words("label_map", proposed)[1]) == expected


@settings(max_examples=8)
@given(st.dictionaries(st.text() | st.sampled_from(["if", "self", "a'b\\"]), st.none() | st.text(), min_size=8))
def test_any_label_or_column_name_is_written_as_itself(value):
    assert evaluate_jsonnet(literal(value), "test") == value


def test_the_estimate_by_hand():
    lengths = np.array([10, 90])
    plan = planning.TrainingPlan(
        Hardware("cpu", ""), find_backbone("minilm"), 30, 2, 32, 16, lengths, Speed(0.01, 0.5), 15
    )
    assert plan.seconds(PLAIN) == pytest.approx(2 * (32 * 20 * 0.01 + 2 * 0.5))
    assert plan.seconds(to_compare(32)[2], 6, 12) == pytest.approx((2 * (80 + 2) + 4) * 20 * 0.01 + 2 * 2 * 0.5)
    assert plan.seconds(RECOMMENDED) == pytest.approx(2 * ((48 * 20 + 32 * 15) * 0.01 + 2 * 0.5))


@pytest.mark.parametrize(
    ("originals", "rewrites", "tokens", "size"),
    [
        (15_999, 0, 16, 16),
        (16_000, 0, 16, 32),
        (32_000, 0, 32, 64),
        (32_000, 0, 33, 32),
        (32_000, 32_000, 32, 32),
        (1_000_000, 0, 65, 16),
    ],
)
def test_many_short_texts_get_a_larger_batch(originals, rewrites, tokens, size):
    hardware, lengths = Hardware("cpu", ""), np.array([tokens])
    plan = planning.TrainingPlan(hardware, find_backbone("minilm"), 256, 1, originals, rewrites, lengths, Speed(0, 1))
    assert plan.trainer(None)["batch_size"] == size
    assert plan.seconds(PLAIN) == -(-originals // size)


@pytest.mark.parametrize(
    ("gigabytes", "seconds_a_token", "backbone"),
    [(None, 1e-9, "MiniLM-L6-v2"), (80, 1e-9, "roberta-large"), (16, 1e-9, "/roberta-base"), (80, 1, "MiniLM-L6-v2")],
)
def test_backbone_and_length_suit_hardware_and_data(monkeypatch, gigabytes, seconds_a_token, backbone):
    monkeypatch.setattr(planning, "find_hardware", lambda _: Hardware("cuda" if gigabytes else "cpu", "", gigabytes))
    monkeypatch.setattr(planning, "measure_speed", lambda *_: Speed(seconds_a_token, 0))
    examples = [Example("word " * (60 if number else 5000), id=str(number), label="x") for number in range(100)]
    plan = planning.make_plan(examples, PLAIN, None, None, None)
    assert plan.backbone.name.endswith(backbone)
    assert (plan.max_length, plan.share_that_fits) == (80, 0.99)


def test_a_sample_takes_the_rewritten_rows_first(init):
    header, *rows = review_rows(200)
    write_csv("a.csv", [header, *rows[:12], *([text, label, ""] for text, label, _ in rows[12:])])
    assert "expect little difference" in init("a.csv").err
    assert init("a.csv", "--sample", "40", "--force").err.endswith("scores on them will be noise.\n")
    parts = [read_examples(AutoReader(), f"a-split/{name}.jsonl") for name in ("train", "validation", "test")]
    assert list(map(len, parts)) == [28, 4, 8]
    assert sum(len(example.counterfactuals) for part in parts for example in part) == 12
