from pathlib import Path

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("config")
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
@click.option("--epoch", type=click.IntRange(1), default=1, show_default=True, help="The epoch whose draws to show.")
@_options.overrides
@_options.include_package
def command(config: str, output: Path, epoch: int, overrides: tuple[str, ...]) -> None:
    """Write the variants that a config trains on, as JSON Lines."""
    from cadcon_plugin import messages
    from cadcon_plugin.errors import counted
    from cadcon_plugin.storage import refuse_to_overwrite, write_json_lines
    from cadcon_plugin.training.cluster import Cluster
    from cadcon_plugin.training.datasets import load_datasets
    from cadcon_plugin.training.experiment import Experiment
    from cadcon_plugin.training.preparation import fit_augmenters

    experiment = Experiment.load(config, overrides)
    tests = (test.path for test in experiment.test_sets.values())
    refuse_to_overwrite(output, [config, experiment.train_data_path, experiment.validation_data_path, *tests])
    cluster = Cluster.start(experiment.trainer.device, experiment.trainer.mixed_precision)
    examples = fit_augmenters(experiment, load_datasets(experiment), cluster).for_epoch(epoch)
    variants = [variant for example in examples for variant in example.variants]
    write_json_lines(output, (variant.to_json() for variant in variants))
    messages.say(f"Wrote {counted(len(variants), 'variant')} of {counted(len(examples), 'original')} to {output}.")
