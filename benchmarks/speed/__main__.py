"""Measure what a folder of results lacks, and print the tables of docs/speed.md from it.

    python -m benchmarks.speed                               # the kept results
    python -m benchmarks.speed runs/speed                    # this machine's; it goes on where it was stopped
    python -m benchmarks.speed runs/speed --only 'train-*'   # some of the parts, which are named as their files

Each part is a script beside this one, run in a process of its own. predict_peers.py says what to install.
"""

import argparse
import json
import os
import subprocess
import sys
from fnmatch import fnmatch
from itertools import product
from pathlib import Path

from benchmarks.commit import current_commit
from benchmarks.speed.tables import KEPT, read, tables

# Holds PyTorch and both of its matrix libraries to AVX2, which has no bf16.
AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def parts():
    """Each part's command, by its name."""

    def train(data, backbone, batches, contenders=""):
        return f"train --data {data} --backbone {backbone} --batches {batches} " + (
            contenders and f"--contenders {contenders}"
        )

    accuracy = [("sexism", "minilm"), ("imdb", "minilm"), ("sexism", "distilroberta")]
    return {
        "train-sexism-minilm": train("sexism", "minilm", 8),
        "train-imdb-minilm": train("imdb", "minilm", 2, "exact fast stock stock_bf16"),
        "train-sexism-distilroberta": train("sexism", "distilroberta", 3, "exact fast stock stock_bf16 stock_tuned"),
        "train-imdb-distilroberta": train("imdb", "distilroberta", 2, "fast stock_bf16"),
        "predict": "predict runs/speed-models --texts 600",
        "train-sexism-modernbert": train("sexism", "modernbert", 2, "exact stock"),
        "train-sexism-mpnet": train("sexism", "mpnet", 2, "exact stock"),
        "train-sexism-minilm-avx2": train("sexism", "minilm", 8, "exact fast stock"),
        "memory": "memory",
    } | {
        f"accuracy-{data}-{backbone}-{seed}": f"fast_accuracy {data} --backbone {backbone} --seed {seed}"
        for (data, backbone), seed in product(accuracy, (1, 2, 3))
    }


def measure(name, command, path):
    print(f"Measuring {name}: {command}", file=sys.stderr)
    commit, (module, *arguments) = current_commit(), f"benchmarks.speed.{command}".split()
    environment = os.environ | (AVX2 if name.endswith("avx2") else {})
    done = subprocess.run([sys.executable, "-m", module, *arguments], stdout=subprocess.PIPE, env=environment)
    if done.returncode:
        raise SystemExit(f"{name} failed, as shown above. The parts before it are kept in {path.parent}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"commit": commit} | json.loads(done.stdout)) + "\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN")
    options = parser.parse_args()
    wanted = {name: part for name, part in parts().items() if any(fnmatch(name, each) for each in options.only)}
    if not wanted:
        parser.error(f"--only matches none of {', '.join(parts())}")
    for name, command in wanted.items() if options.folder else ():
        if not (path := options.folder / f"{name}.json").exists():
            measure(name, command, path)
    print("\n\n".join(tables(read(options.folder or KEPT)).values()))


if __name__ == "__main__":
    main()
