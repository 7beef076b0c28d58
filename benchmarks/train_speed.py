"""Time a triplet epoch beside stock transformers, in one run.

    python benchmarks/train_speed.py --data imdb --backbone minilm --batches 12

Every contender trains on the same originals, rewrites and positives, in a process of its own, and they take turns. The
originals are evenly spaced batches of the whole training set sorted by length, so grouping by length gains as much as
it would in a whole epoch. Stock gets its token ids ready-made; cadcon's time includes noise, batching and tokenizing.
"""

import argparse
import json
import multiprocessing
import resource
import time
from random import Random
from statistics import median
from threading import Event

import torch
from harness import BACKBONES, hardware, matmul_ceiling, synchronize

from cadcon_plugin import Batch, FitContext
from cadcon_plugin.allocator import keep_freed_memory
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.encoder.forward import padded_inputs
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.loop import TrainingLoop

DATA = {"imdb": ("catalogue:imdb_human/train", 8, 256), "sexism": ("catalogue:sexism_chatgpt/train", 16, 128)}
CONTENDERS = ("cadcon", "stock", "stock, grouped by length", "stock, plain fine-tuning")


class Workload:
    def __init__(self, options):
        path, self.batch_size, max_length = DATA[options.data]
        classifier = {"type": "classifier", "backbone": BACKBONES.get(options.backbone, options.backbone)}
        self.experiment = Experiment.load(
            {
                "train_data_path": path,
                "augmenters": [{"type": "tni", "non_causal_tags": ["ADP", "CONJ", "DET", "PRON", "PRT"]}],
                "model": {"type": "triplet", "model": classifier | {"max_length": max_length}},
                "trainer": {"epochs": 1000, "batch_size": self.batch_size, "device": options.device},
            }
        )
        self.model = self.experiment.model
        examples = read_examples(self.experiment.dataset_reader, path)
        self.model.initialize(examples[:: len(examples) // 20])
        self.encode, self.network = self.model.model.encode, self.model.model.network
        examples.sort(key=lambda example: len(self.encode([example])[0].ids))
        batches = self.batches(examples)[:-1]
        count = min(options.batches, len(batches))
        chosen = [example for index in range(count) for example in batches[int((index + 0.5) * len(batches) / count)]]
        self.originals = len(chosen)
        self.augmentation = Augmentation(self.experiment.augmenters, chosen, FitContext(), seed=0)

    def batches(self, examples):
        return [examples[start : start + self.batch_size] for start in range(0, len(examples), self.batch_size)]

    def flops(self):
        """Matrix-product FLOPs of cadcon's epoch: no padding, and the last layer at the first token only."""
        config = self.network.config
        size, wide, full = config.hidden_size, config.intermediate_size, config.num_hidden_layers - 1
        forward = 0
        for tokens in self.encode(Batch.of(self.augmentation.for_epoch(1)).texts):
            length = len(tokens.ids)
            forward += full * length * (4 * size * size + 2 * size * wide + 2 * size * length)
            forward += length * (2 * size * size + 2 * size) + 3 * size * size + 2 * size * wide
        return 2 * 3 * forward


def cadcon_epochs(work):
    trainer = work.experiment.trainer
    loop = TrainingLoop(work.model, trainer, 0, Cluster.start(trainer.device, trainer.mixed_precision))
    for epoch in range(1, trainer.epochs):
        started = time.perf_counter()
        loop.train_epoch(epoch, work.augmentation.for_epoch, work.originals, Event())
        synchronize()
        seconds = time.perf_counter() - started
        started = time.perf_counter()
        for examples in work.batches(work.augmentation.for_epoch(epoch)):
            work.encode(Batch.of(examples).texts)
        yield {"seconds": seconds, "data_share": (time.perf_counter() - started) / seconds, "flops": work.flops()}


def stock_epochs(work, contender):
    """Dynamic padding, SDPA, fused AdamW, and a forward each for originals, rewrites and positives."""
    device = work.experiment.trainer.device
    network = work.network.to(device).train()
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-5, fused=True)
    examples = work.augmentation.for_epoch(1)
    if "grouped" not in contender:
        Random(0).shuffle(examples)
    steps = []
    for batch in map(Batch.of, work.batches(examples)):
        roles = ["original"] if "plain" in contender else ["original", "negative", "positive"]
        columns = [[row for row, own in enumerate(batch.roles) if own == role] for role in roles]
        order = [row for column in columns for row in column]
        inputs = [padded_inputs(network, work.encode([batch.texts[row] for row in each])) for each in columns if each]
        triplets = [[order.index(row) for row in rows] for rows in batch.triplets()] if len(roles) > 1 else []
        steps.append((inputs, batch.targets(work.model.labels, device)[order], torch.tensor(triplets, device=device)))
    while True:
        started = time.perf_counter()
        for inputs, targets, triplets in steps:
            with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
                outputs = [network(**each, output_hidden_states=True) for each in inputs]
            loss = torch.nn.functional.cross_entropy(torch.cat([each.logits for each in outputs]).float(), targets)
            if len(triplets):
                vectors = torch.cat([each.hidden_states[-1][:, 0] for each in outputs]).float()
                loss = (loss + torch.nn.functional.triplet_margin_loss(*vectors[triplets].unbind(1))) / 2
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            del outputs
        synchronize()
        yield {"seconds": time.perf_counter() - started}


def serve(contender, options, pipe):
    work = Workload(options)
    epochs = cadcon_epochs(work) if contender == "cadcon" else stock_epochs(work, contender)
    pipe.send("ready")
    while pipe.recv():
        result = next(epochs)
        on_gpu = options.device == "cuda"
        peak = (
            torch.cuda.max_memory_allocated() if on_gpu else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        )
        pipe.send(result | {"peak_gib": peak / 2**30})


def profile(options):
    """Where a warm epoch of cadcon's goes, by operator."""
    epochs = cadcon_epochs(Workload(options))
    next(epochs)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        next(epochs)
    times = {each.key: each.self_cpu_time_total for each in profiler.key_averages()}
    return {key: round(times[key] / sum(times.values()), 3) for key in sorted(times, key=times.get, reverse=True)[:18]}


def main():
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", choices=DATA, default="imdb")
    parser.add_argument("--backbone", default="minilm", help=f"{', '.join(BACKBONES)}, or a name on the Hub")
    parser.add_argument("--batches", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--profile", action="store_true", help="print each operator's share of cadcon's epoch instead")
    options = parser.parse_args()
    if options.profile:
        print(json.dumps(profile(options), indent=2))
        return

    context = multiprocessing.get_context("spawn")
    pipes = {}
    for contender in CONTENDERS:
        pipes[contender], theirs = context.Pipe()
        context.Process(target=serve, args=(contender, options, theirs), daemon=True).start()
        theirs.close()
    for pipe in pipes.values():
        pipe.recv()
    results = {contender: [] for contender in CONTENDERS}
    ceilings = []
    for _ in range(options.rounds):
        ceilings.append(matmul_ceiling(options.device))
        for contender, pipe in pipes.items():
            pipe.send(True)
            results[contender].append(pipe.recv())

    seconds = {contender: median(each["seconds"] for each in rounds) for contender, rounds in results.items()}
    ours = results["cadcon"][-1]
    summary = {
        "options": vars(options),
        "hardware": hardware(options.device),
        "ceiling_gflops": [round(each / 1e9) for each in ceilings],
        "cadcon_share_of_ceiling": round(ours["flops"] / seconds["cadcon"] / max(ceilings), 3),
        "noise_batching_and_tokenizing_share": round(ours["data_share"], 4),
        "contenders": {
            contender: {
                "seconds": [round(each["seconds"], 2) for each in rounds],
                "times_cadcon": round(seconds[contender] / seconds["cadcon"], 2),
                "peak_gib": round(rounds[-1]["peak_gib"], 2),
            }
            for contender, rounds in results.items()
        },
    }
    print(json.dumps(summary, indent=2))


if __name__ == "__main__":
    main()
