"""How time and memory grow with ten times the rows, in training and in `cadcon predict`.

    python -m benchmarks.speed.scaling

Start-up would flatter the ratios, so training is timed by its train_seconds and prediction from its first answer on.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psutil

import cadcon_plugin
from benchmarks.harness import BACKBONES, hardware
from cadcon_plugin import DatasetReader
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.readers.streaming import CHUNK
from cadcon_plugin.storage.files import write_json_lines


def repeated(path, examples, times):
    rows = islice(cycle(examples), times * len(examples))
    write_json_lines(
        path,
        (
            {"text": f"{row.text} {number % 97}", "label": row.label, "rewrite": [each.text for each in row.variants]}
            for number, row in enumerate(rows)
        ),
    )
    return str(path)


def predict(run, path):
    process = psutil.Popen([sys.executable, "-m", "cadcon_plugin", "predict", run, path], stdout=subprocess.PIPE)
    process.stdout.readline()
    started = last = time.perf_counter()
    # Sampled, because the system's own peak for a child includes its parent's at the time of the fork.
    peak = 0
    for number, _ in enumerate(process.stdout):
        last = time.perf_counter()
        if number % CHUNK == 0:
            peak = max(peak, process.memory_info().rss)
    process.wait()
    return {"seconds": round(last - started, 2), "peak_mib": peak >> 20}


def main():
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train-rows", type=int, default=160)
    options = parser.parse_args()
    examples = DatasetReader.from_config("auto").read("catalogue:sexism_chatgpt/train")
    results = {"hardware": hardware(), "train": {}, "predict": {}}
    with tempfile.TemporaryDirectory() as scratch:
        for times in (1, 10):
            config = {
                "train_data_path": repeated(Path(scratch, "train.jsonl"), examples[: options.train_rows], times),
                "validation_data_path": repeated(Path(scratch, "validation.jsonl"), examples[-16:], 1),
                "augmenters": [{"type": "tni", "non_causal_tags": ["ADP", "CONJ", "DET", "PRON", "PRT"]}],
                "model": {
                    "type": "triplet",
                    "weight": 0.5,
                    "model": {"type": "classifier", "backbone": BACKBONES["minilm"]},
                },
                "trainer": {"epochs": 1},
            }
            run = cadcon_plugin.train(config, Path(scratch, f"run{times}"))
            results["train"][times * options.train_rows] = {"seconds": round(run.metrics["train_seconds"], 2)}
        for times in (2, 20):
            # One chunk more, which is answered before the clock starts.
            texts = repeated(Path(scratch, "texts.jsonl"), examples[:CHUNK], times + 1)
            results["predict"][times * CHUNK] = predict(run.path, texts)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
