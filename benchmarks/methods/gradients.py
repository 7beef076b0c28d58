"""Train CADCon on IMDb, and measure how hard each of its two loss terms pulls on the encoder.

python -m benchmarks.methods.gradients --losses "λ 0.9" "λ 0.1"   # run what the results lack
python -m benchmarks.methods.gradients                            # write the table

The runs are those of the table Sentiment, in bf16. Only validation splits are scored.
"""

import argparse
import json
import re
from itertools import product
from pathlib import Path
from statistics import fmean, median

import torch
from torch.nn import functional

from benchmarks.commit import current_commit
from benchmarks.speed.fast_accuracy import kept_run
from benchmarks.speed.fast_savings import FULL_SIZE, other_domains, read, scores, trained
from benchmarks.tables import markdown_table, spread
from cadcon_plugin.console import messages
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.triplet import Triplet
from cadcon_plugin.storage.files import json_line

KEPT = Path(__file__).with_name("gradients.jsonl")
PAGE = Path(__file__).with_name("README.md")
BLOCK = re.compile(r"(?<=<!-- gradients -->\n).*?(?=<!-- end -->)", re.DOTALL)
EVERY = 12
LOSSES = {
    "rewrites alone": {"weight": 0},
    "λ 0.9": {"weight": 0.9},
    "λ 0.9, batch hinge": {"weight": 0.9, "hinge": "batch"},
    "λ 0.1": {"weight": 0.1},
    "λ 0.1, batch hinge": {"weight": 0.1, "hinge": "batch"},
    "λ 0.01": {"weight": 0.01},
}


@Model.register("watched_triplet")
class WatchedTriplet(Triplet):
    steps = 0
    readings = ()

    def loss(self, batch, output):
        loss = super().loss(batch, output)
        if self.steps % EVERY == 0 and batch.triplets():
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
    def cells(name, own):
        weight = LOSSES[name]["weight"]
        readings = [each for run in own for each in run["readings"]]
        last = max(each["step"] for each in readings)
        thirds = [[each for each in readings if 3 * each["step"] // (last + 1) == third] for third in range(3)]
        pulls = [sum(each["triplet"] for each in part) / sum(each["entropy"] for each in part) for part in thirds]
        yield from (name, len(own), ", ".join(f"{weight / (1 - weight) * pull:.0f}" for pull in pulls))
        yield f"{median(each['cosine'] for each in readings if each['triplet']):+.2f}"
        yield " and ".join(f"{fmean(each[key] for each in thirds[-1]):.1f}" for key in ("to_positive", "to_rewrite"))
        for metric in ("auc", "balanced_accuracy"):
            yield spread([100 * fmean(domain[metric] for domain in run["domains"].values()) for run in own])

    header = ["Loss", "Runs", "Triplet's pull over CE's", "Cosine", "Distances", "AUC", "Accuracy"]
    by_name = {name: [run for run in runs if run["loss"] == name] for name in LOSSES}
    return markdown_table(header, [cells(name, own) for name, own in by_name.items() if own])


def with_current_table(page):
    return BLOCK.sub(lambda _: table(kept()) + "\n", page)


def measure(losses, seeds):
    config, commit = kept_run("sentiment", 1)["config.json"], current_commit()
    examples, domains = read("imdb_mixtral/train"), other_domains()
    for seed, name in product(seeds, losses):
        if not any((run["loss"], run["seed"]) == (name, seed) for run in kept()):
            loss = config["model"] | {"type": "watched_triplet", "ce_weight": None} | LOSSES[name]
            model = trained(config | {"model": loss}, examples, seed, ["bf16"], FULL_SIZE)
            run = {"loss": name, "seed": seed, "commit": commit, "readings": model.readings}
            with KEPT.open("a", encoding="utf-8") as file:
                file.write(json_line(run | {"domains": {key: scores(model, rows) for key, rows in domains.items()}}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--losses", nargs="+", choices=LOSSES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    if options.losses:
        keep_freed_memory()
        with messages.quiet(True):
            measure(options.losses, options.seeds)
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
