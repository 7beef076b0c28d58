"""Whatever uses a model gets the answers of its own predict."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

import cadcon_plugin
from cadcon_plugin import Example, Prediction, check_behaviour, find_shortcuts
from cadcon_plugin.audit.subjects import open_subject
from cadcon_plugin.checks.judges import ClassifierJudge
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.ensemble import Ensemble
from tests.support import write_csv
from tests.trained import trained_run, unseen_rows

ROWS = [row[:2] for row in unseen_rows(32)]
EXAMPLES = [Example(text, id=text) for text, _ in ROWS[1:]]


def answers(model):
    return [each.label for each in model.predict(EXAMPLES)]


@pytest.fixture
def run(tiny):
    """Its threshold is so low that it calls many negative texts positive."""
    run = trained_run(tiny)
    likeliest = answers(run)
    rows = [
        {"text": text, "label": "positive" if number < 8 else label} for number, (text, label) in enumerate(ROWS[1:])
    ]
    run.calibrate(rows)
    run.choose_threshold(rows, recall=0.9, label="positive")
    assert answers(run) != likeliest
    return run


@pytest.mark.parametrize("name", ["run", "run/model", "copy"])
def test_a_judge_and_the_audit_use_a_chosen_threshold(run, name):
    shutil.copytree("run/model", "copy")
    judge = ClassifierJudge(name, {label: label for label in run.labels}, "cpu")
    assert judge.labels_of(EXAMPLES) == answers(run)
    assert open_subject(name, "cpu").predict(EXAMPLES) == run.predict(EXAMPLES)


def test_a_copied_model_keeps_its_trained_threshold_its_cleaning_and_its_length(config):
    config["model"] |= {"positive_label": "negative", "threshold": 0.01, "clean": ["hashtags"]}
    run = cadcon_plugin.train(config, "run", "trainer.epochs=0")
    texts = [Example("a #good film", id="1"), Example("the film was " * 20 + "good", id="2")]
    assert open_subject(shutil.copytree("run/model", "copy"), "cpu").predict(texts) == run.predict(texts)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_an_ensemble_of_a_run_with_itself_answers_as_the_run(run, voting):
    model = {"type": "ensemble", "runs": ["run", "run"], "voting": voting}
    cadcon_plugin.train(run.config | {"model": model}, "vote", "trainer.epochs=0")
    shutil.rmtree("run")
    assert cadcon_plugin.load("vote", "cpu").predict(EXAMPLES) == run.model.predict(EXAMPLES)


@given(
    st.lists(
        st.tuples(
            st.permutations([0.125, 0.25, 0.625]), st.sampled_from("abc"), st.sampled_from([None, 0.1, 0.25, 0.9])
        ),
        min_size=2,
        max_size=3,
    )
)
def test_a_soft_vote_never_overrules_members_that_agree(members):
    ensemble, ballots = Ensemble(["x"] * len(members)), []
    ensemble.adjustments = [Adjustment(1, label, threshold) for _, label, threshold in members]
    for chances, _, _ in members:
        label = "abc"[np.argmax(chances)]
        ballots.append(Prediction(id="", text="", label=label, probabilities=dict(zip("abc", chances, strict=True))))
    ballots = [own.apply_all([each], None)[0] for own, each in zip(ensemble.adjustments, ballots, strict=True)]
    own = {ballot.label for ballot in ballots}
    assert len(own) > 1 or {ensemble.vote(ballots).label} == own


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: TunedThresholdClassifierCV(model, thresholds=np.array([0.001, 0.002]), cv=2),
        lambda model: FixedThresholdClassifier(model, threshold=0.001),
    ],
)
def test_an_estimator_is_scored_by_its_own_predict(wrap):
    texts, labels = zip(*ROWS[1:], strict=True)
    model = wrap(make_pipeline(TfidfVectorizer(), LogisticRegression())).fit(list(texts), np.array(labels))
    assert set(model.predict(texts)) == {"positive"}
    found = find_shortcuts({"text": texts, "label": labels}, model, encoder="none", suites=())
    assert found.to_json()["model"]["accuracy"] == 0.5
    [swaps] = check_behaviour(model, list(texts), {"type": "names", "groups": [["good", "awful"]]})
    assert (swaps["n"], swaps["failures"]) == (32, 0)


def test_a_classifier_with_only_a_python_tokenizer_is_audited(cadcon, tiny):
    from transformers import AutoModelForSequenceClassification, BertweetTokenizer, pipeline

    letters = sorted(set("".join(text for text, _ in ROWS)) - {" "})
    Path("vocab.txt").write_text("".join(f"{letter}{end} 1\n" for letter in letters for end in ("", "@@")))
    Path("bpe.codes").write_text("")
    BertweetTokenizer("vocab.txt", "bpe.codes", model_max_length=20).save_pretrained("tweet")
    labels = {0: "negative", 1: "positive"}
    AutoModelForSequenceClassification.from_pretrained(tiny("roberta"), id2label=labels).save_pretrained("tweet")

    texts = [*EXAMPLES[::5], Example("a film", text_pair="the cast was good and the story too")]
    inputs = [{"text": each.text, "text_pair": each.text_pair} for each in texts]
    theirs = pipeline("text-classification", "tweet", device="cpu")(inputs, truncation=True)
    for ours, expected in zip(open_subject("tweet", "cpu").predict(texts), theirs, strict=True):
        assert (ours.label, ours.probabilities[ours.label]) == (
            expected["label"],
            pytest.approx(expected["score"], abs=1e-5),
        )
    flags = ["--model", "tweet", "--encoder", "none", "--rows", "4", "--json"]
    assert cadcon("audit", write_csv("a.csv", ROWS), *flags).json["model"]["n"] == 32
