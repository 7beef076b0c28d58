"""Compare detectors on every row of SemEval's training file, each scored by a model that did not train on it.

    python -m benchmarks.statements.cross_validation runs/folds [CANDIDATE ...]   # run what the results lack
    python -m benchmarks.statements.cross_validation                              # print the table

The test file is never read. A run chooses its threshold on a tenth of its own training rows.
"""

import argparse
from pathlib import Path

import numpy as np

import cadcon_plugin
from benchmarks.commit import current_commit
from benchmarks.tables import markdown_table
from cadcon_plugin.data.splits import split_by_group
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.reports.results import RunResult
from cadcon_plugin.storage.files import read_json, write_json

KEPT = Path(__file__).parent / "results" / "cross_validation.json"
POSITIVE = "counterfactual"
SHORT_RUN = {"trainer": {"epochs": 1, "fast": True, "mixed_scoring": True}, "dataset_reader": {"label_map": None}}
MODERNBERT = {"model.backbone": "answerdotai/ModernBERT-base"}
AVERAGED = {"trainer.weight_averaging": 0.98}
CANDIDATES = {
    "RoBERTa-base": {},
    "ModernBERT-base": MODERNBERT,
    "DeBERTa-v3-base": {"model.backbone": "microsoft/deberta-v3-base"},
    "RoBERTa-base, averaged weights": AVERAGED,
    "ModernBERT-base, averaged weights": MODERNBERT | AVERAGED,
}


def folds(examples):
    """Each half as the training rows, with the other as the scored rows."""
    first, second = split_by_group(examples, 0.5, seed=0)
    return [(first, second), (second, first)]


def outcomes(name, train, scored, folder):
    """A digit for each scored row: 2 if it is a counterfactual, plus 1 if it was called one."""
    train, scored = ([{"text": each.text, "label": each.label} for each in part] for part in (train, scored))
    settings = [SHORT_RUN, CANDIDATES[name]]
    cadcon_plugin.train("semeval/detect_roberta", folder, settings, recover=True, train_data=train, test_data=scored)
    records = RunResult.read(folder).predictions("test")
    return "".join(str(2 * (each["gold"] == POSITIVE) + (each["label"] == POSITIVE)) for each in records)


def f1(digits):
    _, false_alarms, misses, hits = np.bincount(digits, minlength=4)
    return 200 * hits / (2 * hits + false_alarms + misses)


def lead(digits, reference):
    """With its 95% interval, from drawing the same rows again for both."""
    draws = np.random.default_rng(0).integers(len(digits), size=(1000, len(digits)))
    low, high = np.percentile([f1(digits[rows]) - f1(reference[rows]) for rows in draws], [2.5, 97.5])
    return f"{f1(digits) - f1(reference):+.1f} [{low:+.1f}, {high:+.1f}]"


def kept():
    runs = read_json(KEPT) if KEPT.exists() else {}
    return {name: runs[name] for name in CANDIDATES if name in runs}


def table(runs):
    found = {name: [np.array(list(fold), dtype=int) for fold in run["folds"]] for name, run in runs.items()}
    reference, rows = np.concatenate(next(iter(found.values()))), []
    for name, own in found.items():
        pooled, each = np.concatenate(own), " and ".join(f"{f1(fold):.1f}" for fold in own)
        rows.append([name, each, f"{f1(pooled):.1f}", lead(pooled, reference) if rows else ""])
    return markdown_table(["Detector", "F1 in each fold", "F1", "Δ"], rows, tight=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("candidates", nargs="*", default=list(CANDIDATES))
    arguments = parser.parse_args()
    if unknown := set(arguments.candidates) - set(CANDIDATES):
        parser.error(f"there is no candidate {min(unknown)!r}. Choose from {', '.join(map(repr, CANDIDATES))}.")
    keep_freed_memory()
    for name in arguments.candidates if arguments.folder else ():
        if name not in kept():
            commit = current_commit()
            parts = folds(read_examples(AutoReader(), "catalogue:semeval2020_task5/detection_train"))
            scored = [outcomes(name, *part, arguments.folder / f"{name}, fold {at}") for at, part in enumerate(parts)]
            write_json(KEPT, kept() | {name: {"commit": commit, "folds": scored}})
    print(table(kept()) if kept() else "No run is kept. Name a folder to train in.")


if __name__ == "__main__":
    main()
