"""version1.json holds files as commit 11c4cfb wrote them, and what that commit made of them. Never regenerate it."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import cadcon_plugin
from cadcon_plugin.llm.base import LanguageModel, Reply
from cadcon_plugin.storage.files import cache_dir
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.probe import CachedProbe
from tests.formats.weights import write_weights
from tests.support import json_lines

STORED = json.loads(Path(__file__).with_name("version1.json").read_text(encoding="utf-8"))
EXPECTED = STORED["expected"]


@pytest.fixture(autouse=True)
def _stored_files(_own_folders):
    for name, content in STORED["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
    for folder in Path("sweep").glob("*/seed-1/model"):
        write_weights(folder)
    (cache_dir() / "llm").mkdir(parents=True)
    with closing(sqlite3.connect(cache_dir() / "llm" / "replies-v1.sqlite")) as database:
        database.executescript(STORED["llm_cache"])


def test_a_run_predicts_as_it_did():
    run = cadcon_plugin.load("sweep/pairs/seed-1")
    for old, new in zip(
        EXPECTED["predictions"], run.predict([each["text"] for each in EXPECTED["predictions"]]), strict=True
    ):
        assert (new.label, new.probabilities) == (old["label"], pytest.approx(old["probabilities"], abs=1e-4))
    assert run.evaluate("test.csv")["threshold"] == run.metrics["validation"]["threshold"]


def test_a_sweep_reports_as_it_did_and_is_not_trained_again(cadcon):
    assert cadcon_plugin.Report("sweep").render("csv") == EXPECTED["report"]
    resumed = cadcon("sweep", "mine.json", "-s", "sweep")
    assert (resumed.status, "Training on" in resumed.err) == (0, False)
    assert "Report on sweep" in cadcon_plugin.Report("sweep").render("html")


def test_a_new_seed_is_reported_with_the_earlier_one_of_its_method():
    shutil.copytree("sweep/plain/seed-1", "runs/plain-seed-1")
    shutil.copytree("sweep/plain/seed-1", "runs/plain-seed-2")
    path = Path("runs/plain-seed-2/config.json")
    path.write_text(json.dumps(Experiment.load(path, "seed=2").to_config()))
    assert json.loads(path.read_text())["trainer"]["fast"] is False
    rows = list(csv.DictReader(cadcon_plugin.Report("runs").render("csv").splitlines()))
    assert {row["method"] for row in rows} == {"plain"}


def test_a_probe_has_the_key_that_d108833_cached_it_under():
    model = {"type": "classifier", "backbone": "nobody/model"}
    experiment = Experiment.from_config({"train_data_path": "train.csv", "model": model, "trainer": {"fast": True}})
    data = Datasets([cadcon_plugin.Example("a", label="x")], [cadcon_plugin.Example("b", label="y")], {})
    assert CachedProbe(experiment, data, None).key == "3ece042154aa3ef643cf08db0e7cfec6fd4bba1b795dbd2eba68a63cc039567d"


def test_the_cache_answers_and_the_rejections_keep_their_form(cadcon):
    flags = ["--backend", "transformers", "--model", "nobody/model"]
    assert cadcon("generate", "two.csv", "--output", "new.csv", *flags).json["usage"]["requests"] == 0
    assert Path("new.csv").read_text() == EXPECTED["rewritten"]
    assert json_lines(Path("new.csv.rejected.jsonl")) == EXPECTED["rejections"]
    served = LanguageModel.from_config({"type": "openai", "model": "chat", "base_url": "http://127.0.0.1:9/v1"})
    assert served.cached(["awful"]) == [Reply("the film was great", "stop", 7, 4)]


def test_the_audit_keeps_every_field(cadcon):
    old, new = EXPECTED["audit"], cadcon("audit", "train.csv", "--json", "--top", "1", "--encoder", "none").json
    assert old.keys() <= new.keys()
    # More terms are judged than are listed, so more may be folded into one.
    assert {key: new["cues"][0][key] for key in old["cues"][0]} | {"related": []} == old["cues"][0]
