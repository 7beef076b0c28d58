"""`cadcon serve` beside `predict`: the same answers, throughput with 32 clients, and memory over many requests.

    python -m benchmarks.serving runs/serving [--run RUN]

The folder keeps the models that this trains. README.md has the protocol. A full-size result is added to results.jsonl.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import median

import numpy as np

import cadcon_plugin
from benchmarks.commit import current_commit
from benchmarks.harness import BACKBONES, hardware
from benchmarks.serving.load import ask, started_server
from benchmarks.speed.predict import mixed_examples
from benchmarks.tables import markdown_table
from cadcon_plugin import DatasetReader
from cadcon_plugin.console import messages
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.readers.streaming import chunks
from tests.support import save_tiny_backbone

RESULTS = Path(__file__).with_name("results.jsonl")
CLIENTS, ROUNDS, WARM_UP = 32, 3, 64
TEXTS = {"mixed": 384, "short": 768}
REQUESTS, READINGS = 100_000, 10


def trained(folder, backbone):
    """Its accuracy does not matter here."""
    config = {
        "train_data_path": "catalogue:sst2/train",
        "train_sample": 200,
        "model": {"type": "classifier", "backbone": backbone},
        "trainer": {"epochs": 1, "learning_rate": 1e-4, "device": "cpu"},
    }
    return cadcon_plugin.train(config, folder, recover=folder.exists()).path


def texts_by_kind():
    short = DatasetReader.from_config("table").read("catalogue:sst2/train")
    return {"mixed": [each.text for each in mixed_examples()], "short": [each.text for each in short]}


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def one_round(predict, process, port, texts):
    began, cpu = time.perf_counter(), time.process_time()
    expected = [each for chunk in chunks(iter(texts)) for each in predict(chunk)]
    result = {"predict_seconds": time.perf_counter() - began, "predict_cpu": time.process_time() - cpu}
    began, cpu, server_cpu = time.perf_counter(), time.process_time(), cpu_seconds(process)
    replies = ask(port, texts, CLIENTS)
    result |= {"serve_seconds": time.perf_counter() - began, "client_cpu": time.process_time() - cpu}
    result |= {"serve_cpu": cpu_seconds(process) - server_cpu, "latency": median(each.seconds for each in replies)}
    pairs = [(json.loads(got.body)[0], own) for got, own in zip(replies, expected, strict=True) if got.status == 200]
    gaps = [abs(entry["score"] - own.probabilities[entry["label"]]) for entries, own in pairs for entry in entries]
    return {name: round(value, 4) for name, value in result.items()} | {
        "texts": len(texts),
        "failed": len(texts) - len(pairs),
        "other_label": sum(entries[0]["label"] != own.label for entries, own in pairs),
        "largest_gap": max(gaps),
    }


def throughput(run, texts, scale):
    predict, rounds = cadcon_plugin.Run(run, "cpu").predict, {}
    with started_server(run) as (process, port):
        for kind, own in texts.items():
            predict(own[-WARM_UP:])
            ask(port, own[-WARM_UP:], CLIENTS)
            count = max(CLIENTS, round(TEXTS[kind] * scale))
            rounds[kind] = [one_round(predict, process, port, own[n * count :][:count]) for n in range(ROUNDS)]
    return rounds


def memory(run, texts, scale):
    """No text comes twice, so a cache would show. They are cut short to save time."""
    count, failed, readings = round(REQUESTS * scale / READINGS), 0, []
    with started_server(run, OMP_NUM_THREADS="1") as (process, port):
        began = time.perf_counter()
        for start in range(0, count * READINGS, count):
            own = (f"{number} {texts[number % len(texts)][:40]}" for number in range(start, start + count))
            failed += sum(reply.status != 200 for reply in ask(port, own, CLIENTS))
            readings.append(round(process.memory_info().rss / 2**20, 1))
    seconds = round(time.perf_counter() - began, 1)
    return {"requests": count * READINGS, "failed": failed, "resident_mib": readings, "seconds": seconds}


def summary(result):
    rows = []
    for kind, rounds in result["throughput"].items():
        own = {name: np.array([each[name] for each in rounds]) for name in rounds[0]}
        rates = [f"{np.median(own['texts'] / own[f'{side}_seconds']):,.0f}" for side in ("predict", "serve")]
        shares = [own[f"predict_{clock}"] / own[f"serve_{clock}"] for clock in ("seconds", "cpu")]
        ranges = [f"{np.median(each):.0%} ({each.min():.0%}–{each.max():.0%})" for each in shares]
        faults = [own["failed"].sum(), own["other_label"].sum(), f"{own['largest_gap'].max():.0e}"]
        rows.append([kind, *rates, *ranges, *faults])
    header = ["Texts", "predict, texts/s", "serve", "Share", "By CPU time", "Failed", "Other label", "Largest gap"]
    kept = result["memory"]
    return (
        f"{markdown_table(header, rows)}\n\nMiB after each tenth of {kept['requests']:,} requests, of which "
        f"{kept['failed']} failed: {', '.join(map(str, kept['resident_mib']))}."
    )


def main():
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--run", type=Path, help="a run or an export to time, in place of a new MiniLM run")
    parser.add_argument("--scale", type=float, default=1, help="under 1 for a trial, which is not kept")
    options = parser.parse_args()
    if not 0.001 <= options.scale <= 1:
        parser.error("--scale must be from 0.001 to 1.")
    result = {
        "commit": current_commit(),
        "hardware": hardware(),
        "model": options.run.name if options.run else "minilm",
    }
    with messages.quiet():
        run = options.run or trained(options.work / "minilm", BACKBONES["minilm"])
        tiny = trained(options.work / "tiny", save_tiny_backbone(options.work / "tiny_backbone", "bert"))
        texts = texts_by_kind()
        result["throughput"] = throughput(run, texts, options.scale)
        result["memory"] = memory(tiny, texts["short"], options.scale)
    print(summary(result))
    if options.scale == 1:
        with RESULTS.open("a", encoding="utf-8") as file:
            print(json.dumps(result), file=file)


if __name__ == "__main__":
    main()
