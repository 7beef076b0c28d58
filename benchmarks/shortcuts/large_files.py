"""`cadcon harden`, with its defaults and no editor, on whole public sets. It goes on where it stopped.

python -m benchmarks.shortcuts.large_files runs/harden [SET:SEED ...]   # train what the results lack
python -m benchmarks.shortcuts.large_files                              # print the table
"""

import json
import sys
from pathlib import Path

from benchmarks.commit import current_commit
from benchmarks.tables import markdown_table, spread
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.storage.files import json_line, read_json

RESULTS = Path(__file__).with_name("results") / "large_files.jsonl"
SEEDS = (1, 2, 3)
SETS = {
    "tweeteval_hate": ("hate speech", {"test": "{}/test", "hatecheck": "hatecheck/women_and_immigrants"}),
    "tweeteval_emotion": ("emotion", {"test": "{}/test"}),
    "tweeteval_offensive": ("offensive language", {"test": "{}/test"}),
    "sst2": ("sentiment", {"test": "{}/test"}),
}
ROWS = [
    ("tweeteval_hate", "test", "macro_f1"),
    ("tweeteval_hate", "hatecheck", "not-hate"),
    ("tweeteval_hate", "hatecheck", "accuracy"),
    ("tweeteval_emotion", "test", "macro_f1"),
    ("tweeteval_offensive", "test", "macro_f1"),
    ("sst2", "test", "accuracy"),
]


def scores(run, names):
    return {
        name: {key: test[key] for key in ("accuracy", "macro_f1")}
        | {label: own["recall"] for label, own in test["per_label"].items()}
        for name, test in zip(names, read_json(run / "metrics.json")["test"].values(), strict=True)
    }


def timed_harden(folder, name, seed):
    """Seconds on the clock for all of it and for the baseline's training steps, unless it goes on with earlier work."""
    from cadcon_plugin import harden

    resumed, (task, tests) = folder.exists(), SETS[name]
    tests = [f"catalogue:{address.format(name)}" for address in tests.values()]
    settings = {"task": task, "tests": tests, "seed": seed, "rewriting": {"backend": "none"}}
    harden(f"catalogue:{name}/train", folder, recover=True, **settings)
    seconds = read_json(folder / "harden.json")["seconds"]
    steps = read_json(folder / "baseline" / "metrics.json")["train_seconds"]
    return None if resumed else {"wall_clock": seconds, "baseline_steps": steps}


def measure(root, name, seed):
    folder, names, commit = root / name / f"seed-{seed}", list(SETS[name][1]), current_commit()
    seconds = None if (folder / "harden.json").exists() else timed_harden(folder, name, seed)
    summary = read_json(folder / "harden.json")
    return {
        "set": name,
        "seed": seed,
        "commit": commit,
        **{key: summary[key] for key in ("chosen", "dealt", "balanced")},
        "tests": dict(zip(names, summary["tests"].values(), strict=True)),
        "candidates": [
            {key: each[key] for key in each if key not in ("about", "path")} for each in summary["candidates"]
        ],
        "plain": scores(folder / "baseline", names),
        "hardened": scores(folder, names),
        "seconds": seconds,
    }


def results():
    return list(map(json.loads, RESULTS.read_text().splitlines())) if RESULTS.exists() else []


def table():
    rows = []
    for name, test, metric in ROWS:
        if runs := sorted((run for run in results() if run["set"] == name), key=lambda run: run["seed"]):
            plain, hardened = ([100 * run[side][test][metric] for run in runs] for side in ("plain", "hardened"))
            gains = [after - before for before, after in zip(plain, hardened, strict=True)]
            cells = [name, test, metric, len(runs), spread(plain), spread(hardened), spread(gains, "+")]
            rows.append([*cells, ", ".join(run["chosen"] for run in runs)])
    numbers = ["Runs", "Plain", "Hardened", "Gain"]
    return markdown_table(["Set", "Test", "Score", *numbers, "Chosen"], rows, right=numbers, tight=True)


def print_table():
    print(table())
    for run in results():
        if run["set"] == "tweeteval_hate" and (seconds := run["seconds"]):
            print(f"Seed {run['seed']}:", ", ".join(f"{part} {own:.0f} s" for part, own in seconds.items()))


def main():
    keep_freed_memory()
    root, *wanted = sys.argv[1:] or [None]
    for job in (wanted or [f"{name}:{seed}" for seed in SEEDS for name in SETS]) if root else ():
        name, _, seed = job.partition(":")
        if not any((run["set"], run["seed"]) == (name, int(seed)) for run in results()):
            line = json_line(measure(Path(root), name, int(seed)))
            with RESULTS.open("a") as file:
                file.write(line)
    print_table()


if __name__ == "__main__":
    main()
