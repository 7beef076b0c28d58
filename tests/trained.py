"""One tiny trained run, which tests of its use copy."""

import shutil
from functools import cache
from pathlib import Path

import cadcon_plugin
from tests.support import review_rows, write_csv


@cache
def _train(backbone):
    folder = Path(backbone + "-trained")
    folder.mkdir()
    header, *rows = [row[:2] for row in review_rows(192)]
    parts = {"train": rows[:96], "validation": rows[96:144], "test": rows[144:]}
    paths = {name: write_csv(folder / f"{name}.csv", [header, *part]) for name, part in parts.items()}
    config = {
        "train_data_path": paths["train"],
        "validation_data_path": paths["validation"],
        "test_sets": {"test": {"path": paths["test"]}},
        "model": {"type": "classifier", "backbone": backbone, "max_length": 128},
        "trainer": {"epochs": 5, "batch_size": 8, "learning_rate": 3e-3, "device": "cpu"},
    }
    return cadcon_plugin.train(config, folder / "run").path


def unseen_rows(count):
    """A header, and rows like those that the run trained on."""
    header, *rows = review_rows(192 + count)
    return [header, *rows[192:]]


def trained_run(tiny, folder="run"):
    """It calls a text with "good" positive, and one with "awful" negative."""
    shutil.copytree(_train(tiny("bert")), folder)
    return cadcon_plugin.load(folder, "cpu")
