from dataclasses import replace
from pathlib import Path

import pytest

import cadcon_plugin
from cadcon_plugin.audit.reasons import Reason, Rule, Ruling
from cadcon_plugin.commands.harden import command as harden_command
from cadcon_plugin.training.loop import TrainingLoop
from cadcon_plugin.workflows.hardening.harden import harden
from cadcon_plugin.workflows.planning import budget
from cadcon_plugin.workflows.planning import plan as planning
from cadcon_plugin.workflows.planning.plan import Schedule
from cadcon_plugin.workflows.planning.recipes import PLAIN
from cadcon_plugin.workflows.planning.remedies import Remedies
from tests.planted import reviews, tagged
from tests.support import json_lines, review_rows, write_csv
from tests.workflows.hardened import summary, table, weights

SCHEDULE = Schedule(240, 2, 8000, 2)


def test_from_a_file_to_a_sturdier_model_and_back_again_with_a_correction(cadcon, command):
    table(
        "a.csv",
        reviews(400, lambda text, side, rng: tagged(text, side, rng) + " <b>" * (rng.random() < 0.5), agreement=1),
    )
    table("against.csv", reviews(100, tagged, agreement=0, seed=1), ("words", "answer"))
    result = command("a.csv", "--test", "against.csv")
    assert result.out.startswith("\nShould I use this model? Yes, if your test"), result.err
    assert summary()["advice"] == "untested", "a test chooses nothing, and edited texts show no gain"
    test = summary()["tests"]["against"]
    assert (test["baseline"] < 0.2, test["chosen"] > 0.9, test["gain"]["low"] > 0.5) == (True, True, True)
    assert summary()["chosen"] in [each["name"] for each in summary()["candidates"][1:]]
    assert cadcon("evaluate", "out", "against.csv").json["macro_f1"] == test["chosen"]
    assert cadcon_plugin.load("out/baseline").predict(["an awful film #xq"])[0].label == "positive"
    assert not list(Path("out/candidates").glob("*/predictions")), "test files choose nothing"
    page = Path("out/report.html").read_text()
    assert ("#xq" in page, "&lt;b&gt;" in page) == (True, True)

    assert cadcon("train", "out/config.json", "-s", "again").status == 0
    assert weights("again") == weights("out") != weights("out/baseline")

    assert "--recover" in command("a.csv").err
    trained_at = Path("out/baseline/model/model.safetensors").stat().st_mtime_ns
    Path("out/shortcuts.csv").write_text(Path("out/shortcuts.csv").read_text().replace(",shortcut,", ",cue,"))
    with Path("out/shortcuts.csv").open("a") as file:
        file.write("film,,cue,It is our trade.\n")
    assert "--verdicts" in command("a.csv", "--test", "against.csv", "--recover").err
    command("a.csv", "--test", "against.csv", "--verdicts", "out/shortcuts.csv")
    assert (summary()["dealt"], summary()["candidates"][0]["weight"]) == ([], 0.5), "the baseline is a member again"
    assert Path("out/baseline/model/model.safetensors").stat().st_mtime_ns == trained_at
    assert command("a.csv", "--test", "against.csv", "--recover").status == 0
    assert summary()["dealt"] == [], "corrections hold until --force"
    assert "Your reason: It is our trade." in Path("out/shortcuts.csv").read_text()


def test_coming_back_with_a_test_file_trains_nothing_and_loses_nothing(cadcon, command):
    assert command(table("a.csv", reviews(100, tagged)), "--epochs", "1").status == 0
    assert cadcon("threshold", "out", "--positive-label", "positive", "--recall", "0.9").status == 0
    result = command("a.csv", "--epochs", "1", "--recover", "--test", table("b.csv", reviews(40, tagged, seed=1)))
    assert (result.status, "Training on" in result.err, list(summary()["tests"])) == (0, False, ["b"]), result.err
    scored = json_lines(Path("out/predictions/b.jsonl"))
    by_threshold = cadcon_plugin.load("out").predict([each["text"] for each in scored])
    assert [each["label"] for each in scored] == [each.label for each in by_threshold]
    assert Path("out/model/decision.json").exists()
    assert cadcon("predict", "out", "a.csv", "--output", "out/shortcuts.csv").status == 2
    assert "would be replaced" in command("a.csv", "--force", "--backbone", "out/model").err


def test_a_frame_keeps_its_columns_and_a_false_start_is_not_in_the_way(quick):
    rows = [
        {"body": each.text, "text": "no", "stars": 5 if each.label == "positive" else 1} for each in reviews(60, tagged)
    ]
    rows[0]["stars"] = 2
    Path("empty").mkdir()
    with pytest.raises(cadcon_plugin.CadconError, match="could not be loaded"):
        harden(rows, "out", text="body", **quick | {"backbone": "empty"})
    run = harden(rows, "out", text="body", epochs=1, seed=-1, **quick)
    assert (run.predict(rows)[0].text, run.evaluate(rows)["n"]) == (rows[0]["body"], 60)
    with pytest.raises(cadcon_plugin.CadconError, match="validation data has one label"):
        harden(rows, "other", text="body", validation=rows[1::2], **quick)


def test_it_goes_on_after_a_stop_to_the_same_model(quick, monkeypatch):
    rows = [{"text": each.text, "label": each.label} for each in reviews(120, tagged)]
    whole = harden(rows, "whole", epochs=2, quiet=True, **quick)
    step, steps = TrainingLoop._step, []

    def failing(self, *arguments):
        steps.append(1)
        if len(steps) == 20:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(TrainingLoop, "_step", failing)
    with pytest.raises(KeyboardInterrupt):
        harden(rows, "out", epochs=2, **quick)
    with pytest.raises(cadcon_plugin.CadconError, match="data changed|train_data_path"):
        harden(rows[2:], "out", epochs=2, recover=True, **quick)
    assert weights(harden(rows, "out", epochs=2, recover=True, **quick).path) == weights(whole.path)
    assert len(steps) < 20 + 2 * 12, "the baseline's 12 steps, and the candidate's first epoch, are not repeated"


def test_many_labels_and_pairs(quick):
    rows = [
        {"premise": each.text, "hypothesis": f"so {number % 7}" + " #xq" * (number % 3 == 0), "label": number % 3}
        for number, each in enumerate(reviews(100, lambda text, side, rng: text))
    ]
    run = harden(rows, "out", epochs=1, label_names={0: "same"}, tests={"few": rows[:9]}, **quick)
    assert (run.model.labels, summary()["dealt"][0] in ("#xq", "(hashtags)"), list(run.metrics["test"])) == (
        ["0", "1", "2"],
        True,
        ["few"],
    )


def test_with_a_back_end_the_methods_that_need_rewrites_compete(command, server):
    write_csv("a.csv", [row[:2] for row in review_rows(64)])
    result = command(
        "a.csv", "--epochs", "1", "--backend", "openai", "--model", "chat", "--base-url", server.url, "--task", "taste"
    )
    assert result.status == 0, result.err
    assert [each["name"] for each in summary()["candidates"]][:3] == ["baseline", "recommended", "CADCon"]
    assert "in taste" in server.prompts[0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label-names", "x=y"], '--label-names: label "x" is not one of'),
        (["--shortcut", "a", "--cue", "a"], "Keep one verdict"),
        (["--recover", "--force"], "Pass one of them"),
        (["--backend", "edit", "--model", "m"], "Only a language model takes --model"),
        (["--backend", "openai"], "--backend and --model"),
        (["--answers", "a.csv"], "--answers labels target texts. Give those with --target"),
        (["--target", "missing.csv"], "missing.csv"),
        (["-o", "candidates.0.type=lniear_probe"], 'Did you mean "linear_probe"?'),
        (["-o", "priors.members=-1"], "priors.members is -1"),
        (["--model", "m"], "--backend none writes no rewrites"),
        (["--against", "missing"], "--against compares on target texts"),
        (["--add-label", "neutral", "--single"], "Only the blend can learn neutral"),
        (["--rename", "postive=good"], 'Did you mean "positive"?'),
        (["--backbone", "."], "could not be loaded"),
    ],
)
def test_a_mistake_leaves_nothing_in_the_way(command, flags, message):
    result = command(table("a.csv", reviews(40, tagged)), *flags)
    assert (result.status, message in result.err, list(Path().glob("out/*"))) == (2, True, [])


def test_the_users_own_files_are_not_written_over(command):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    assert "which harden did not write" in command(table("a.csv", reviews(40, tagged)), "--force").err
    assert Path("out/report.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("rows", "backbone", "expected"), [(2000, "minilm", True), (2001, "minilm", None), (2000, "roberta_base", None)]
)
def test_the_head_is_fitted_first_only_where_that_was_measured(rows, backbone, expected):
    train = reviews(rows, tagged)
    plan = planning.make_plan(train, PLAIN, backbone, None, None, "cpu", smallest=True)
    assert budget.baseline_settings(plan, train, SCHEDULE, "cpu")["trainer"].get("fit_head") is expected


@pytest.mark.parametrize(("minutes", "held_out"), [(None, 2000), (1, 200), (3, 300), (60, 2000)])
def test_a_short_budget_is_not_spent_on_validation(minutes, held_out):
    assert 100_000 * budget.validation_fraction(100_000, minutes) == pytest.approx(held_out)


def test_a_candidate_that_would_overrun_is_left_out(command, monkeypatch):
    monkeypatch.setattr(budget.Clock, "elapsed", 598)
    result = command(table("a.csv", reviews(100, tagged)), "--minutes", "10", "--epochs", "1")
    assert [each["trained"] for each in summary()["candidates"]] == [True, False, False]
    assert "would not have ended within --minutes" in " ".join(result.out.split())


def test_a_finished_candidate_needs_no_time_unless_its_settings_changed(command, monkeypatch):
    arguments = (table("a.csv", reviews(100, tagged)), "--minutes", "10", "--epochs", "1", "-o")
    command(*arguments, "candidates=['remedy', 'linear_probe']")
    monkeypatch.setattr(budget.Clock, "elapsed", 598)
    result = command(*arguments, "candidates=['remedy', {type: 'linear_probe', model: {strength: 2}}]")
    assert [each["trained"] for each in summary()["candidates"]] == [True, True, False], "only the probe has changed"
    assert "probe is left out, because it would not end within --minutes" in result.err


def test_a_config_chooses_the_candidates_and_people_s_rewrites_count_as_evidence(command):
    write_csv("a.csv", review_rows(128))
    result = command("a.csv", "--epochs", "1", "-o", "candidates=['recommended']", "--human-rewrites")
    assert [each["name"] for each in summary()["candidates"]] == ["baseline", "recommended"], result.err
    assert (summary()["validation"]["rewrites"]["n"], "People’s rewrites" in result.out) == (26, True)
    assert "no other candidate has" in command("a.csv", "--epochs", "1", "-o", "candidates=['cadcon', 'cadcon']").err


def test_a_weak_shortcut_that_the_user_names_is_dealt_and_their_cue_is_not():
    texts = reviews(200, lambda text, side, rng: f"{text} #xq" if rng.random() < 0.1 else text)
    for verdict, dealt in (("shortcut", ["#xq"]), ("cue", [])):
        hints = cadcon_plugin.Hints(encoder="none", verdicts={"#xq": verdict})
        assert Remedies.of(cadcon_plugin.Audit().run(texts, hints).findings, hints.verdicts).dealt == dealt


def test_a_topic_that_vanished_is_not_moved_unless_the_user_names_it():
    hints = cadcon_plugin.Hints(encoder="none")
    found = next(each for each in cadcon_plugin.Audit().run(reviews(200, tagged), hints).findings if each.term == "#xq")
    topic = replace(found, ruling=Ruling("shortcut", Reason(Rule.TOPIC_GONE), entangled=True))
    assert (Remedies.of([topic]).dealt, Remedies.of([topic]).balanced) == ([], ["#xq"])
    assert Remedies.of([topic], {"#xq": "shortcut"}).dealt == ["#xq"]


def test_help_fits_a_screen_and_help_all_has_every_flag(cadcon):
    short, whole = (cadcon("harden", flag).out for flag in ("--help", "--help-all"))
    assert (len(short.splitlines()) <= 24, "--target" in short, "--base-url" in short) == (True, True, False)
    assert all(option.opts[-1] in whole for option in harden_command.params[1:])
