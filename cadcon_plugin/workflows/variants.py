"""Showing what a config trains on."""

from pathlib import Path

from cadcon_plugin.config.loading import Overrides
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.storage.files import write_json_lines
from cadcon_plugin.storage.run_files import paths_named_in
from cadcon_plugin.storage.written import check_replaceable, remember_written
from cadcon_plugin.tables.outputs import check_output
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.preparation import fit_augmenters


def write_variants(config: str, overrides: Overrides, epoch: int, output: Path, force: bool = False) -> None:
    experiment = Experiment.load(config, overrides)
    check_output(output, [config, *paths_named_in(experiment.to_config())])
    check_replaceable(output, force)
    cluster = Cluster.for_trainer(experiment.trainer)
    examples = fit_augmenters(experiment, load_datasets(experiment), cluster).for_epoch(epoch)
    variants = [variant for example in examples for variant in example.variants]
    write_json_lines(output, (variant.to_json() for variant in variants))
    remember_written(output)
    messages.say(f"Wrote {counted(len(variants), 'variant')} of {counted(len(examples), 'original')} to {output}.")
