"""`evaluate`, `threshold` and `calibrate` on a harden folder, round after round."""

import json
import shutil
from pathlib import Path

import pytest

from tests.planted import reviews, tagged
from tests.support import json_lines, write_csv
from tests.workflows.hardened import sheet, summary, table

TARGET = reviews(200, lambda text, side, rng: tagged(f"{text} {rng.randrange(1000)}", side, rng), 0, seed=1)
GOLD = {each.text: each.label for each in TARGET}


def answer(path):
    """One answer in ten is that no label fits, which nothing in the text shows."""
    rows = [(row["id"], row["text"], GOLD[row["text"]] if at % 10 else "(none)") for at, row in enumerate(sheet(path))]
    write_csv(path, [("id", "text", "label"), *rows])


def test_a_goal_rests_on_held_out_answers_and_outlasts_the_model(cadcon, command, tmp_path, monkeypatch):
    Path("p").mkdir()
    monkeypatch.chdir("p")
    flags = ["--target", table("new.csv", TARGET, ["text"]), "--epochs", "1", "--ask", "60"]
    assert command(table("a.csv", reviews(120, tagged, agreement=1)), *flags).status == 0
    answer("out/to_label.csv")
    shutil.copy("out/to_label.csv", "first.csv")
    monkeypatch.chdir(tmp_path)
    second = cadcon("harden", "p/a.csv", "-s", "p/out", "--answers", "p/out/to_label.csv")
    assert second.status == 0, second.err

    scores = cadcon("evaluate", "p/out", "p/first.csv").json
    assert (scores["held_out"], scores["per_label"]["(none)"]["n"]) == (60, 6)
    assert scores["accuracy"] == pytest.approx(summary("p/out")["target"]["accuracy"]["value"], abs=0.02)
    assert cadcon("calibrate", "p/out/baseline").json["chosen_on"] == "validation"
    assert cadcon("threshold", "p/out", "--accuracy", 0.7).json["chosen_on"] == "answers"

    shutil.move("p", "q")
    assert cadcon("calibrate", "q/out/baseline").status == 0
    answer("q/out/to_label.csv")
    monkeypatch.chdir("q")
    third = cadcon("harden", "a.csv", "-s", "out", "--answers", "out/to_label.csv")
    assert third.status == 0, third.err
    assert (summary()["goal"]["met"], summary()["goal"]["goals"]) == (True, {"accuracy": 0.7})
    assert json.loads(Path("out/model/decision.json").read_text())["goals"] == {"accuracy": 0.7}
    table("some.csv", TARGET[:40], ["text"])
    predicted = json_lines(cadcon("predict", "out", "some.csv", "--explain").out)
    assert {each["declined"] for each in predicted} == {True, False}
    assert any(each["explanation"] for each in predicted)
