"""Time prediction on texts of mixed length beside the peers of predict_peers.py, and from a cold start.

    python -m benchmarks.speed.predict runs/speed --texts 1000

The folder keeps the model, which is MiniLM-L6 after one epoch on 2,000 SST-2 sentences, and its conversions. The texts
are SST-2 sentences, tweets, and food and Yelp reviews, shuffled. Each peer gets its best setting, found on other
texts. Then the contenders take turns, on new texts in each round, and every time includes tokenizing.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from pathlib import Path
from random import Random

import numpy as np
import torch

import cadcon_plugin
from benchmarks.harness import BACKBONES, hardware, timed
from benchmarks.speed.predict_peers import BATCH_SIZES, Peers
from cadcon_plugin import DatasetReader
from cadcon_plugin.console import messages
from cadcon_plugin.hardware.allocator import KERNEL_CACHES, keep_freed_memory
from cadcon_plugin.readers.streaming import chunks
from cadcon_plugin.training.export import export

SOURCES = {"sst2/test": 1800, "sst2/validation": 800, "tweet/all": 2000, "finefood/all": 2500, "yelp/all": 1500}
# For quantizing and for choosing settings.
SPARE = 1024
PACKAGES = ("transformers", "sentence-transformers", "onnxruntime", "openvino", "nncf")


def mixed_examples():
    reader = DatasetReader.from_config("table")
    examples = [example for name, size in SOURCES.items() for example in reader.read(f"catalogue:{name}")[:size]]
    Random(0).shuffle(examples)
    return examples


def prepare(work):
    config = {
        "train_data_path": "catalogue:sst2/train",
        "train_sample": 2000,
        "model": {"type": "classifier", "backbone": BACKBONES["minilm"]},
        "trainer": {"epochs": 1, "learning_rate": 1e-4, "device": "cpu"},
    }
    cadcon_plugin.train(config, work / "fp32", recover=(work / "fp32").exists())
    if not (work / "int8").exists():
        export(work / "fp32", work / "int8", "int8")


def ours(folder):
    """As `cadcon predict` does it."""
    run = cadcon_plugin.Run(folder, "cpu")
    return lambda texts: [run.labels.index(each.label) for chunk in chunks(iter(texts)) for each in run.predict(chunk)]


def best_setting(settings, texts):
    """Tried on every fourth block of the texts in order of length, which pad as all of them would."""
    block = max(BATCH_SIZES)
    sample = [text for place, text in enumerate(sorted(texts, key=len)) if place // block % 4 == 2]
    for predict in settings.values():
        predict(sample[:4])
    return min(settings, key=lambda setting: timed(settings[setting], sample)[1])


def cold_starts(folder, rounds):
    command = [sys.executable, "-m", "cadcon_plugin", "predict", folder, "-"]
    start = partial(subprocess.run, command, input=b"A fine film.\n", capture_output=True, check=True)
    return [round(timed(start)[1], 2) for _ in range(rounds)]


def race(work, count, rounds):
    examples = mixed_examples()
    texts = [example.text for example in examples[: count * rounds]]
    spare = [example.text for example in examples[-SPARE:]]
    peers = Peers(work / "fp32" / "model", work, spare[:300])
    settings = {
        "loop fp32": peers.loop(torch.float32),
        "sentence-transformers fp32": peers.sentence_transformers(),
        "OpenVINO fp32": peers.openvino("fp32"),
        "ONNX Runtime int8": peers.onnx_runtime_int8(),
        "OpenVINO int8": peers.openvino("int8"),
    }
    best = {name: best_setting(own, spare) for name, own in settings.items()}
    contenders = {f"cadcon {precision}": ours(work / precision) for precision in ("fp32", "int8")}
    for predict in contenders.values():
        predict(spare[:100])
    contenders |= {name: settings[name][setting] for name, setting in best.items()}
    answers, seconds = ({name: [] for name in contenders} for _ in range(2))
    for start in range(0, len(texts), count):
        for name, predict in contenders.items():
            own, took = timed(predict, texts[start : start + count])
            answers[name] += list(own)
            seconds[name].append(round(took, 3))
    labels = cadcon_plugin.Run(work / "int8").labels
    gold = [labels.index(example.label) for example in examples[: len(texts)]]
    return {
        "texts": len(texts),
        "mean_tokens": np.mean([len(ids) for ids in peers.tokenizer(texts, truncation=True)["input_ids"]]),
        "settings": best,
        "seconds": seconds,
        "same_label": {name: np.equal(own, answers["loop fp32"]).mean() for name, own in answers.items()},
        "accuracy": {name: np.equal(own, gold).mean() for name, own in answers.items()},
    }


def main():
    keep_freed_memory()
    # OpenVINO would obey these limits too.
    for name in KERNEL_CACHES:
        os.environ.pop(name, None)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--texts", type=int, default=1000, help="in a round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.texts * options.rounds > (most := sum(SOURCES.values()) - SPARE):
        parser.error(f"There are {most:,} texts for all rounds. Lower --texts or --rounds.")
    result = {"hardware": hardware(), "versions": {package: version(package) for package in PACKAGES}}
    # The converters print their progress.
    with messages.quiet(True), redirect_stdout(sys.stderr):
        prepare(options.work)
        result |= race(options.work, options.texts, options.rounds)
    result["cold_seconds"] = {"int8": cold_starts(options.work / "int8", options.rounds)}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
