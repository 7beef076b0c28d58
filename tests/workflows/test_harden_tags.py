"""Harden with several labels a row: the answers, the evidence, and the way from a file to a server."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import cadcon_plugin
from cadcon_plugin import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.reports.gains import by_label
from tests.serving.served import served
from tests.support import json_lines, review_rows, write_csv
from tests.tagged import TAGS, tagged, tagged_csv
from tests.workflows.hardened import sheet, summary

LABELS = Labels(TAGS, multi_label=True)


def test_the_table_by_tag():
    texts = [Example("t", target=own) for own in [["cast", "ending", "story"]] * 6 + [[]]]
    poor, better = [["cast"]] * 6 + [[]], [["cast", "story"]] * 6 + [["story"]]
    table = by_label(texts, poor, better, LABELS)
    assert table["tags"][2] == {
        "tag": "story",
        "n": 6,
        "found": 6,
        "given": 7,
        "baseline_found": 0,
        "baseline_given": 0,
    }
    assert table["broken"]["examples"] == [{"text": "t", "label": [], "mistake": ["story"]}]


def test_a_tagged_file_goes_through_harden_answers_threshold_export_and_serve(command, cadcon):
    rows = [(f"{text} #tv" if "cast" in tags else text, tags) for text, tags in tagged(70)]
    train, truth = tagged_csv("tags.csv", rows), dict(tagged(21, " very"))
    flags = ["--multi-label", "--epochs", 1, "--shortcut", "#tv", "--ask", 14]
    assert "rewrite needs one" in command(train, *flags, "--backend", "edit").err
    result = command(train, *flags, "--target", write_csv("new.csv", [["text"], *zip(truth)]))
    assert result.status == 0, result.err
    assert (summary()["dealt"][0], summary()["target"]["accuracy"], "Micro F1:" in result.out) == ("#tv", None, True)

    gold = [truth[row["text"]] for row in sheet()]
    typed = "".join("".join(str(TAGS.index(tag) + 1) for tag in own) + "\n" for own in gold)
    assert "14 of 14" in cadcon("label", "out", stdin=typed.encode()).out
    result = command(train, *flags, "--answers", "out/to_label.csv")
    assert result.status == 0, result.err
    facts, plain = summary(), cadcon_plugin.load("out/baseline").predict([row["text"] for row in sheet()[:14]])
    gold, guessed = LABELS.marks(gold), LABELS.marks(each.labels for each in plain)
    assert facts["target"]["baseline_micro_f1"]["value"] == pytest.approx(f1_score(gold, guessed, average="micro"))
    assert facts["target"]["baseline_accuracy"]["value"] == pytest.approx(np.all(gold == guessed, 1).mean())
    assert [each["n"] for each in facts["by_label"]["tags"]] == gold.sum(0).tolist()
    assert {"probe", "blend"} <= {each["name"] for each in facts["candidates"] if each["trained"]}
    assert "Which tags does it get wrong?" in Path("out/report.html").read_text()

    threshold = cadcon("threshold", "out", "--recall", 1, "--positive-label", "story").json["threshold"]
    assert command(train, *flags, "--recover", "--test", tagged_csv("test.csv", tagged(14, " it"))).status == 0
    assert (summary()["has_threshold"], summary()["tests"]["test"]["micro_f1"].keys() >= {"gain"}) == (True, True)
    assert cadcon("export", "out", "--output", "small").status == 0
    expected = cadcon_plugin.load("out").predict(list(truth))
    assert all(("story" in each.labels) == (each.probabilities["story"] >= threshold) for each in expected)
    with served(cadcon_plugin.Run("small").predictor()) as client:
        replies = client.post(list(truth)).json
    assert [sorted(one["label"] for one in reply if one["chosen"]) for reply in replies] == [e.labels for e in expected]


def test_a_model_with_a_threshold_that_also_declines_is_compared_on_every_test_text(command, cadcon):
    header, *rows = [row[:2] for row in review_rows(80)]
    train, flags = write_csv("a.csv", [header, *rows[:64]]), ["--epochs", 4, "-o", "candidates=[]"]
    assert command(train, *flags).status == 0
    assert cadcon("threshold", "out", "--recall", 0.9, "--positive-label", "positive").status == 0
    assert cadcon("threshold", "out", "--accuracy", 0.6).status == 0
    odd = [(f"zq{number} xj 1234 !?", "negative") for number in range(4)]
    assert None in [each.label for each in cadcon_plugin.load("out").predict([text for text, _ in odd])]
    result = command(train, *flags, "--recover", "--test", write_csv("test.csv", [header, *rows[64:], *odd]))
    scored = json_lines(Path("out/predictions/test.jsonl"))
    expected = f1_score([each["gold"] for each in scored], [each["label"] for each in scored], average="macro")
    assert (len(scored), summary()["tests"]["test"]["chosen"]) == (20, pytest.approx(expected))
    assert "texts that it declines" in " ".join(result.out.split())
