from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options, _using


@click.command()
@click.argument("run")
@click.argument("file")
@_using.columns_option("keep", "Columns of FILE to carry along.")
@click.option(
    "--output",
    type=Path,
    metavar="FILE",
    help="Write FILE's table with the predictions added: .csv, .tsv, .jsonl, .json, .parquet or .xlsx.",
)
@_options.force
@click.option("--explain", is_flag=True, help="Add the words behind each answer. A terminal shows them lit.")
@click.option("--threshold", type=float, metavar="PROBABILITY", help="Use this threshold in place of the run's.")
@_using.positive_label
@_options.reader_options(labels=False)
@_options.device
@_options.include_package
def command(
    run: str,
    file: str,
    output: Path | None,
    force: bool,
    positive_label: str | None,
    reader_settings: dict[str, Any],
    device: Any,
    **settings: Any,
) -> None:
    """Predict for each text of a file, as JSON Lines in input order.

    FILE is a table with a text column, a .txt file with a text a line, or - for either on stdin.
    """
    from cadcon_plugin.tables.outputs import STDOUT, check_output, replacing

    check_output(output or STDOUT, [file, run])
    with replacing(output, force):
        from cadcon_plugin.training.run import Run
        from cadcon_plugin.workflows.prediction import predict_file

        predict_file(Run(run, device), file, reader_settings, output=output, label=positive_label, **settings)
