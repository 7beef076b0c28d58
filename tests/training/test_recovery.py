import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from safetensors.torch import load_file

import cadcon_plugin
from cadcon_plugin import CadconError
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.training import checkpoints, loop, sampled_gradients
from cadcon_plugin.training.loop import TrainingLoop
from cadcon_plugin.training.run_folder import RunFolder
from tests.support import json_lines, review_rows, write_csv

# A plugin that has its process killed as the seventh step starts, which is in the second epoch.
KILLER = """
import os, signal
from cadcon_plugin.training.loop import TrainingLoop
step = TrainingLoop._step
def fatal(self, *arguments):
    if self.progress.step == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    return step(self, *arguments)
TrainingLoop._step = fatal
"""


def assert_same_run(first, second):
    weights, others = (load_file(Path(run, "model/model.safetensors")) for run in (first, second))
    assert all(weights[name].equal(others[name]) for name in weights)
    assert json_lines(Path(first, "log.jsonl")) == json_lines(Path(second, "log.jsonl"))
    assert not Path(second, "checkpoints").exists()


def interrupt(config, monkeypatch, step, during="_step", recover=False):
    """Train until Ctrl-C is pressed during a step, or the validation after it."""
    real = getattr(TrainingLoop, during)

    def pressing(self, *arguments, **named):
        if self.progress.step == step:
            signal.raise_signal(signal.SIGINT)
        return real(self, *arguments, **named)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingLoop, during, pressing)
        with pytest.raises(KeyboardInterrupt):
            cadcon_plugin.train(config, "broken", recover=recover)


@pytest.mark.parametrize(
    ("mebibytes", "seconds", "expected"), [(1, 0, True), (350, 10, False), (350, 35, True), (1900, 180, False)]
)
def test_a_large_checkpoint_waits_for_work_that_is_worth_it(mebibytes, seconds, expected):
    assert checkpoints.is_worth_writing(mebibytes << 20, seconds) == expected


def test_ctrl_c_saves_though_an_epoch_is_not_worth_a_checkpoint(config3, monkeypatch):
    cadcon_plugin.train(config3, "whole")
    monkeypatch.setattr(checkpoints, "_SMALL_BYTES", 0)
    monkeypatch.setattr(checkpoints, "_BYTES_PER_SECOND", 0)
    interrupt(config3, monkeypatch, 10)
    assert [path.name for path in Path("broken/checkpoints").iterdir()] == ["step-000000010"]
    cadcon_plugin.train(config3, "broken", recover=True)
    assert_same_run("whole", "broken")


@pytest.fixture
def config3(cadcon_config):
    """Three epochs of four steps."""
    return cadcon_config | {"trainer": cadcon_config["trainer"] | {"epochs": 3}}


def test_kill_9_in_the_second_epoch(config3, cadcon):
    Path("config.json").write_text(json.dumps(config3))
    Path("killer.py").write_text(KILLER)
    command = [sys.executable, "-m", "cadcon_plugin", "train", "config.json", "-s", "broken"]
    assert subprocess.run([*command, "--include-package", "killer"]).returncode == -signal.SIGKILL
    assert len(json_lines(Path("broken/log.jsonl"))) == 6
    with pytest.raises(CadconError, match="has not finished"):
        cadcon_plugin.load("broken")

    assert "Recovered at step 4" in cadcon("train", "config.json", "-s", "broken", "--recover").err
    cadcon_plugin.train(config3, "whole")
    assert_same_run("whole", "broken")


@pytest.mark.parametrize("step", [6, 7, 8, 12])
def test_ctrl_c_loses_no_step(config3, monkeypatch, capsys, step):
    config3["trainer"]["weight_averaging"] = 0.5 if step == 6 else None
    config3["trainer"]["fast"] = step == 7
    config3["trainer"]["fit_head"] = step in (6, 8)
    monkeypatch.setattr(sampled_gradients, "_FEWEST_ROWS", 2)
    interrupt(config3, monkeypatch, step)
    cadcon_plugin.train(config3, "broken", recover=True)
    assert f"Recovered at step {step}" in capsys.readouterr().err
    cadcon_plugin.train(config3, "whole")
    assert_same_run("whole", "broken")


def fail_in(monkeypatch, owner, name, config, fails=lambda *_: True):
    """Train until a call of this method stops the run with no chance to save, as a kill would."""
    real = getattr(owner, name)

    def failing(*arguments):
        if fails(*arguments):
            raise SystemExit
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, failing)
        with pytest.raises(SystemExit):
            cadcon_plugin.train(config, "broken")


def test_the_minutes_between_checkpoints_run_on_across_epochs(config3, monkeypatch, capsys):
    config3["trainer"] |= {"checkpoint_epochs": 100, "checkpoint_minutes": 6}
    minutes = [0]

    def takes_a_minute(training, *_):
        minutes[0] = training.progress.step
        return training.progress.step == 11

    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=lambda: 60 * minutes[0]))
    fail_in(monkeypatch, TrainingLoop, "_step", config3, takes_a_minute)
    cadcon_plugin.train(config3, "broken", recover=True)
    assert "Recovered at step 6" in capsys.readouterr().err


@pytest.mark.parametrize("patience", [None, 1])
def test_a_stop_while_testing_loses_no_training(unpaired, monkeypatch, capsys, patience):
    unpaired["trainer"] |= {"epochs": 3, "checkpoint_epochs": 100, "patience": patience}
    script_scores(monkeypatch, [0.9, 0.8, 0.7])
    fail_in(monkeypatch, RunFolder, "finish", unpaired)
    capsys.readouterr()
    cadcon_plugin.train(unpaired, "broken", recover=True)
    said = capsys.readouterr().err
    assert f"Recovered at step {8 if patience else 12}" in said
    assert ": validation" not in said


def test_ctrl_c_while_validating_loses_no_step(config3, monkeypatch, capsys):
    config3["trainer"] |= {"checkpoint_epochs": 100, "weight_averaging": 0.5}
    interrupt(config3, monkeypatch, 8, during="_validate")
    cadcon_plugin.train(config3, "broken", recover=True)
    assert "Recovered at step 8" in capsys.readouterr().err
    cadcon_plugin.train(config3, "whole")
    assert_same_run("whole", "broken")


def test_ctrl_c_is_heeded_in_an_epoch_that_has_no_step_left(config3, monkeypatch):
    interrupt(config3, monkeypatch, 8)
    interrupt(config3, monkeypatch, 8, during="_steps", recover=True)
    assert len(json_lines(Path("broken/log.jsonl"))) == 8


def test_a_half_written_checkpoint_is_passed_over(config3, monkeypatch, capsys):
    config3["trainer"]["checkpoint_minutes"] = 0
    interrupt(config3, monkeypatch, 7)
    os.truncate("broken/checkpoints/step-000000007/optimizer.safetensors", 5000)
    cadcon_plugin.train(config3, "broken", recover=True)
    assert "Recovered at step 6" in capsys.readouterr().err
    cadcon_plugin.train(config3, "whole")
    assert_same_run("whole", "broken")


def test_a_full_disk_leaves_the_previous_checkpoint(config3, monkeypatch, capsys):
    real = checkpoints.save_file

    def filling(tensors, path):
        real(tensors, path)
        if Path("broken/checkpoints/step-000000004").exists():
            os.truncate(path, 100)
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save_file", filling)
        with pytest.raises(CadconError, match="No space left.*--recover"):
            cadcon_plugin.train(config3, "broken")
    cadcon_plugin.train(config3, "broken", recover=True)
    assert "Recovered at step 4" in capsys.readouterr().err


def script_scores(monkeypatch, scores):
    """Make validation give these accuracies in turn, and record the head's weights at each."""
    heads = []

    def score(self, examples, predictions):
        if len(examples) != 8:
            return {"accuracy": 0.0}
        heads.append(self.network.classifier.weight.detach().clone())
        return {"accuracy": scores[len(heads) - 1]}

    monkeypatch.setattr(Classifier, "score", score)
    return heads


@pytest.fixture
def unpaired(config):
    return config | {"dataset_reader": "table", "test_sets": {}}


def test_the_best_epoch_survives_recovery(unpaired, monkeypatch):
    heads = script_scores(monkeypatch, [0.9, 0.8])
    interrupt(unpaired, monkeypatch, 5)
    run = cadcon_plugin.train(unpaired, "broken", recover=True)
    assert (run.metrics["best_epoch"], run.metrics["validation"]["accuracy"]) == (1, 0.9)
    assert run.model.network.classifier.weight.equal(heads[0])
    assert not heads[0].equal(heads[1])


def test_early_stopping(unpaired, monkeypatch):
    script_scores(monkeypatch, [0.5, 0.7, 0.6, 0.7, 0.99])
    metrics = cadcon_plugin.train(unpaired, "run", {"trainer": {"epochs": 9, "patience": 2}}).metrics
    assert (metrics["best_epoch"], len(metrics["epochs"])) == (2, 4)


def test_recovery_is_refused_after_a_change(config, monkeypatch):
    interrupt(config, monkeypatch, 2)
    with pytest.raises(CadconError, match="trainer.batch_size was 8 and is now 4"):
        cadcon_plugin.train(config, "broken", "trainer.batch_size=4", recover=True)
    write_csv("train.csv", review_rows(30))
    with pytest.raises(CadconError, match="the train data changed"):
        cadcon_plugin.train(config, "broken", recover=True)


@pytest.mark.parametrize(("now", "warns"), [(30, False), (20, True)])
def test_recovery_tells_when_the_augmenters_give_other_rewrites(config, monkeypatch, capsys, now, warns):
    monkeypatch.setattr(Augmentation, "report", lambda _: [{"type": "edit", "rewritten": 30}])
    interrupt(config, monkeypatch, 2)
    monkeypatch.setattr(Augmentation, "report", lambda _: [{"type": "edit", "rewritten": now}])
    cadcon_plugin.train(config, "broken", recover=True)
    assert ("began with 30 rewrites" in " ".join(capsys.readouterr().err.split())) == warns


def test_force_removes_only_what_a_run_wrote(config):
    finished = cadcon_plugin.train(config, "run").metrics
    assert cadcon_plugin.train(config, "run", recover=True).metrics == finished
    mine = [Path("run", name) for name in ("notes.txt", "model/notes.txt", "predictions/mine.jsonl")]
    for path in mine:
        path.write_text("mine")
    with pytest.raises(CadconError, match="already holds a run"):
        cadcon_plugin.train(config, "run")
    with pytest.raises(CadconError, match="could not be loaded"):
        cadcon_plugin.train(config, "run", "model.backbone=/no/such/model", force=True)
    assert cadcon_plugin.load("run").metrics == finished

    cadcon_plugin.train(config | {"test_sets": {}}, "run", force=True)
    assert all(path.read_text() == "mine" for path in mine)
    assert not Path("run/predictions/test.jsonl").exists()
    assert len(json_lines(Path("run/log.jsonl"))) == 8


def test_a_users_own_files_are_never_overwritten(config):
    Path("config.json").write_text("mine")
    with pytest.raises(CadconError, match="holds config.json, which no run wrote"):
        cadcon_plugin.train(config, ".", force=True)


def test_two_processes_cannot_write_one_folder(config):
    Path("run").mkdir()
    with FileLock("run/.lock"), pytest.raises(CadconError, match="Another process is training"):
        cadcon_plugin.train(config, "run")


def test_better_epochs_and_checkpoints_make_no_new_copy_of_the_weights(unpaired, monkeypatch):
    script_scores(monkeypatch, [0.8, 0.9])
    saved = []
    monkeypatch.setattr(checkpoints.Checkpoints, "save", lambda _, step, checkpoint: saved.append(checkpoint.tensors))
    cadcon_plugin.train(unpaired, "run")
    for part in ("model", "best"):
        first, second = ([tensor.data_ptr() for tensor in tensors[part].values()] for tensors in saved)
        assert first == second
