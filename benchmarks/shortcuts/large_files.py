"""`cadcon harden`, with its defaults and no editor, on whole public sets. It goes on where it stopped.

python benchmarks/harden.py runs/harden [SET:SEED ...]   # train what the results lack, and print the table
python benchmarks/harden.py                              # print the table
"""

import json
import sys
import time
from pathlib import Path
from statistics import fmean, stdev
from unittest.mock import patch

from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.storage.files import json_line, read_json

RESULTS = Path(__file__).with_name("results") / "harden" / "runs.jsonl"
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
    """In CPU seconds, unless it goes on with earlier work. Both times have the test sets' scoring in them."""
    from cadcon_plugin import harden
    from cadcon_plugin.workflows.hardening.folder import HardenFolder

    train, seconds, resumed, (task, tests) = HardenFolder.train, {}, folder.exists(), SETS[name]

    def timed(self, config, path, may_replace):
        started = time.process_time()
        run = train(self, config, path, may_replace)
        seconds[path.name] = time.process_time() - started
        return run

    tests = [f"catalogue:{address.format(name)}" for address in tests.values()]
    started = time.process_time()
    with patch.object(HardenFolder, "train", timed):
        harden(
            f"catalogue:{name}/train",
            folder,
            task=task,
            tests=tests,
            seed=seed,
            recover=True,
            rewriting={"backend": "none"},
        )
    return None if resumed else {"plain": seconds["baseline"], "all": time.process_time() - started}


def measure(root, name, seed):
    folder, names = root / name / f"seed-{seed}", list(SETS[name][1])
    seconds = None if (folder / "harden.json").exists() else timed_harden(folder, name, seed)
    summary = read_json(folder / "harden.json")
    return {
        "set": name,
        "seed": seed,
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


def spread(values, sign=""):
    return f"{fmean(values):{sign}.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def table():
    lines = ["| Set | Test | Score | Runs | Plain | Hardened | Gain | Chosen |", "|---|---|---|--:|--:|--:|--:|---|"]
    for name, test, metric in ROWS:
        if runs := sorted((run for run in results() if run["set"] == name), key=lambda run: run["seed"]):
            plain, hardened = ([100 * run[side][test][metric] for run in runs] for side in ("plain", "hardened"))
            gains = [after - before for before, after in zip(plain, hardened, strict=True)]
            cells = [name, test, metric, len(runs), spread(plain), spread(hardened), spread(gains, "+")]
            cells.append(", ".join(run["chosen"] for run in runs))
            lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


def print_table():
    print(table())
    for run in results():
        if run["set"] == "tweeteval_hate" and (seconds := run["seconds"]):
            print(f"Seed {run['seed']}: {seconds['all']:.0f} s, {seconds['all'] / seconds['plain']:.1f} plain runs")


def main():
    keep_freed_memory()
    root, *wanted = sys.argv[1:] or [None]
    for job in (wanted or [f"{name}:{seed}" for seed in SEEDS for name in SETS]) if root else ():
        name, _, seed = job.partition(":")
        if not any((run["set"], run["seed"]) == (name, int(seed)) for run in results()):
            line = json_line(measure(Path(root), name, int(seed)))
            RESULTS.parent.mkdir(exist_ok=True)
            with RESULTS.open("a") as file:
                file.write(line)
    print_table()


if __name__ == "__main__":
    main()
