"""Train the CADCon run on IMDb, or a smaller one, with some savings of `trainer.fast`, and score other domains.

    python -m benchmarks.speed.fast_savings --seeds 1 2 --savings "" bf16+frozen bf16+frozen+sampled

The runs of one seed share their rows, first weights, order, noise and dropout. Only validation splits are scored.
Each run is a line of JSON.
"""

import argparse
import json
import time
from contextlib import nullcontext
from itertools import product
from random import Random
from threading import Event

import torch
from sklearn.metrics import roc_auc_score

from benchmarks.commit import current_commit
from benchmarks.speed.fast_accuracy import kept_run
from cadcon_plugin import DatasetReader, FitContext
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.console import messages
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.loop import TrainingLoop
from cadcon_plugin.training.sampled_gradients import sampled_backward

DOMAINS = ("sst2", "yelp", "finefood", "tweet")
SCORED = 240
FULL_SIZE = {"rows": 1707, "tokens": 256, "rate": 5e-5}


def read(name):
    return DatasetReader.from_config("auto").read(f"catalogue:{name}")


def other_domains():
    """A fixed sample of each one's validation split, half of each label."""

    def sample(rows):
        by_label = ([row for row in rows if row.label == label] for label in ("positive", "negative"))
        return [row for own in by_label for row in Random(0).sample(own, min(len(own), SCORED // 2))]

    return {name: sample(read(f"{name}/validation")) for name in DOMAINS}


def scores(model, examples):
    with torch.autocast("cpu", torch.bfloat16):
        chances = [each.probabilities["positive"] for each in model.eval().predict(examples)]
    gold = [example.label == "positive" for example in examples]
    answers = [chance > 0.5 for chance in chances]
    return {"auc": roc_auc_score(gold, chances), "balanced_accuracy": roc_auc_score(gold, answers)}


def trained(config, examples, seed, savings, size):
    overrides = {
        "model.model.max_length": size["tokens"],
        "trainer.learning_rate": size["rate"],
        "trainer.device": "cpu",
    }
    experiment = Experiment.load(config, overrides | {"trainer.mixed_precision": "bf16" if "bf16" in savings else "no"})
    model, rows = experiment.model, Random(seed).sample(examples, size["rows"])
    torch.manual_seed(seed)
    model.initialize(rows)
    model.model.network.get_input_embeddings().requires_grad_("frozen" not in savings)
    augmentation = Augmentation(experiment.augmenters, rows, FitContext(), seed=seed)
    loop = TrainingLoop(model, experiment.trainer, seed, Cluster.for_trainer(experiment.trainer))
    with sampled_backward(model) if "sampled" in savings else nullcontext():
        loop.train_epoch(1, augmentation.for_epoch, len(rows), Event())
    return model


def main():
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", required=True)
    parser.add_argument("--savings", nargs="+", required=True)
    parser.add_argument("--rows", type=int, default=FULL_SIZE["rows"])
    parser.add_argument("--tokens", type=int, default=FULL_SIZE["tokens"])
    parser.add_argument("--rate", type=float, default=FULL_SIZE["rate"], help="the learning rate")
    options, commit = parser.parse_args(), current_commit()
    size = {name: getattr(options, name) for name in FULL_SIZE}
    config = kept_run("sentiment", 1)["config.json"]
    with messages.quiet(True):
        examples, domains = read("imdb_mixtral/train"), other_domains()
        for seed, savings in product(options.seeds, options.savings):
            started = time.process_time()
            model = trained(config, examples, seed, savings.split("+"), size)
            result = {"commit": commit, "seed": seed, "savings": savings, "seconds": time.process_time() - started}
            print(json.dumps(size | result | {name: scores(model, rows) for name, rows in domains.items()}), flush=True)


if __name__ == "__main__":
    main()
