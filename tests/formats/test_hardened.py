import csv
import os
from pathlib import Path

import numpy as np
import pytest

import cadcon_plugin
from cadcon_plugin import Example, FitContext
from cadcon_plugin.augmenters.editing.judge import FileJudge
from cadcon_plugin.training.helper_trainer import CachedHelperTrainer
from tests.formats.hardened import STORED, write_editors_cache, write_export, write_harden_folder

EXPECTED = STORED["expected"]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def rows(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.mark.parametrize("folder", ["hardened", "hardened/baseline", "export"])
def test_it_predicts_as_it_did_with_its_threshold_and_temperature(folder):
    write_export() if folder == "export" else write_harden_folder()
    for run in (cadcon_plugin.Run(folder, "cpu"), cadcon_plugin.load(folder, "cpu")):
        for old, new in zip(EXPECTED[folder], run.predict([each["text"] for each in EXPECTED[folder]]), strict=True):
            assert (new.label, new.probabilities) == (old["label"], pytest.approx(old["probabilities"], abs=1e-4))


def test_mending_its_weights_keeps_every_file_and_force_keeps_hardens(cadcon):
    write_harden_folder()
    os.truncate("hardened/model/model.safetensors", 900)
    before = contents("hardened")
    advice = cadcon("predict", "hardened", "test.csv").err.partition("cadcon-train")[2].split()

    assert cadcon("train", *advice).status == 0

    after = contents("hardened")
    assert after.keys() == before.keys()
    hardens = ["shortcuts.csv", "report.html", "harden.json"]
    assert all(after[name] == before[name] for name in [*hardens, "model/decision.json", "config.json"])
    assert cadcon("predict", "hardened", "test.csv").status == 0
    assert cadcon("train", "hardened/config.json", "-s", "hardened", "--force", "-o", "trainer.epochs=0").status == 0
    assert all(Path("hardened", name).read_bytes() == before[name] for name in hardens)
    assert not Path("hardened/model/decision.json").exists()


def test_its_threshold_can_be_chosen_again_and_forgotten(cadcon):
    write_harden_folder()
    before = cadcon_plugin.load("hardened", "cpu").model.adjustment.threshold
    assert cadcon("threshold", "hardened", "--recall", "0.7").json["threshold"] == pytest.approx(before, abs=1e-5)
    assert cadcon("threshold", "hardened", "--reset").status == 0
    assert not Path("hardened/model/decision.json").exists()


def test_the_editors_judge_is_not_trained_again():
    write_editors_cache()
    examples = [Example(row["text"], label=row["label"]) for row in rows(STORED["files"]["reviews.csv"])]
    judge = FileJudge(examples, FitContext(helper_trainer=CachedHelperTrainer("cpu")), "tiny/judge")
    # Some processors run the judge in bf16.
    np.testing.assert_allclose(judge.scores(examples[:8]), EXPECTED["judge"], atol=0.03)


def test_the_editors_edits_are_not_made_again(cadcon):
    write_editors_cache()
    result = cadcon(
        "generate", "reviews.csv", "--output", "out.csv", "--judge", "tiny/judge", "--filler", "tiny/filler"
    )
    assert result.json["usage"] == {"edited": 0, "cached": 48}
    # Cached edits that go nearly all one way are no longer written.
    kept = [row for row in rows(Path("out.csv").read_text(encoding="utf-8-sig")) if row["counterfactual"]]
    before = [row for row in rows(EXPECTED["edited"]) if row["counterfactual"]]
    assert kept == [row for row in before if row in kept]
    assert len(before) - len(kept) == result.json["rejected"]["lopsided"]
