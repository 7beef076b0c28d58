"""The runs as they are kept: a line for each, with a letter for its label of each test text, and no text."""

import json
from pathlib import Path
from string import ascii_lowercase

from benchmarks.seven_shifts.tasks import read
from sklearn.metrics import accuracy_score, f1_score

from benchmarks.commit import current_commit
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.storage.files import json_line

KEPT = Path(__file__).with_name("results.jsonl")


def kept():
    runs = map(json.loads, KEPT.read_text(encoding="utf-8").splitlines()) if KEPT.exists() else ()
    return {(run["task"], run["method"], run["seed"]): run for run in runs}


def is_kept(job, method):
    return (job.task, method, job.seed) in kept()


def scores_in_domain(test, guessed):
    gold = [each.label for each in test]
    return {"macro_f1": f1_score(gold, guessed, average="macro"), "accuracy": accuracy_score(gold, guessed)}


def keep(job, method, predict, **facts):
    letters = dict(zip(labels_of(read(job.task, "train")), ascii_lowercase, strict=False))
    test = read(job.task, "target_test")
    run = {"task": job.task, "method": method, "seed": job.seed, "commit": current_commit(), **facts}
    run["gold"] = "".join(letters[each.label] for each in test)
    run["guessed"] = "".join(letters[label] for label in predict(test))
    with KEPT.open("a", encoding="utf-8") as file:
        file.write(json_line(run))
