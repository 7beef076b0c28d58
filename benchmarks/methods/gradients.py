"""Train a sweep's CADCon run again, and measure how hard each of its two loss terms pulls on the encoder.

python -m benchmarks.methods.gradients sexism   # run what the results lack
python -m benchmarks.methods.gradients          # write the table

No epoch is chosen, and only validation splits are scored.
"""

import argparse
import json
import re
from itertools import product
from pathlib import Path
from statistics import fmean, median
from threading import Event
from typing import NamedTuple

import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional

from benchmarks.commit import current_commit
from benchmarks.speed.fast_accuracy import kept_run
from benchmarks.speed.fast_savings import other_domains, read
from benchmarks.tables import markdown_table, spread
from cadcon_plugin import Augmenter, FitContext, Variant
from cadcon_plugin.augmenters.pipeline import Augmentation
from cadcon_plugin.console import messages
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.triplet import Triplet
from cadcon_plugin.storage.files import json_line
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.loop import TrainingLoop


class Setting(NamedTuple):
    title: str
    epochs: int
    every: int
    """The steps from one reading to the next."""
    published: str
    precision: str = "no"


class Loss(NamedTuple):
    """How a run differs from the sweep's CADCon."""

    weight: float
    hinge: str = "triplet"
    rate_divisor: int = 1
    augmenters: list[dict] | None = None


KEPT = Path(__file__).with_name("gradients.jsonl")
PAGE = Path(__file__).with_name("README.md")
BLOCK = re.compile(r"(?<=<!-- gradients -->\n).*?(?=<!-- end -->)", re.DOTALL)
SETTINGS = {
    "sentiment": Setting("Sentiment", 1, 12, "λ 0.9", "bf16"),
    "sexism": Setting("Sexism", 3, 12, "λ 0.5"),
    # Most of its runs keep one of the first two epochs of ten.
    "eight_shot": Setting("Eight shots", 2, 1, "λ 0.9"),
}
LOSSES = {
    "rewrites alone": Loss(0),
    "rewrites alone, a third of the rate": Loss(0, rate_divisor=3),
    "λ 0.9": Loss(0.9),
    "λ 0.9, batch hinge": Loss(0.9, hinge="batch"),
    "λ 0.5": Loss(0.5),
    "λ 0.5, positives without noise": Loss(0.5, augmenters=[{"type": "same_text"}]),
    "λ 0.01": Loss(0.01),
}


@Augmenter.register("same_text")
class SameText(Augmenter):
    """A positive that differs from its original only by dropout."""

    makes = ("positive",)

    def augment(self, example, rng):
        yield Variant(example.text, example.text_pair, example.label, "positive")


@Model.register("watched_triplet")
class WatchedTriplet(Triplet):
    every = 1
    steps = 0
    readings = ()

    def loss(self, batch, output):
        loss = super().loss(batch, output)
        if self.steps % self.every == 0 and batch.triplets():
            self.readings = [*self.readings, {"step": self.steps, **self._reading(loss, batch, output)}]
        self.steps += 1
        return loss

    def _reading(self, loss, batch, output):
        encoder = list(self.model.network.base_model.encoder.parameters())
        entropy, triplet = (
            torch.cat([each.flatten() for each in torch.autograd.grad(term, encoder, retain_graph=True)])
            for term in loss.terms.values()
        )
        anchors, positives, negatives = output.vectors.detach().float()[torch.tensor(batch.triplets())].unbind(1)
        near, far = (anchors - positives).norm(dim=1), (anchors - negatives).norm(dim=1)
        values = {
            "entropy": entropy.norm(),
            "triplet": triplet.norm(),
            "cosine": functional.cosine_similarity(entropy, triplet, dim=0),
            "to_positive": near.mean(),
            "to_rewrite": far.mean(),
            "within_margin": (near - far + self.margin > 0).float().mean(),
        }
        return {name: round(value.item(), 4) for name, value in values.items()}


def kept():
    return list(map(json.loads, KEPT.read_text(encoding="utf-8").splitlines())) if KEPT.exists() else []


def table(runs):
    def cells(sweep, name, own):
        weight = LOSSES[name].weight
        readings = [each for run in own for each in run["readings"]]
        last = max(each["step"] for each in readings)
        thirds = [[each for each in readings if 3 * each["step"] // (last + 1) == third] for third in range(3)]
        pulls = [sum(each["triplet"] for each in part) / sum(each["entropy"] for each in part) for part in thirds]
        yield from (SETTINGS[sweep].title, name, len(own))
        yield ", ".join(f"{weight / (1 - weight) * pull:.0f}" for pull in pulls)
        yield f"{median(each['cosine'] for each in readings if each['triplet']):+.2f}"
        yield " and ".join(f"{fmean(each[key] for each in thirds[-1]):.1f}" for key in ("to_positive", "to_rewrite"))
        yield f"{100 * fmean(each['within_margin'] for each in thirds[-1]):.0f}"
        for metric in ("auc", "balanced_accuracy"):
            yield spread([100 * fmean(domain[metric] for domain in run["domains"].values()) for run in own])

    header = ["Setting", "Loss", "Runs", "Pull", "Cosine", "Distances", "Within the margin", "AUC", "Accuracy"]
    grouped = {key: [run for run in runs if (run["sweep"], run["loss"]) == key] for key in product(SETTINGS, LOSSES)}
    return markdown_table(header, [cells(*key, own) for key, own in grouped.items() if own])


def with_current_table(page):
    return BLOCK.sub(lambda _: table(kept()) + "\n", page)


def trained(sweep, name, seed):
    setting, loss, config = SETTINGS[sweep], LOSSES[name], kept_run(sweep, seed)["config.json"]
    watched = config["model"] | {"type": "watched_triplet", "weight": loss.weight, "ce_weight": None}
    watched["hinge"] = loss.hinge
    config["augmenters"] = loss.augmenters or config["augmenters"]
    config["trainer"]["learning_rate"] /= loss.rate_divisor
    config["trainer"] |= {"device": "cpu", "mixed_precision": setting.precision}
    experiment = Experiment.load(config | {"model": watched, "test_sets": {}})
    model, rows = experiment.model, load_datasets(experiment).train
    model.every = setting.every
    torch.manual_seed(seed)
    model.initialize(rows)
    augmentation = Augmentation(experiment.augmenters, rows, FitContext(), seed=seed)
    loop = TrainingLoop(model, experiment.trainer, seed, Cluster.for_trainer(experiment.trainer))
    for epoch in range(1, setting.epochs + 1):
        loop.train_epoch(epoch, augmentation.for_epoch, len(rows), Event())
    return model.eval()


def scores(model, examples):
    label = max(example.label for example in examples)
    chances = [each.probabilities[label] for each in model.predict(examples)]
    gold, answers = [example.label == label for example in examples], [chance > 0.5 for chance in chances]
    return {
        "auc": roc_auc_score(gold, chances),
        "balanced_accuracy": roc_auc_score(gold, answers),
        "answered": {label: fmean(answers)},
    }


def measure(sweep, losses, seeds):
    commit = current_commit()
    domains = {"workplace": read("sexist_workplace/validation")} if sweep == "sexism" else other_domains()
    for seed, name in product(seeds, losses):
        if not any((run["sweep"], run["loss"], run["seed"]) == (sweep, name, seed) for run in kept()):
            model = trained(sweep, name, seed)
            run = {"sweep": sweep, "loss": name, "seed": seed, "commit": commit, "readings": model.readings}
            run["domains"] = {key: scores(model, rows) for key, rows in domains.items()}
            with KEPT.open("a", encoding="utf-8") as file:
                file.write(json_line(run))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sweep", nargs="?", choices=SETTINGS)
    parser.add_argument("--losses", nargs="+", choices=LOSSES, help="by default, the rewrites alone and the paper's λ")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    if options.sweep:
        keep_freed_memory()
        with messages.quiet(True):
            losses = options.losses or ["rewrites alone", SETTINGS[options.sweep].published]
            measure(options.sweep, losses, options.seeds)
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
