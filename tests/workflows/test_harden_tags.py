"""Harden with several labels a row: the answers, the evidence, and the way from a file to a server."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import cadcon_plugin
from cadcon_plugin import CadconError, Example
from cadcon_plugin.data.labels import Tags, label_key
from cadcon_plugin.evaluation.tags import memberships
from cadcon_plugin.reports.paired import micro_f1_of_few
from cadcon_plugin.workflows.hardening.answer_cells import AnswerCells
from cadcon_plugin.workflows.hardening.answers import Answers
from cadcon_plugin.workflows.hardening.asking import Sheet
from cadcon_plugin.workflows.hardening.evidence import by_label
from cadcon_plugin.workflows.hardening.labelling import ask_for_labels
from cadcon_plugin.workflows.hardening.selectors import ByAnswers, Trial
from cadcon_plugin.workflows.planning.recipes import Recipe
from tests.serving.served import served
from tests.support import json_lines, review_rows, write_csv
from tests.tagged import TAGS, tagged, tagged_csv
from tests.workflows.hardened import sheet, summary

TARGET = [Example(f"text {number}", id=str(number)) for number in range(4)]


def go(labels=Tags(TAGS), given=None, target=TARGET):
    answers = Answers(Path("out"), labels, {"cast": "the actors"}, {})
    answers.read_target(target)
    answers.read(Sheet(Path("out/to_label.csv"), answers.known(target)), "to_label.csv")
    if given:
        answers.read(Sheet(given, answers.known(target)), "the answers")
    answers.save_and_ask(target, 4, 0)
    return {each.id: sorted(each.target) for each in answers.usable()}


@pytest.mark.parametrize(
    "typed", ["cast|story", "Story; CAST", "story, the actors", "#cast #story", "['story', 'cast']", "cast|story|"]
)
def test_a_cell_holds_several_tags_or_none_and_a_blank_is_skipped(typed):
    go()
    write_csv("out/to_label.csv", [("id", "label"), (0, typed), (1, "None"), (2, " "), (3, "ending")])
    assert go() == {"0": ["cast", "story"], "1": [], "3": ["ending"]}
    assert sheet()[0]["label"] == typed


@pytest.mark.parametrize("typed", ["cast|stroy", "cast|none", "|", "cast story"])
def test_a_slip_in_a_cell_names_its_row(typed):
    with pytest.raises(CadconError, match=r"a.csv, row 2: label .* Join several tags with \|"):
        go(given=write_csv("a.csv", [("id", "label"), (0, typed)]))


@given(st.lists(st.text("ab|,;#[]\"'", min_size=1, max_size=3) | st.just("none"), unique_by=label_key), st.data())
def test_any_tags_come_back_from_their_cell(tags, data):
    cells, own = AnswerCells(Tags(tags)), {tag for tag in tags if data.draw(st.booleans())}
    assert cells.read(cells.write(own)) == own


def test_answers_come_from_lists_and_from_the_target_and_outlast_a_change_of_labels():
    target = [replace(TARGET[0], target={"cast", "story"}), replace(TARGET[1], target=()), *TARGET[2:]]
    lists = {"id": ["2", "3"], "label": [["ending"], None]}
    assert go(given=lists, target=target) == {"0": ["cast", "story"], "1": [], "2": ["ending"]}
    assert go(TAGS, target=TARGET[2:]) == {"2": ["ending"]}
    assert "multi_label" not in json.loads(Path("out/answers.json").read_text())
    assert go() == {"2": ["ending"]}


def test_in_the_terminal_keys_toggle_and_enter_saves():
    def keys():
        yield from "1232"
        assert sheet()[0]["label"] == ""
        yield "\n"
        assert sheet()[0]["label"] == "cast|story"
        # No tag; a skip; an answer that is undone; a choice that is undone; and one that is left open.
        yield from "\n" + "1s" + "3\nu" + "1u2\r" + "q"

    go()
    assert ask_for_labels(Path("out"), keys(), print) == (3, 4)
    assert [row["label"] for row in sheet()] == ["cast|story", "none", "", "ending"]
    assert ask_for_labels(Path("out"), iter("1"), print) == (3, 4)


def records(guesses, gold):
    return [{"text": "t", "labels": own, "gold": truth} for own, truth in zip(guesses, gold, strict=True)]


def test_micro_f1_is_scikit_learns_and_a_few_texts_leave_it_in_doubt():
    gold = [own for _, own in tagged(14)]
    guesses = [own[:1] or ["cast"] for own in gold]
    own, theirs, gain = micro_f1_of_few(records(gold, gold), records(guesses, gold))
    expected = f1_score(memberships(gold, TAGS), memberships(guesses, TAGS), average="micro")
    assert (own.value, theirs.value, gain.value) == pytest.approx((1, expected, 1 - expected))
    assert own.low < 0.8
    tie = micro_f1_of_few(records(gold, gold), records(gold, gold))[2]
    assert tie.low < -0.1 < 0.1 < tie.high


def test_the_table_by_tag_and_the_selectors_partial_credit():
    gold = [["cast", "ending", "story"]] * 6 + [[]]
    poor, better = [["cast"]] * 6 + [[]], [["cast", "story"]] * 6 + [["story"]]
    table = by_label(records(poor, gold), records(better, gold), Tags(TAGS))
    assert table["tags"][2] == {
        "tag": "story",
        "n": 6,
        "found": 6,
        "given": 7,
        "baseline_found": 0,
        "baseline_given": 0,
    }
    assert table["broken"]["examples"] == [{"text": "t", "label": [], "mistake": ["story"]}]
    answers = [Example("t", target=own) for own in gold]
    trials = [Trial(Recipe("a", ""), None, None, guesses) for guesses in (poor, better)]
    assert trials[1].credit(answers) == pytest.approx([0.8] * 6 + [0])
    trials[1] = replace(trials[1], guesses=[*better[:6], []])
    assert ByAnswers(otherwise=SimpleNamespace(choose=lambda own, _: own[0])).choose(trials, answers) is trials[1]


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
    gold, guessed = memberships(gold, TAGS), memberships((each.labels for each in plain), TAGS)
    assert facts["target"]["baseline_micro_f1"]["value"] == pytest.approx(f1_score(gold, guessed, average="micro"))
    assert facts["target"]["baseline_accuracy"]["value"] == pytest.approx(np.all(gold == guessed, 1).mean())
    assert [each["n"] for each in facts["by_label"]["tags"]] == gold.sum(0).tolist()
    assert {"probe", "adapted"} <= {each["name"] for each in facts["candidates"] if each["trained"]}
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
