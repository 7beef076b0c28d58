import json
import os
from pathlib import Path

import pytest

import cadcon_plugin
from cadcon_plugin import CadconError
from tests.formats.test_hardened import contents
from tests.reports.made_up_runs import write_run
from tests.trained import trained_run


def append(path, text=" "):
    with open(path, "a") as file:
        file.write(text)


@pytest.mark.parametrize("damaged", ["model/model.safetensors", "model/tokenizer.json", "metrics.json"])
def test_recover_mends_the_damaged_file_and_touches_no_other(config, damaged):
    run = cadcon_plugin.train(config, "run")
    run.choose_threshold(recall=1, label="positive")
    run.evaluate("test.csv", by="label", save=True)
    append("run/model/README.md", "Ask me before you use this.")
    append("run/predictions/test.jsonl", "checked")
    before = contents("run")
    os.truncate(f"run/{damaged}", 100)

    assert cadcon_plugin.train(config, "run", recover=True).metrics["test"] == run.metrics["test"]

    after = contents("run")
    rewritten = {"metrics.json", "run.json"} if damaged == "metrics.json" else set()
    assert {name for name in before | after if before.get(name) != after.get(name)} == rewritten


@pytest.mark.parametrize("name", ["model/README.md", "predictions/test.jsonl", "config.json", "log.jsonl"])
def test_force_stops_at_a_file_that_the_user_changed(tiny, name):
    run = trained_run(tiny)
    append(f"run/{name}")
    before = contents("run")
    with pytest.raises(CadconError, match=f"holds {name}, which .* has been changed since"):
        cadcon_plugin.train(run.config, "run", "trainer.epochs=0", force=True)
    assert contents("run") == before
    Path("run", name).rename("mine")
    assert cadcon_plugin.train(run.config, "run", "trainer.epochs=0", force=True).metrics["best_epoch"] == 0


def test_a_run_is_made_again_from_its_own_edited_config(tiny):
    run = trained_run(tiny)
    Path("run/config.json").write_text(json.dumps(run.config | {"trainer": {"epochs": 0}}))
    Path("run/checkpoints/step-best").mkdir(parents=True)
    assert cadcon_plugin.train("run/config.json", "run", force=True).metrics["best_epoch"] == 0
    assert Path("run/checkpoints/step-best").exists()


def test_a_new_test_set_does_not_take_the_name_of_a_users_file(tiny):
    run = trained_run(tiny)
    Path("run/predictions/mine.jsonl").write_text("mine")
    with pytest.raises(CadconError, match="predictions/mine.jsonl, which no run wrote"):
        cadcon_plugin.train(run.config | {"test_sets": {"mine": run.config["test_sets"]["test"]}}, "run", force=True)


@pytest.mark.parametrize("chosen_first", [False, True])
def test_a_threshold_set_by_hand_is_not_replaced_or_reset(cadcon, tiny, chosen_first):
    run = trained_run(tiny)
    if chosen_first:
        run.calibrate()
    mine = '{"format_version": 1, "temperature": 1, "label": "positive", "threshold": 0.123}'
    Path("run/model/decision.json").write_text(mine)
    for command in ("threshold run --reset", "threshold run --recall 0.9", "train run/config.json -s run --force"):
        assert "holds model/decision.json" in cadcon(*command.split()).err
    assert Path("run/model/decision.json").read_text() == mine
    Path("run/model/decision.json").unlink()
    assert cadcon_plugin.load("run").predict("the film was good")[0].label == "positive"


def test_a_sweep_leaves_the_users_files(cadcon, sweep_file):
    assert cadcon("sweep", sweep_file(seeds=[1]), "-s", "out").status == 0
    model = Path("out/plain/seed-1/model")
    (model / "notes.txt").write_text("mine")
    append(model / "README.md")
    assert cadcon("sweep", sweep_file(seeds=[1], keep_models=False), "-s", "out").status == 0
    assert {path.name for path in model.iterdir()} == {"notes.txt", "README.md"}
    assert "of which 1 are done" in cadcon("sweep", "mine.json", "-s", "out").err

    before = contents("out")
    assert "holds model/README.md" in cadcon("sweep", "mine.json", "-s", "out", "-o", "trainer.epochs=2", "-f").err
    assert contents("out") == before
    Path("out/sweep.json").write_text(json.dumps(json.loads(before["sweep.json"]) | {"note": "mine"}))
    assert "sweep.json has been changed" in cadcon("sweep", "mine.json", "-s", "out").err


def test_a_report_replaces_only_its_own_unchanged_file(cadcon):
    write_run("runs/a", {"test": "1101"})
    command = ("report", "runs", "--output", "notes.md")
    Path("notes.md").write_text("mine")
    assert (cadcon(*command).status, Path("notes.md").read_text()) == (2, "mine")
    assert [cadcon(*command, "--force").status, cadcon(*command).status] == [0, 0]
    append("notes.md", "mine")
    assert "has been changed" in cadcon(*command).err
