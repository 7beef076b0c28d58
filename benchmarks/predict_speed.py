"""Time prediction on texts of mixed length beside transformers.pipeline, in one run.

    python benchmarks/predict_speed.py RUN --texts 10000

RUN is a sentiment classifier. The texts are SST-2 sentences, tweets, and food and Yelp reviews, shuffled. The pipeline
gets its best batch size, found on a sample. The contenders take turns at each tenth, so that drift affects all alike.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from pathlib import Path
from random import Random

from harness import hardware

import cadcon_plugin
from cadcon_plugin import DatasetReader
from cadcon_plugin.allocator import keep_freed_memory
from cadcon_plugin.readers.streaming import chunks
from cadcon_plugin.training.export import export

SOURCES = {"sst2/test": 1800, "sst2/train": 2200, "tweet/all": 2000, "finefood/all": 2500, "yelp/all": 1500}


def mixed_examples(count):
    reader = DatasetReader.from_config("table")
    examples = [example for name, size in SOURCES.items() for example in reader.read(f"catalogue:{name}")[:size]]
    Random(0).shuffle(examples)
    return examples[:count]


def serve_pipeline(folder, pipe):
    """In a process of its own, which cadcon's allocator setting does not reach."""
    from transformers import pipeline

    classify = pipeline("text-classification", folder, device="cpu")
    while request := pipe.recv():
        texts, batch_size = request
        pipe.send([each["label"] for each in classify(texts, batch_size=batch_size, truncation=True)])


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def main():
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--texts", type=int, default=10_000)
    options = parser.parse_args()
    examples = mixed_examples(options.texts)

    context = multiprocessing.get_context("spawn")
    pipe, theirs = context.Pipe()
    context.Process(target=serve_pipeline, args=(str(options.run / "model"), theirs), daemon=True).start()
    theirs.close()

    def stock(part, batch_size):
        pipe.send(([example.text for example in part], batch_size))
        return pipe.recv()

    def ours(run):
        return lambda part: [each.label for chunk in chunks(iter(part)) for each in run.predict(chunk)]

    with tempfile.TemporaryDirectory() as scratch:
        export(options.run, Path(scratch, "int8"))
        full, int8 = cadcon_plugin.load(options.run, "cpu"), cadcon_plugin.load(Path(scratch, "int8"))
    stock(examples[:8], 1)
    trials = {size: timed(stock, examples[:128], size)[1] for size in (1, 2, 4, 8, 32)}
    best = min(trials, key=trials.get)
    contenders = {"pipeline": lambda part: stock(part, best), "cadcon": ours(full), "cadcon, int8": ours(int8)}
    labels, seconds = {name: [] for name in contenders}, dict.fromkeys(contenders, 0.0)
    tenth = -(-len(examples) // 10)
    for start in range(0, len(examples), tenth):
        for name, predict in contenders.items():
            answers, took = timed(predict, examples[start : start + tenth])
            labels[name] += answers
            seconds[name] += took

    def agreement(answers, others):
        return sum(answer == other for answer, other in zip(answers, others, strict=True)) / len(answers)

    summary = {
        "hardware": hardware(),
        "texts": len(examples),
        "mean_tokens": sum(len(each.ids) for each in full.model.unwrapped().encode(examples)) / len(examples),
        "pipeline_seconds_for_128_by_batch_size": {size: round(took, 2) for size, took in trials.items()},
        "contenders": {
            name: {
                "seconds": round(seconds[name], 1),
                "times_faster": round(seconds["pipeline"] / seconds[name], 2),
                "same_label": agreement(labels[name], labels["pipeline"]),
                "accuracy": agreement(labels[name], [example.label for example in examples]),
            }
            for name in contenders
        },
    }
    print(json.dumps(summary, indent=2))


if __name__ == "__main__":
    main()
