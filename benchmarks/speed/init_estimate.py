"""Compare the time that `cadcon init` estimates for an epoch of its config with the time that it takes.

python -m benchmarks.speed.init_estimate [--rows 256]
"""

import argparse
import tempfile
from pathlib import Path

import cadcon_plugin
from cadcon_plugin.readers.auto import AutoReader
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.workflows.planning.plan import make_plan
from cadcon_plugin.workflows.planning.recipes import recommend
from cadcon_plugin.workflows.starter.start import start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=256)
    parser.add_argument("--data", default="catalogue:imdb_human/train")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.jsonnet")
        start(arguments.data, {}, output=config, sample=arguments.rows, epochs=1)
        train = read_examples(AutoReader(), str(Path(folder, "config-split", "train.jsonl")))
        method = recommend(sum(len(example.counterfactuals) for example in train))
        estimate = make_plan(train, method, None, None, 1).seconds(method)
        taken = cadcon_plugin.train(config, Path(folder, "run")).metrics["train_seconds"]
    print(f"estimated {estimate:.1f} s, took {taken:.1f} s: a ratio of {estimate / taken:.2f}")


if __name__ == "__main__":
    main()
