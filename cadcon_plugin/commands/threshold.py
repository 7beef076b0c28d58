from typing import Any

import click

from cadcon_plugin.commands import _options, _using


@click.command()
@click.argument("run")
@click.option("--precision", type=float, metavar="SHARE", help="Of the texts flagged, this share should be right.")
@click.option("--recall", type=float, metavar="SHARE", help="Of the texts with the label, flag this share.")
@click.option(
    "--accuracy",
    type=float,
    metavar="SHARE",
    help="Decline texts that are unclear or unlike the training data, so that this share of answers is right.",
)
@_using.positive_label
@_using.validation
@_using.tests
@click.option(
    "--reset", is_flag=True, help="Forget the thresholds, the declining and the calibration, and their goals."
)
@_using.as_table
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    run: str,
    precision: float | None,
    recall: float | None,
    accuracy: float | None,
    positive_label: str | None,
    validation: str | None,
    tests: tuple[str, ...],
    reset: bool,
    as_table: bool,
    reader_settings: dict[str, Any],
    device: Any,
) -> None:
    """Choose a threshold for a wanted precision, recall or accuracy, and keep it with the run.

    Rows that the model has not learnt choose it, and others show what it gives. predict, evaluate and export then
    apply it. In a harden folder, each new model gets the same goal.
    """
    if (precision is not None) + (recall is not None) + (accuracy is not None) + reset != 1:
        raise click.UsageError("Give one of --precision, --recall, --accuracy and --reset.")

    from cadcon_plugin.training.run import Run

    opened = Run(run, device)
    if reset:
        opened.reset()
        return
    choice = opened.choose_threshold(
        validation,
        None,
        reader_settings,
        tests=tests,
        precision=precision,
        recall=recall,
        accuracy=accuracy,
        label=positive_label,
    )
    _using.show(choice, as_table)
