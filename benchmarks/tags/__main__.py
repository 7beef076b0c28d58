"""Several labels a row, on GoEmotions: python -m benchmarks.tags FOLDER [setfit] [harden]. It prints the table."""

import json
import sys
import time
from itertools import product
from pathlib import Path

from sklearn.metrics import f1_score

from benchmarks.commit import current_commit
from benchmarks.tables import markdown_table, spread
from benchmarks.tags.methods import METHODS, gold, sample
from cadcon_plugin.data.labels import labels_of

RESULTS = Path(__file__).with_name("results.jsonl")
SIZES, TEST_ROWS, SEEDS = (1000, 5000), 2000, (1,)
AVERAGES = ("micro", "macro")


def measure(folder, method, size, seed):
    given, test = sample("train", size), sample("test", TEST_ROWS)
    truth, started = gold(test, labels_of(given)), time.process_time()
    assert truth.sum() == sum(len(each.target) for each in test), "The test has a tag that training lacks."
    scores = {
        name: {f"{each}_f1": f1_score(truth, answers, average=each, zero_division=0) for each in AVERAGES}
        for name, answers in METHODS[method](given, test, seed, folder).items()
    }
    result = {"method": method, "rows": size, "seed": seed, "commit": current_commit(), "scores": scores}
    if (summary := folder / "harden.json").exists():
        result |= {key: json.loads(summary.read_text())[key] for key in ("chosen", "dealt")}
    return result | {"cpu_seconds": round(time.process_time() - started)}


def kept():
    return [json.loads(line) for line in RESULTS.read_text().splitlines()] if RESULTS.exists() else []


def table(results):
    def cell(name, size, average):
        own = [each["scores"][name] for each in results if each["rows"] == size and name in each["scores"]]
        return spread([100 * each[f"{average}_f1"] for each in own]) if own else "-"

    names, columns = dict.fromkeys(name for each in results for name in each["scores"]), list(product(SIZES, AVERAGES))
    header = ["F1 in %", *(f"{size:,} rows, {average}" for size, average in columns)]
    return markdown_table(header, [[name, *(cell(name, *column) for column in columns)] for name in names])


if __name__ == "__main__":
    current_commit()
    done = {(each["method"], each["rows"], each["seed"]) for each in kept()}
    for seed, method, size in product(SEEDS, sys.argv[2:] or METHODS, SIZES):
        if (method, size, seed) not in done:
            record = measure(Path(sys.argv[1], f"{method}-{size}-{seed}"), method, size, seed)
            with RESULTS.open("a") as file:
                file.write(json.dumps(record) + "\n")
    print(table(kept()))
