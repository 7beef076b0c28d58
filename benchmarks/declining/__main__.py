"""`cadcon threshold --accuracy` on two sets of intents: python -m benchmarks.declining FOLDER. It prints the table."""

import json
import sys
from itertools import product
from pathlib import Path

from sklearn.metrics import roc_auc_score

import cadcon_plugin
from benchmarks.commit import current_commit
from benchmarks.declining.tasks import MODELS, TASKS
from benchmarks.tables import markdown_table, spread

RESULTS = Path(__file__).with_name("results.jsonl")
SEEDS = (1, 2, 3)
WANTED = (0.9, 0.95)


def measure(folder, task_name, model, seed):
    task = TASKS[task_name](seed)
    run = cadcon_plugin.train(
        MODELS[model] | {"seed": seed}, folder, train_data=task.train, validation_data=task.validation, force=True
    )
    result = {"task": task_name, "model": model, "seed": seed, "commit": current_commit(), "promises": {}}
    for wanted in WANTED:
        try:
            expected = run.choose_threshold(accuracy=wanted)["coverage"]
        except cadcon_plugin.CadconError as error:
            result["promises"][wanted] = {"refused": str(error)}
            continue
        fresh, other = (run.predict([row["text"] for row in rows]) for rows in (task.fresh, task.other))
        pairs = list(zip(fresh, (row["label"] for row in task.fresh), strict=True))
        right = [each.label == gold for each, gold in pairs if each.label]
        result["promises"][wanted] = {
            "expected_coverage": expected,
            "coverage": len(right) / len(fresh),
            "accuracy": sum(right) / len(right),
            "other_declined": sum(each.label is None for each in other) / len(other),
        }
        # The wanted accuracy only shifts the doubts, so these are the same for each.
        is_other, both = [0] * len(fresh) + [1] * len(other), fresh + other
        result["accuracy_without_declining"] = sum((a.label or a.withheld) == gold for a, gold in pairs) / len(pairs)
        result["auroc"] = roc_auc_score(is_other, [each.doubt for each in both])
        result["auroc_of_probability"] = roc_auc_score(is_other, [-max(each.probabilities.values()) for each in both])
    return result


def kept():
    return [json.loads(line) for line in RESULTS.read_text().splitlines()] if RESULTS.exists() else []


def tables(results):
    def mean(records, key):
        values = [100 * each[key] for each in records if key in each]
        return spread(values) if values else "-"

    ranking, promises = [], []
    for task, model in product(TASKS, MODELS):
        own = [each for each in results if (each["task"], each["model"]) == (task, model)]
        keys = ("accuracy_without_declining", "auroc_of_probability", "auroc")
        ranking.append([task, model, *(mean(own, key) for key in keys)])
        for wanted in WANTED:
            made = [each["promises"][str(wanted)] for each in own]
            each_seed = ", ".join(f"{100 * each['accuracy']:.1f}" if "accuracy" in each else "refused" for each in made)
            shares = (mean(made, key) for key in ("expected_coverage", "coverage", "other_declined"))
            promises.append([task, model, f"{100 * wanted:g}", each_seed, *shares])
    first = ["Task", "Model", "Accuracy on all", "AUROC, largest probability", "AUROC, doubt"]
    second = ["Task", "Model", "Wanted", "Accuracy, each seed", "Said it would answer", "Answered", "Others declined"]
    return f"{markdown_table(first, ranking)}\n\n{markdown_table(second, promises)}"


if __name__ == "__main__":
    current_commit()
    done = {(each["task"], each["model"], each["seed"]) for each in kept()}
    for seed, task, model in product(SEEDS, TASKS, MODELS):
        if (task, model, seed) not in done:
            record = measure(Path(sys.argv[1], f"{task}-{model}-{seed}"), task, model, seed)
            with RESULTS.open("a") as file:
                file.write(json.dumps(record) + "\n")
    print(tables(kept()))
