from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("run", type=Path)
@click.option("--output", required=True, type=Path, metavar="DIR", help="The new folder to write.")
@click.option(
    "--precision",
    type=click.Choice(["int8", "fp32"]),
    default="fp32",
    show_default=True,
    help="fp32 gives the run's own answers. int8 is smaller and faster, and changes a few.",
)
@_options.include_package
def command(run: Path, output: Path, precision: Any) -> None:
    """Export a run's classifier to ONNX, for faster prediction on a CPU and for other runtimes.

    DIR works as a RUN for predict and evaluate, and DIR/model opens in ONNX Runtime and Optimum. Needs the onnx extra.
    """
    from cadcon_plugin.console import messages
    from cadcon_plugin.training.export import export

    export(run, output, precision)
    check = f" int8 changes a few answers, so check it with: cadcon evaluate {output} FILE"
    messages.say(f"Wrote {output}.{check if precision == 'int8' else ''}")
