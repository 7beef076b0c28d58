"""Plant a shortcut in real reviews, see whether the audit finds it, and train with and without CADCon.

    python -m benchmarks.shortcuts.planted runs/planted
    cadcon report runs/planted/sweep --every-run

The reviews and their rewrites are the shortest of imdb_human. A rewrite keeps the planted word, as a writer who was
asked to flip the sentiment would. The settings were fixed before the first run, and none was tuned.
"""

import argparse
from pathlib import Path
from random import Random

from benchmarks.commit import current_commit
from cadcon_plugin import find_shortcuts
from cadcon_plugin.catalogue import catalogue_rows
from cadcon_plugin.storage.files import write_json_lines
from cadcon_plugin.sweeps.sweep import sweep

WORD = "Tuesday"
AS_IN_TRAINING = {"positive": 0.8, "negative": 0.05}
REVERSED = {"positive": 0.05, "negative": 0.8}


def write_planted(path: Path, split: str, size: int, shares: dict[str, float]) -> str:
    """Open each label's share of the shortest reviews with the word."""
    rows = sorted(catalogue_rows(f"imdb_human/{split}"), key=lambda row: len(row["text"]))
    rng = Random(0)
    planted = []
    for label, share in shares.items():
        for row in [row for row in rows if row["label"] == label][: size // 2]:
            opening = f"{WORD}: " if rng.random() < share else ""
            planted.append(row | {column: opening + row[column] for column in ("text", "counterfactual")})
    write_json_lines(path, planted)
    return str(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()
    folder = arguments.folder
    print(f"At commit {current_commit()}:")

    train = write_planted(folder / "train.jsonl", "train", 240, AS_IN_TRAINING)
    for rank, shortcut in enumerate(find_shortcuts(train, top=3, encoder="none").shortcuts, 1):
        print(f"{rank}. {shortcut.term} ({shortcut.label}): z {shortcut.z:.1f}, {shortcut.verdict}", flush=True)

    tni = {"type": "tni", "non_causal_tags": ["ADP", "CONJ", "DET", "PRON", "PRT"]}
    config = {
        "base": {
            "train_data_path": train,
            "validation_data_path": write_planted(folder / "validation.jsonl", "validation", 40, AS_IN_TRAINING),
            "test_sets": {
                "planted": {"path": write_planted(folder / "test.jsonl", "test", 100, AS_IN_TRAINING)},
                "reversed": {
                    "path": write_planted(folder / "reversed.jsonl", "test", 100, REVERSED),
                    "kind": "out_of_domain",
                    "dataset_reader": {"type": "table"},
                },
            },
            "model": {"type": "classifier", "backbone": "sentence-transformers/all-MiniLM-L6-v2", "max_length": 64},
            "trainer": {"epochs": 3, "batch_size": 8, "learning_rate": 1e-4},
        },
        "methods": [
            {"name": "plain", "overrides": {"use_counterfactuals": False}},
            {"name": "CADCon", "wrap": {"type": "triplet", "weight": 0.5}, "overrides": {"augmenters": [tni]}},
        ],
        "seeds": arguments.seeds,
        "shortcuts": 3,
        "workers": 0,
    }
    sweep(config, folder / "sweep")


if __name__ == "__main__":
    main()
