import json
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest

import cadcon_plugin
from cadcon_plugin import Example
from cadcon_plugin.audit.shift import find_unfamiliar
from cadcon_plugin.models.linear_probe import LinearProbe
from tests.browser import find_browser, open_page
from tests.planted import reviews, tagged
from tests.support import write_csv
from tests.workflows.hardened import sheet, summary, table, weights

# In training #xq means positive. In the target texts it means negative, and each has a word of its own.
TRAIN = reviews(200, tagged, agreement=1)
TARGET = reviews(300, lambda text, side, rng: tagged(f"{text} <i>here</i> {rng.randrange(1000)}", side, rng), 0, seed=1)
GOLD = {each.text: each.label for each in TARGET}


def answer_all():
    write_csv(
        "out/to_label.csv", [("id", "text", "label"), *((row["id"], row["text"], GOLD[row["text"]]) for row in sheet())]
    )


def test_from_two_files_to_a_model_that_the_answers_show_to_be_better(cadcon, command):
    flags = [table("a.csv", TRAIN), "--target", table("new.csv", TARGET, ["text"]), "--epochs", "3"]
    result = command(*flags, "--ask", "60")
    assert result.status == 0, result.err
    assert (list(sheet()[0]), len(sheet()), {row["label"] for row in sheet()}) == (["id", "text", "label"], 60, {""})
    target = summary()["target"]
    assert (target["n"], target["answered"], target["accuracy"], summary()["advice"] != "use") == (300, 0, None, True)
    assert "<i>" in [each["term"] for each in target["new_terms"]]

    first, baseline = sheet(), weights("out/baseline")
    answer_all()
    result = command(*flags, "--answers", "out/to_label.csv", "--test", table("test.csv", TARGET))
    target = summary()["target"]
    assert (summary()["advice"], target["answered"], "Yes. It is better" in result.out) == ("use", 60, True), result.err
    assert target["baseline_accuracy"]["high"] < 0.5 < target["accuracy"]["low"]
    assert summary()["tests"]["test"]["n"] == sum(each.text not in {row["text"] for row in first} for each in TARGET)
    assert ([row["id"] for row in sheet()[:60]], len(sheet())) == ([row["id"] for row in first], 110)
    assert (weights("out/baseline"), sum(map(sum, summary()["by_label"]["confusion"]))) == (baseline, 60)
    assert cadcon("train", "out/config.json", "-s", "again").status == 0
    assert weights("again") == weights("out")

    Path("out/to_label.csv").unlink()
    assert command(*flags, "--force").status == 0
    assert (summary()["target"]["answered"], len(sheet())) == (60, 110), "answers outlast the sheet, and --force"

    if not find_browser():
        pytest.skip("needs Chromium")
    for width, height in ((1160, 700), (390, 800)):
        with open_page(Path("out/report.html"), width, height) as browser:
            assert browser.find_element("css selector", "h1").text.startswith("Yes.")
            assert (
                browser.execute_script("return document.querySelector('.advice').getBoundingClientRect().bottom")
                < height
            )
            assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
            assert not browser.find_elements("css selector", ".quote i"), "a text stays text"


def test_answers_that_are_noise_show_no_gain(quick):
    """A model that was scored on answers that it had learnt would get most of them right."""
    rng = Random(0)
    rows = [{"text": each.text, "label": rng.choice(["positive", "negative"])} for each in TARGET[:80]]
    train = [{"text": each.text, "label": each.label} for each in TRAIN]
    overrides = ["candidates=['linear_probe']", "priors.correction=30"]
    run = cadcon_plugin.harden(train, "out", target=rows, epochs=1, overrides=overrides, **quick)
    held_out = run.evidence["target"]["accuracy"]
    learnt = np.mean([each.label == row["label"] for each, row in zip(run.predict(rows), rows, strict=True)])
    assert held_out["low"] < 0.5 < held_out["high"] < learnt
    assert (run.advice, run.evaluate(rows)["accuracy"]) == ("untested", pytest.approx(held_out["value"]))


def test_a_column_of_predictions_is_no_answer_and_a_label_that_is_removed_is_withdrawn(command):
    flags = [table("a.csv", TRAIN), "--epochs", "1", "--target"]
    result = command(*flags, table("guessed.csv", TARGET[:30], ["text", "prediction"]))
    assert (summary()["target"]["answered"], '"prediction" is not used' in result.err) == (0, True), result.err
    Path("out/to_label.csv").unlink()
    assert "remove the labels" in command(*flags, table("new.csv", TARGET[:30]), "--test", "new.csv").err
    result = command(*flags, table("bare.csv", [*TARGET[:30], *TRAIN[:5]], ["text"]), "--test", "new.csv")
    assert (summary()["target"]["answered"], summary()["tests"]["new"]["n"], len(sheet())) == (0, 30, 30), result.err


def test_a_later_round_needs_only_the_answers_and_recover_finishes_it(quick, monkeypatch):
    numbers = {"negative": 1, "positive": 2}
    train = [{"text": each.text, "label": numbers[each.label]} for each in TRAIN]
    target = [{"id": f"n{at}", "text": each.text} for at, each in enumerate(TARGET[:60])]
    quick |= {"label_map": {"1": "0", "2": "1"}}
    cadcon_plugin.harden(train, "first", target=target, seed=5, label_names={0: "sad", 1: "glad"}, epochs=1, **quick)
    shutil.rmtree("first/candidates")
    Path("first").rename("out")
    answers = [
        {"id": f"n{at}", "label": "glad" if each.label == "positive" else "sad"} for at, each in enumerate(TARGET[:20])
    ]
    with monkeypatch.context() as patch:
        patch.setattr(LinearProbe, "solve", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            cadcon_plugin.harden(train, "out", answers=answers, **quick)
    cadcon_plugin.harden(train, "out", recover=True, **quick)
    assert summary()["target"]["learnt_from"] == 20
    kept = {each["text"]: each["label"] for each in json.loads(Path("out/answers.json").read_text())["answers"]}
    assert kept == {each.text: str(numbers[each.label] - 1) for each in TARGET[:20]}
    before = summary()
    cadcon_plugin.harden(train, "out", target=target, recover=True, **quick)
    assert summary() == before
    write_csv("out/to_label.csv", [("id", "label"), ("n50", "sad")])
    cadcon_plugin.harden(train, "out", target=target, recover=True, **quick)
    assert summary()["target"]["learnt_from"] == 21, "the folder's sheet is always read"


def test_a_new_subject_is_unfamiliar_and_more_of_the_same_is_not():
    rng = np.random.default_rng(0)
    texts = {name: [Example(f"{name} {number}") for number in range(200)] for name in ("old", "same", "new")}

    def embed(own):
        vectors = rng.normal(size=(len(own), 8)) + [[20 * text.startswith("new"), *[0] * 7] for text in own]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    assert find_unfamiliar(texts["same"], texts["old"], embed)["share"] == pytest.approx(1 / 32, abs=0.03)
    mixed = find_unfamiliar(texts["new"][:80] + texts["same"][:120], texts["old"], embed)
    assert (mixed["share"], mixed["examples"][0]) == (pytest.approx(0.4, abs=0.03), "new 0")
