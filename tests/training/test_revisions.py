import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants, metadata_load

import cadcon_plugin
from cadcon_plugin.storage.files import read_json
from tests.training.test_recovery import assert_same_run, interrupt

OLD, NEW = "1" * 40, "2" * 40


@pytest.fixture
def publish(tiny, config, monkeypatch):
    """Puts a commit of the backbone at the head of a Hub that is only a cache."""
    model = Path("hub/models--some--model").absolute()
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(model.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    config["model"]["backbone"] = "some/model"

    def publish(commit, family):
        shutil.copytree(tiny(family), model / "snapshots" / commit)
        (model / "snapshots" / commit / "README.md").write_text("---\nlicense: apache-2.0\nbase_model: its/base\n---\n")
        (model / "refs").mkdir(exist_ok=True)
        (model / "refs/main").write_text(commit)

    return publish


def test_recovery_and_repair_use_the_commit_that_the_run_began_with(config, publish, monkeypatch):
    publish(OLD, "bert")
    cadcon_plugin.train(config, "whole")
    interrupt(config, monkeypatch, 3)
    publish(NEW, "roberta")

    cadcon_plugin.train(config, "broken", recover=True)
    assert_same_run("whole", "broken")
    os.truncate("broken/model/model.safetensors", 100)
    cadcon_plugin.train(config, "broken", recover=True)
    assert_same_run("whole", "broken")

    assert read_json(Path("broken/run.json"))["revisions"] == {"some/model": OLD}
    cadcon_plugin.train(config, "broken", "trainer.epochs=0", force=True)
    assert read_json(Path("broken/run.json"))["revisions"] == {"some/model": NEW}
    card = metadata_load("whole/model/README.md")
    assert (card["base_model"], card["license"]) == ("some/model", "apache-2.0")
