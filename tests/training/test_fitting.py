from pathlib import Path

import pytest

import cadcon_plugin
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import fit


def test_fitting_in_memory_is_quiet_writes_nothing_and_equals_a_run(cadcon_config, capsys):
    experiment = Experiment.load(cadcon_config)
    data, before = load_datasets(experiment), sorted(Path().rglob("*"))
    capsys.readouterr()
    fitted = fit(experiment, data, quiet=True)
    assert (capsys.readouterr().err, sorted(Path().rglob("*"))) == ("", before)
    run = cadcon_plugin.train(cadcon_config, "run")
    assert fitted.metrics["test"] == run.metrics["test"]
    # Scoring batches the originals with their rewrites, which moves the last digit on some processors.
    for scored, predicted in zip(fitted.tests["test"].predictions, run.predict(data.tests["test"]), strict=True):
        assert scored.probabilities == pytest.approx(predicted.probabilities, abs=1e-6)


def test_a_library_call_leaves_the_allocator_alone(config, monkeypatch):
    opened = []
    monkeypatch.setattr("cadcon_plugin.hardware.allocator.platform.libc_ver", lambda: opened.append(True) or ("", ""))
    cadcon_plugin.train(config, "run").predict(["good"])
    assert opened == []
