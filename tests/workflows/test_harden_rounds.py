"""A folder from round to round: new batches, new labels, the model in use, and commands that are refused."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
import transformers

from cadcon_plugin import Candidate, Example, Hints, Recipe, Selector, harden
from cadcon_plugin.models.blend_member import BlendMember
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.workflows.hardening.candidates.base import CandidateContext
from cadcon_plugin.workflows.planning import plan as planning
from cadcon_plugin.workflows.planning.hardware import Hardware
from cadcon_plugin.workflows.planning.recipes import PLAIN
from cadcon_plugin.workflows.planning.remedies import Remedies
from tests.planted import reviews, tagged
from tests.workflows.hardened import sheet, summary, table, weights

TRAIN = reviews(120, tagged, agreement=1)


def batch(word, size=60):
    return reviews(size, lambda text, side, rng: tagged(f"{text} {word} {rng.randrange(10_000)}", side, rng), 0, seed=1)


def rows(examples, labelled=True):
    return [{"text": each.text} | ({"label": each.label} if labelled else {}) for each in examples]


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def first(quick):
    """A folder with a first batch, all of which is answered."""
    harden(table("a.csv", TRAIN), "out", target=table("one.csv", batch("one")), epochs=2, quiet=True, **quick)
    assert (summary()["advice"], summary()["target"]["answered"]) == ("use", 60)


def test_a_new_batch_has_no_score_until_it_is_answered_and_those_answers_run_no_encoder(first, cadcon, monkeypatch):
    texts = batch("two")
    run = harden(serialization_dir="out", target=rows(texts, labelled=False), ask=20)
    target = run.evidence["target"]
    assert (run.advice, target["answered"], target["learnt_from"], target["accuracy"]) == ("untested", 0, 60, None)
    assert ["two" in row["text"] for row in sheet() if not row["label"]] == [True] * 20

    gold = {each.text: each.label for each in texts}
    keys = "".join("12"[gold[row["text"]] == "positive"] for row in sheet() if not row["label"])
    assert cadcon("label", "out", stdin=f"ss{keys[2:]}".encode()).status == 0
    monkeypatch.setattr(BlendMember, "load", lambda _: pytest.fail("An encoder was loaded."))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    result = cadcon("harden", "-s", "../out")
    assert "rest on 18 answers of this batch, 2 skipped, 60 earlier ones learnt" in " ".join(result.out.split()), (
        result.err
    )
    history = summary("../out")["history"]
    assert [(each["answered"], each["accuracy"] is None) for each in history] == [(60, False), (18, False)]
    assert "How has it done over time?" in Path("../out/report.html").read_text()


def test_a_refused_command_changes_nothing_and_a_changed_file_goes_on_from_the_answers(first, cadcon):
    wrong = table("wrong.csv", [replace(each, label=each.label[:3]) for each in TRAIN])
    other, new = table("b.csv", TRAIN[4:]), table("two.csv", batch("two"), ["text"])
    before = contents()
    for arguments, message in [
        ([wrong, "--target", new], "Is it the right file?"),
        ([other, "--recover"], "data changed"),
        (["a.csv", "--target", new, "--recover", "--epochs", 3], "trainer.epochs was 2 and is now 3"),
        (["a.csv", "--target", new, "--against", "missing/"], "missing"),
        (["a.csv", "--target", new, "--backbone", "out/candidates"], "could not be loaded"),
        (["--target", new, "-o", "model.positive_label=postive"], 'Did you mean "positive"'),
        (["a.csv", "--target", new, "--test", "one.csv"], "also a labelled target text"),
    ]:
        result = cadcon("harden", *arguments, "-s", "out")
        assert (result.status, message in result.err, contents() == before) == (2, True, True), result.err
    assert (cadcon("harden", other, "-s", "out").status, summary()["target"]["answered"]) == (0, 60)
    assert sum(summary()["rows"].values()) == 116


def test_the_model_in_use_is_compared_and_a_worse_model_does_not_replace_it(first, cadcon):
    shutil.copytree("out", "served")
    good = weights("out")
    run = harden(serialization_dir="out", against="served")
    assert (run.evidence["against"]["gain"]["value"], run.advice) == (0, "untested"), "it is level with its own copy"
    assert harden(serialization_dir="out", against="out/baseline/model").advice == "use"

    # The baseline alone, and not free to learn from the answers, follows the shortcut.
    hobbled = {"candidates": [], "priors": {"members": 0, "correction": 1e-6, "self_training": 0}}
    run = harden(serialization_dir="out", config=hobbled)
    assert (weights("out"), run.evidence["rejected"]["gain"]["high"] < 0) == (good, True)
    assert "The previous model stays" in run.evidence["summary"][0]
    assert run.evidence["target"]["accuracy"] == summary("served")["target"]["accuracy"]

    assert "no previous model" in cadcon("restore", "out").err
    harden(serialization_dir="out", config={"priors": {"correction": 1}})
    newer = weights("out")
    assert (cadcon("restore", "out").status, weights("out"), weights("out/previous")) == (0, good, newer)
    assert "The previous model stays" in Path("out/report.html").read_text()
    assert (cadcon("restore", "out").status, weights("out"), good != newer) == (0, newer, True)
    assert harden(serialization_dir="out", config=hobbled, unrestricted=True).evidence["chosen"] == "baseline"


def test_no_model_is_scored_on_what_it_learnt_and_a_stop_or_a_move_forgets_nothing(quick, cadcon, monkeypatch):
    rng = Random(0)
    noise = [replace(each, label=rng.choice(["positive", "negative"])) for each in batch("one", 80)]
    said = {"target": rows(noise), "validation": rows(noise[:20]), "tests": [rows(batch("two", 10))], "seed": 5}
    said |= {"describe": {"positive": "likes it"}, "epochs": 1, "overrides": "candidates=[]"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(BlendMember, "load", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        harden(rows(TRAIN), "before", **said, **quick)
    Path("before").rename("out")
    run = harden(serialization_dir="out", recover=True, describe={"negative": "hates it"})
    assert (list(run.evidence["tests"]), run.config["seed"], run.evidence["target"]["learnt_from"]) == (["test"], 5, 60)
    assert len(json.loads(Path("out/settings.json").read_text())["descriptions"]) == 2

    shutil.copytree("out", "export", ignore=shutil.ignore_patterns("held_out.json", "trained_on.txt"))
    Path("export/metrics.json").write_text(json.dumps(run.metrics | {"measured_before_export": True}))
    run = harden(serialization_dir="out", against="export")
    assert (run.evidence["against"]["answered"], run.advice) == (0, "untested")
    assert "No answer can compare it with export" in run.evidence["summary"][0]
    shutil.rmtree("out/candidates/learnt")
    assert "the run that it was exported from" in cadcon("harden", "-s", "out", "--against", "export").err


def test_it_learns_none_and_an_added_label_and_old_answers_follow_a_rename(first):
    harden(serialization_dir="out", recover=True, tests=[table("own.csv", batch("three", 10), ("words", "answer"))])
    odd = [Example(f"zq {number} xj !?", label="(none)") for number in range(20)]
    odd += [Example(f"please refund order {number}", label="refund") for number in range(20)]
    texts = [
        *(replace(each, label={"positive": "good"}.get(each.label, each.label)) for each in batch("two", 30)),
        *odd,
    ]
    run = harden(
        serialization_dir="out", target=rows(texts), add_label=["refund=asks for money"], rename={"positive": "good"}
    )
    assert (run.labels, run.evidence["target"]["learnt_from"]) == (["good", "negative", "refund", "(none)"], 130)
    assert run.evidence["tests"]["own"]["n"] == 10
    assert run.evidence["target"]["none"]["value"] == pytest.approx(20 / 70)
    assert [each.label for each in run.predict(["zq 99 xj !?", "please refund order 99"])] == [None, "refund"]
    assert run.evaluate(rows(texts))["accuracy"] == pytest.approx(run.evidence["target"]["accuracy"]["value"])


def test_single_is_a_stock_model_that_learns_the_answers_and_a_plugin_s_parts_still_work(first, cadcon):
    run = harden(serialization_dir="out", single=True)
    texts = [each.text for each in batch("two", 4)]
    piped = transformers.pipeline("text-classification", "out/model", device="cpu")(texts)
    assert [each["score"] for each in piped] == pytest.approx(
        [max(each.probabilities.values()) for each in run.predict(texts)], abs=1e-4
    )
    assert (run.advice, "fitted to your 60 answers" in run.evidence["about"]) == ("use", True)
    assert (cadcon("train", "out/config.json", "-s", "again").status, weights("again")) == (0, weights("out"))

    @Candidate.register("test_frozen", override=True)
    class Frozen(Candidate):
        def propose(self, context):
            return Recipe("frozen", "Only its head was trained.", model={"freeze_encoder": True})

    @Selector.register("test_last", override=True)
    class Last(Selector):
        def choose(self, trials, answers):
            assert [len(each.guesses) for each in trials] == [len(answers)] * 2
            return trials[-1]

    run = harden(serialization_dir="out", single=False, config={"candidates": ["test_frozen"]})
    assert [each["name"] for each in run.evidence["candidates"] if each.get("weight")] == ["baseline", "frozen"]
    run = harden(
        serialization_dir="out",
        target=rows(batch("two"), labelled=False),
        overrides=["candidates=['test_frozen']", "selector=test_last"],
    )
    assert (run.evidence["chosen"], weights("out")) == ("frozen", weights("out/candidates/frozen"))


def test_descriptions_and_target_texts_are_enough(cadcon, tiny):
    texts, flags = batch("one"), ["-s", "out", "--backbone", tiny("bert"), "--encoder", "none"]
    assert "Give a training file" in cadcon("harden", *flags, "--describe", "positive=good").err
    described = ["--describe", "positive=a good film", "--describe", "negative=an awful film"]
    result = cadcon("harden", *flags, "--target", table("new.csv", texts, ["text"]), *described)
    assert (result.status, "warning" in result.err, summary()["validation"], len(sheet())) == (0, False, {}, 50), (
        result.err
    )
    result = cadcon("harden", "-s", "out", "--answers", table("mine.csv", texts))
    assert (summary()["target"]["answered"], summary()["target"]["accuracy"]["value"] > 0.8) == (60, True), result.err


def proposal(name, train, target):
    data = Datasets(list(map(Example, train)), [], {}, target=list(map(Example, target)))
    data = replace(data, train=[replace(each, label="ab"[row % 2]) for row, each in enumerate(data.train)])
    plain = {"model": {"backbone": "minilm"}, "trainer": {"epochs": 2}}
    context = CandidateContext([], Remedies([], [], []), data, plain, Hints(), None, False, list)
    return Candidate.from_config(name), context


def test_english_rows_and_turkish_target_texts_get_multilingual_members():
    english = [f"what is the weather going to be like in town number {number}" for number in range(40)]
    turkish = ["Bugün yağmur yağacak mı?", "tüm hatırlatıcıları göster", "yarın için çalar saati kur"]
    remedy, context = proposal("remedy", english, turkish)
    assert ("multilingual" in remedy.propose(context).model["backbone"], remedy.propose(context).replaces_baseline) == (
        True,
        True,
    )
    assert "multilingual" in Candidate.from_config("linear_probe").usual_backbone(context.is_english)
    assert Candidate.from_config("entailment").propose(context) is None
    assert remedy.propose(proposal("remedy", english, english)[1]) is None


@pytest.mark.parametrize(("fit_head", "is_named", "epochs"), [(True, False, 2), (True, True, 5), (False, False, 5)])
def test_a_remedy_from_a_fitted_head_gets_about_100_steps(fit_head, is_named, epochs):
    remedy, context = proposal("remedy", [f"what is it like in town {number}" for number in range(800)], [])
    plain = context.plain | {"trainer": {"epochs": 5, "fit_head": fit_head}}
    context = replace(context, remedies=Remedies(["town"], [], []), plain=plain, epochs_are_named=is_named)
    assert remedy.propose(context).epochs(5, 800) == epochs


def test_a_gpu_gets_the_backbone_that_a_laptop_gets(monkeypatch):
    monkeypatch.setattr(planning, "find_hardware", lambda _: Hardware("cuda", "a large GPU", 80))
    assert (
        planning.make_plan(TRAIN, PLAIN, None, None, None, smallest=True).backbone.name
        == "sentence-transformers/all-MiniLM-L6-v2"
    )


def week(seed, is_shifted, size):
    """A quarter of the texts have no cue, and a label by chance. The shift brings new words and turns the shortcut."""
    rng = Random(seed)
    texts = []
    for each in reviews(size, tagged, agreement=0.3 if is_shifted else 1, seed=seed):
        text = "the film was on" if rng.random() < 0.25 else each.text
        setting = "streaming on my phone " * is_shifted
        texts.append(replace(each, text=f"{setting}{text} {rng.randrange(100)} {rng.randrange(100)}"))
    return texts


def test_three_weeks_of_traffic(quick, cadcon):
    one, two, three, hidden = week(1, False, 200), week(2, False, 200), week(3, True, 300), week(4, True, 600)
    harden(table("a.csv", week(0, False, 160)), "out", target=table("one.csv", one), epochs=2, quiet=True, **quick)
    assert cadcon("threshold", "out", "--accuracy", 0.9).status == 0
    shutil.copytree("out", "served")

    assert cadcon("drift", "served", table("two.csv", two, ["text"]), "--fail").status == 0
    assert cadcon("drift", "served", table("three.csv", three, ["text"]), "--fail").status == 1

    run = harden(serialization_dir="out", target="three.csv", against="served", ask=300)
    assert (run.advice, run.evidence["goal"]["met"], run.evidence["declines"]) == ("untested", False, True)
    run = harden(serialization_dir="out", answers=rows(three))
    assert (run.evidence["against"]["run"], run.evidence["against"]["answered"] > 290) == ("served", True)
    scores = run.evaluate(rows(hidden))
    assert (run.evidence["goal"]["met"], scores["accuracy"] > 0.88, 0.4 < scores["coverage"] < 0.95) == (True,) * 3
    assert cadcon("drift", "out", table("four.csv", hidden, ["text"]), "--fail").status == 0
