"""Time a triplet epoch beside stock transformers, in one run.

    python -m benchmarks.speed.train --data imdb --backbone minilm --batches 12

Every contender trains on the same originals, rewrites and positives, in a process of its own, and they take turns. The
originals are evenly spaced batches of the whole training set sorted by length, so grouping by length gains as much as
it would in a whole epoch. Stock gets its token ids ready-made; cadcon's time includes noise, batching and tokenizing.
"""

import argparse
import json
import multiprocessing
import os
import resource
import time
from dataclasses import replace
from itertools import chain, repeat
from random import Random
from threading import Event

import torch

from benchmarks.harness import BACKBONES, hardware, matmul_ceilings, synchronize
from cadcon_plugin import Batch, FitContext
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.console import messages
from cadcon_plugin.encoder.forward import padded_inputs
from cadcon_plugin.hardware.allocator import KERNEL_CACHES, keep_freed_memory
from cadcon_plugin.hardware.devices import pick_precision
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.loop import TrainingLoop

DATA = {"imdb": ("catalogue:imdb_human/train", 8, 256), "sexism": ("catalogue:sexism_chatgpt/train", 16, 128)}
CONTENDERS = {
    "exact": "cadcon",
    "fast": "cadcon with trainer.fast",
    "stock": "transformers in the precision of exact",
    "stock_bf16": "in the precision of fast, which is bf16 where the hardware has it",
    "stock_tuned": "that, with batches grouped by length and cadcon's allocator setting",
    "stock_plain": "in the precision of fast, on the originals alone",
}


class Workload:
    def __init__(self, options):
        path, self.batch_size, max_length = DATA[options.data]
        classifier = {"type": "classifier", "backbone": BACKBONES.get(options.backbone, options.backbone)}
        self.experiment = Experiment.load(
            {
                "train_data_path": path,
                "augmenters": [{"type": "tni", "non_causal_tags": ["ADP", "CONJ", "DET", "PRON", "PRT"]}],
                "model": {"type": "triplet", "weight": 0.5, "model": classifier | {"max_length": max_length}},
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
        if config.model_type == "modernbert":
            return None
        size, wide, full = config.hidden_size, config.intermediate_size, config.num_hidden_layers - 1
        forward = 0
        for tokens in self.encode(Batch.of(self.augmentation.for_epoch(1)).texts):
            length = len(tokens.ids)
            forward += full * length * (4 * size * size + 2 * size * wide + 2 * size * length)
            forward += length * (2 * size * size + 2 * size) + 3 * size * size + 2 * size * wide
        return 2 * 3 * forward

    @torch.no_grad()
    def logit_difference(self):
        """The largest from the stock forward's, on an example of each of four lengths."""
        examples = self.augmentation.for_epoch(1)
        tokens = self.encode(examples[:: len(examples) // 4])
        ours = self.model.model.eval().classify(tokens).logits
        return (ours - self.network(**padded_inputs(self.network, tokens)).logits).abs().max().item()


def cadcon_epochs(work, contender):
    trainer = replace(work.experiment.trainer, fast=contender == "fast")
    loop = TrainingLoop(work.model, trainer, 0, Cluster.for_trainer(trainer))
    for epoch in range(1, trainer.epochs):
        started = time.perf_counter()
        loop.train_epoch(epoch, work.augmentation.for_epoch, work.originals, Event())
        synchronize()
        yield time.perf_counter() - started


def stock_epochs(work, contender):
    """Dynamic padding, SDPA, fused AdamW, and a forward each for originals, rewrites and positives."""
    device = work.experiment.trainer.device
    half = pick_precision("auto", device, fast=contender != "stock") != "no"
    network = work.network.to(device).train()
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-5, fused=True)
    examples = work.augmentation.for_epoch(1)
    if contender != "stock_tuned":
        Random(0).shuffle(examples)
    steps = []
    for batch in map(Batch.of, work.batches(examples)):
        roles = ["original"] if "plain" in contender else ["original", "negative", "positive"]
        columns = [[row for row, own in enumerate(batch.roles) if own == role] for role in roles]
        order = [row for column in columns for row in column]
        inputs = [padded_inputs(network, work.encode([batch.texts[row] for row in each])) for each in columns if each]
        triplets = [[order.index(row) for row in rows] for rows in batch.triplets()] if len(roles) > 1 else []
        steps.append((inputs, batch.targets(work.model.labels, device)[order], torch.tensor(triplets, device=device)))
    # One step warms it up, unless it keeps its memory, which then has to reach its peak.
    for epoch in chain([steps if contender == "stock_tuned" else steps[:1]], repeat(steps)):
        started = time.perf_counter()
        for inputs, targets, triplets in epoch:
            with torch.autocast(device, torch.bfloat16, enabled=half):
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
        yield time.perf_counter() - started


def serve(contender, options, pipe):
    if contender in ("exact", "fast", "stock_tuned"):
        keep_freed_memory()
    # Padded batches have few shapes, and gain from keeping every kernel.
    for name in KERNEL_CACHES if "stock" in contender else ():
        os.environ.pop(name, None)
    with messages.quiet(True):
        work = Workload(options)
        facts = {"logit_difference": work.logit_difference(), "flops": work.flops()} if contender == "exact" else {}
        epochs = (stock_epochs if "stock" in contender else cadcon_epochs)(work, contender)
        pipe.send(facts)
        while pipe.recv():
            seconds = next(epochs)
            resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            pipe.send((seconds, (torch.cuda.max_memory_allocated() if options.device == "cuda" else resident) / 2**30))


def profile(options):
    """Where a warm epoch of the first contender goes, by operator."""
    keep_freed_memory()
    contender = options.contenders[0]
    epochs = (stock_epochs if "stock" in contender else cadcon_epochs)(Workload(options), contender)
    next(epochs)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        next(epochs)
    times = {each.key: each.self_cpu_time_total for each in profiler.key_averages()}
    return {key: round(times[key] / sum(times.values()), 3) for key in sorted(times, key=times.get, reverse=True)[:18]}


def race(options):
    keep_freed_memory()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "accelerate", "nltk", "transformers.models.bert.modeling_bert"])
    pipes = {}
    for contender in options.contenders:
        pipes[contender], theirs = context.Pipe()
        context.Process(target=serve, args=(contender, options, theirs), daemon=True).start()
        theirs.close()
    result = {"options": vars(options), "hardware": hardware(options.device)}
    for pipe in pipes.values():
        result |= pipe.recv()

    def turn(pipe):
        pipe.send(True)
        return pipe.recv()

    for pipe in pipes.values():
        turn(pipe)
    seconds, peaks, ceilings = {contender: [] for contender in pipes}, {}, {}
    for _ in range(options.rounds):
        for library, rate in matmul_ceilings(options.device).items():
            ceilings.setdefault(library, []).append(round(rate / 1e9))
        for contender, pipe in pipes.items():
            took, peak = turn(pipe)
            seconds[contender].append(round(took, 3))
            peaks[contender] = round(peak, 2)
    for pipe in pipes.values():
        pipe.send(False)
    return result | {"ceiling_gflops": ceilings, "seconds": seconds, "peak_gib": peaks}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", choices=DATA, default="imdb")
    parser.add_argument("--backbone", default="minilm", help=f"{', '.join(BACKBONES)}, or a name on the Hub")
    parser.add_argument("--batches", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=3, help="after one that warms up")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    meanings = "; ".join(f"{name}: {meaning}" for name, meaning in CONTENDERS.items())
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS), help=meanings)
    parser.add_argument("--profile", action="store_true", help="print each operator's share of an epoch instead")
    options = parser.parse_args()
    print(json.dumps(profile(options) if options.profile else race(options), indent=2))


if __name__ == "__main__":
    main()
