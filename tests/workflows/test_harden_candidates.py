import io
import sys
from pathlib import Path

import pytest
import torch
import transformers

import cadcon_plugin
from cadcon_plugin import Example, Hints
from cadcon_plugin.audit import meaning
from cadcon_plugin.console import messages
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning import plan as planning
from cadcon_plugin.workflows.planning.backbones import find_backbone
from cadcon_plugin.workflows.planning.hypothesis import hypothesis_for
from cadcon_plugin.workflows.planning.remedies import Remedies
from tests.planted import reviews, tagged
from tests.workflows.hardened import summary, table, weights

TEXTS = ["the film was good", "we found the pacing awful and left for the evening " * 20]


@pytest.mark.parametrize(
    ("labels", "hints", "expected"),
    [
        (["not_spam", "SPAM"], {}, "This example is spam."),
        (["other", "urgent"], {}, "This example is urgent."),
        (["0", "1"], {"label_names": {"0": "non-toxic", "1": "toxic"}}, "This example is toxic."),
        (["0", "1"], {"descriptions": {"1": "a complaint."}}, "This example is a complaint."),
        (["ask", "bill"], {"descriptions": {"bill": "about a charge"}}, "This example is bill: about a charge."),
        (["sad", "glad", "very-calm"], {}, "This example is glad, sad or very calm."),
        (["1", "2", "3"], {"task": "stars"}, "This example is about stars."),
        (["1", "2", "3"], {}, None),
        (["ham", "spam"], {"task": "spam detection"}, "This example is spam."),
        (["True", "False"], {"task": "toxicity"}, "This example is about toxicity."),
        (["yes", "no"], {"descriptions": {"no": "a refusal"}}, "This example is a refusal."),
        (["0", "1"], {"descriptions": {"0": "harmless", "1": "a threat"}}, "This example is a threat."),
        (["pos", "neg"], {}, "This example is negative."),
        (["LABEL_0", "LABEL_1"], {}, None),
    ],
)
def test_the_hypothesis(labels, hints, expected):
    assert hypothesis_for([Example("a", label=label) for label in labels], Hints(**hints)) == expected
    assert hypothesis_for([Example("a", text_pair="b", label=label) for label in labels], Hints(**hints)) is None


@pytest.fixture
def defaults(tiny, monkeypatch):
    """Harden's own candidates, each on a tiny model in place of the one that it would download."""
    small = find_backbone(tiny("bert"))._replace(learning_rate=1e-3)
    monkeypatch.setattr(planning, "suitable_backbones", lambda *_: [small])
    entailment = {"type": "entailment", "backbone": tiny("deberta-v2"), "tuned_layers": 1, "learning_rate": 3e-3}
    config = {"candidates": [entailment, "linear_probe"]}
    return {"encoder": tiny("roberta"), "config": config, "epochs": 2, "device": "cpu"}


@pytest.mark.parametrize(("labels", "applies"), [(2, False), (77, True)])
def test_a_large_file_gets_the_probe_if_it_has_many_labels(tiny, labels, applies):
    train = [Example(f"where is my card {row}", label=f"{row % labels}") for row in range(6000)]
    plain = {"model": {"type": "classifier", "backbone": tiny("bert")}, "validation_data_path": None}
    context = CandidateContext([], Remedies([], [], []), Datasets(train, [], {}), plain, Hints(), None, True, list)
    assert bool(Candidate.from_config("linear_probe").propose(context)) is applies


def test_the_estimator_keeps_its_threshold_and_weights_in_every_member(defaults, tiny, monkeypatch):
    monkeypatch.setattr(meaning, "ENGLISH", tiny("roberta"))
    rows, config = reviews(40, tagged), defaults["config"]
    config["candidates"][1] = {"type": "linear_probe", "backbone": tiny("roberta")}
    config["model"] = {"positive_label": "positive", "threshold": 0.0, "clean": ["hashtags"]}
    estimator = cadcon_plugin.RobustClassifier(epochs=1, config=config)
    texts, labels = [each.text for each in rows], [each.label for each in rows]
    assert set(estimator.fit(texts, labels).predict(texts)) == {"positive"}
    assert [each.inner_config["clean"] for each in estimator.model_.members] == [["hashtags"]] * 3
    estimator.fit(texts, labels, sample_weight=[1 + (label == "positive") for label in labels])
    assert estimator.model_.members[1].inner_config["class_weights"] is None


def test_the_entailment_model_is_an_ordinary_run_that_others_build_on(cadcon, defaults, tiny):
    train, target = table("a.csv", reviews(120, tagged)), table("new.csv", reviews(40, tagged, seed=1), ["text"])
    cadcon_plugin.harden(train, "out", target=target, describe={"positive": "a good film"}, **defaults)
    assert [each["name"] for each in summary()["candidates"]] == ["baseline", "entailment", "probe", "blend"]
    run = cadcon_plugin.load("out/candidates/entailment")
    before = transformers.AutoModel.from_pretrained(tiny("deberta-v2")).state_dict()
    after = run.model.unwrapped().network.base_model.state_dict()
    assert {name.split(".")[2] for name in before if not torch.equal(before[name], after[name])} == {"1"}

    config = run.config | {
        "model": {"type": "linear_probe", "backbone": str(run.path / "model")},
        "trainer": {"epochs": 0},
    }
    for own in (run, cadcon_plugin.train(config, "on-top")):
        expected = [each.probabilities["positive"] for each in own.predict(TEXTS)]
        pipeline = transformers.pipeline("text-classification", str(own.path / "model"), top_k=None, device="cpu")
        assert "a good film" in pipeline.tokenizer.decode(pipeline.tokenizer(TEXTS[1], truncation=True)["input_ids"])
        piped = pipeline(TEXTS, batch_size=2, truncation=True)
        scores = [next(one["score"] for one in each if one["label"] == "positive") for each in piped]
        assert scores == pytest.approx(expected, abs=1e-4)
    assert cadcon("export", "on-top", "--output", "small").status == 0
    exported = [each.probabilities["positive"] for each in cadcon_plugin.Run("small").predict(TEXTS)]
    assert exported == pytest.approx(expected, abs=1e-4)


def test_with_a_few_rows_a_label_the_probe_learns_them_all(defaults, tiny):
    rows = [{"text": each.text, "label": each.label} for each in reviews(12, lambda text, side, rng: text)]
    probe = {"type": "linear_probe", "backbone": tiny("roberta"), "multilingual_backbone": tiny("roberta")}
    defaults["config"]["candidates"][1] = probe
    run = cadcon_plugin.harden(rows, "out", **defaults)
    assert [each["name"] for each in summary()["candidates"]] == ["baseline", summary()["chosen"]]
    assert (summary()["validation"], weights("out")) == ({}, weights("out/candidates/probe"))
    assert len(Path("out/trained_on.txt").read_text().split()) == 12
    with pytest.raises(cadcon_plugin.CadconError, match="learnt its validation rows too"):
        run.calibrate()


def test_a_model_that_cannot_be_loaded_is_left_out_with_a_warning(defaults, capsys):
    Path("empty").mkdir()
    defaults["config"]["candidates"] = [{"type": "entailment", "backbone": "empty"}]
    cadcon_plugin.harden(table("a.csv", reviews(40, tagged)), "out", **defaults)
    assert (summary()["advice"], summary()["candidates"][1]["trained"]) == ("keep_baseline", False)
    assert "entailment is left out" in capsys.readouterr().err


def test_calibration_is_in_the_weights_and_changes_no_label(config):
    plain, run = (cadcon_plugin.train(config, f"run-{on}", {"trainer.calibrate": on}) for on in (False, True))
    for before, after in zip(plain.predict(TEXTS), run.predict(TEXTS), strict=True):
        odds = [each.probabilities["positive"] / each.probabilities["negative"] for each in (before, after)]
        assert odds[1] == pytest.approx(odds[0] ** (1 / run.metrics["temperature"]), rel=1e-3)
    assert run.metrics["temperature"] == pytest.approx(plain.calibrate()["temperature"], rel=1e-3)


def test_a_worker_trains_a_candidate_that_is_then_taken_as_it_is(command):
    result = command(table("a.csv", reviews(60, tagged)), "--epochs", "1", "-o", "workers=1")
    assert (result.status, "probe side by side" in result.err) == (0, True), result.err
    assert ("failed on a worker" in result.err, "run to out/candidates/probe" in result.err) == (False, False)
    assert summary()["candidates"][-1]["trained"]


def test_a_description_is_checked_before_any_work(command):
    train = table("a.csv", reviews(40, tagged))
    assert 'Did you mean "positive"' in command(train, "--describe", "postive=good").err
    assert "LABEL=TEXT" in command(train, "--describe", "positive").err


def test_one_bar_shows_every_step(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with messages.one_bar(60):
        for step in ("embedding", "epoch 1/2"):
            with messages.progress(step, 3) as bar:
                bar.update()
                bar.whole.refresh()
    lines = sys.stderr.getvalue().split("\n")[:2]
    assert [(line.split("  ")[-1].strip(), "/3" in line) for line in lines] == [
        ("embedding", False),
        ("epoch 1/2", False),
    ]
