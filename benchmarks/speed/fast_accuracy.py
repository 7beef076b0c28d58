"""Train a CADCon run of docs/results.md again, with and without `trainer.fast`, and give the accuracies of both.

    python -m benchmarks.speed.fast_accuracy sexism --seed 1

With MiniLM, the exact run is the kept one. Any other backbone trains both ways, for one epoch.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

import cadcon_plugin
from benchmarks.harness import BACKBONES, hardware
from benchmarks.methods.comparisons import RESULTS
from cadcon_plugin.hardware.allocator import keep_freed_memory

SWEEPS = {"imdb": "sentiment", "sexism": "sexism"}


def kept_run(sweep, seed):
    """Its files, with what its probe found written into the config, so that no probe is trained."""
    lines = map(json.loads, (RESULTS / f"{sweep}.jsonl").read_text(encoding="utf-8").splitlines())
    kept = next(line["files"] for line in lines if line["folder"] == f"CADCon/seed-{seed}")
    [found] = kept["augmenters.json"]
    kept["config.json"]["augmenters"][0] |= {key: found[key] for key in ("k", "non_causal_tags")}
    return kept


def accuracies(config, metrics):
    """In domain, originals and people's rewrites count alike."""
    others = [name for name, test in config["test_sets"].items() if test["kind"] == "out_of_domain"]
    return {
        "validation": metrics["validation"]["combined_accuracy"],
        "in_domain": metrics["test"]["test"]["combined_accuracy"],
        "out_of_domain": mean(metrics["test"][name]["accuracy"] for name in others),
    }


def measure(data, backbone, seed):
    kept = kept_run(SWEEPS[data], seed)
    config = kept["config.json"]
    del config["test_sets"]["cf_train"]

    def trained(overrides):
        with tempfile.TemporaryDirectory() as scratch:
            run = cadcon_plugin.train(config, Path(scratch, "run"), overrides)
            parts = json.loads((run.path / "run.json").read_text())["data"]
        if changed := [name for name, part in parts.items() if part != kept["run.json"]["data"][name]]:
            raise SystemExit(f"The kept run had other data for {', '.join(changed)}. Run its sweep again.")
        return accuracies(config, run.metrics)

    if backbone == "minilm":
        return {"exact": accuracies(config, kept["metrics.json"]), "fast": trained({"trainer.fast": True})}
    other = {"model.model.backbone": BACKBONES[backbone], "trainer.epochs": 1}
    return {"exact": trained(other), "fast": trained(other | {"trainer.fast": True})}


def main():
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=SWEEPS)
    parser.add_argument("--backbone", choices=BACKBONES, default="minilm")
    parser.add_argument("--seed", type=int, choices=[1, 2, 3], default=1)
    options = parser.parse_args()
    print(json.dumps({"hardware": hardware(), **measure(options.data, options.backbone, options.seed)}, indent=2))


if __name__ == "__main__":
    main()
