import os
import stat
from pathlib import Path

import pytest

import cadcon_plugin
from cadcon_plugin import CadconError
from tests.support import review_rows, write_csv


@pytest.fixture
def config(config):
    config["trainer"]["epochs"] = 1
    return config


def weights(run="run"):
    return Path(run, "model/model.safetensors").read_bytes()


@pytest.mark.parametrize("lost", [["config.json"], ["config.json", "metrics.json"]])
def test_recover_never_replaces_a_model_whose_config_is_gone(config, lost):
    cadcon_plugin.train(config, "run")
    before = weights()
    for name in lost:
        Path("run", name).unlink()
    write_csv("train.csv", review_rows(20))
    with pytest.raises(CadconError, match="config.json was removed.*--force"):
        cadcon_plugin.train(config, "run", recover=True)
    assert weights() == before
    cadcon_plugin.train(config, "run", force=True)
    assert weights() != before


@pytest.mark.parametrize(
    ("name", "size"), [("model.safetensors", 9000), ("tokenizer.json", 500), ("tokenizer_config.json", None)]
)
def test_a_damaged_model_is_named_and_the_advice_mends_it(config, cadcon, name, size):
    cadcon_plugin.train(config, "run")
    before, path = weights(), Path("run/model", name)
    os.truncate(path, size) if size else path.unlink()

    result = cadcon("predict", "run", "test.csv")

    assert result.status == 2
    assert f"{path} is {'damaged' if size else 'missing'}" in result.err
    assert "trained again" in cadcon("train", *result.err.partition("cadcon-train")[2].split()).err
    assert weights() == before
    assert cadcon("predict", "run", "test.csv").status == 0


def test_a_sweep_counts_no_damaged_run_as_done(cadcon, sweep_file):
    arguments = ("sweep", sweep_file(keep_models=True), "-s", "sweep")
    cadcon(*arguments)
    before = weights("sweep/plain/seed-2")
    os.truncate("sweep/plain/seed-2/model/model.safetensors", 9000)
    assert "of which 1 are done" in cadcon(*arguments).err
    assert weights("sweep/plain/seed-2") == before

    Path("sweep/plain/seed-1/config.json").unlink()
    assert "config.json was removed" in cadcon(*arguments).err


@pytest.mark.parametrize("override", ["model.backbone=run/model", "train_data_path=run/predictions/test.jsonl"])
def test_force_never_removes_what_the_new_run_reads(config, override):
    cadcon_plugin.train(config, "run")
    before = weights()
    with pytest.raises(CadconError, match="which training into run would replace"):
        cadcon_plugin.train(config, "run", override, force=True)
    assert weights() == before


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600)])
def test_weights_follow_the_umask(config, umask, mode):
    old = os.umask(umask)
    try:
        cadcon_plugin.train(config, "run")
    finally:
        os.umask(old)
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("run").rglob("*") if path.is_file()} == {mode}
