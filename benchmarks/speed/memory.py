"""The peak memory after each epoch of the eight-shot CADCon run of docs/results.md, with its checkpoints.

python -m benchmarks.speed.memory --epochs 30
"""

import argparse
import json
import resource
import tempfile
from pathlib import Path

from benchmarks.harness import BACKBONES, hardware
from benchmarks.speed.fast_accuracy import kept_run
from cadcon_plugin.hardware.allocator import keep_freed_memory
from cadcon_plugin.training.checkpoints import Checkpoints
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitting


def main():
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--backbone", default=BACKBONES["roberta_base"])
    options = parser.parse_args()
    overrides = {"trainer.epochs": options.epochs, "model.model.backbone": options.backbone}
    experiment = Experiment.load(kept_run("eight_shot", 1)["config.json"] | {"test_sets": {}}, overrides)
    fitting = Fitting(experiment, load_datasets(experiment), Cluster.for_trainer(experiment.trainer))
    peaks = []

    def log(_):
        peaks.append(round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2))

    with tempfile.TemporaryDirectory() as scratch:
        fitting.finish(fitting.loop(Checkpoints(Path(scratch, "checkpoints"))), epoch_logs=[log])
    print(json.dumps({"options": vars(options), "hardware": hardware(), "peak_gib": peaks}, indent=2))


if __name__ == "__main__":
    main()
