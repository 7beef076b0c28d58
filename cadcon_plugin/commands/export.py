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
@click.option("--texts", metavar="FILE", help="Texts to check the export on.  [default: the run's own data]")
@_options.include_package
def command(run: Path, output: Path, precision: Any, texts: str | None) -> None:
    """Export a classifier or a blend to ONNX, for faster prediction on a CPU and for other runtimes.

    Nothing is written unless the export gives the run's probabilities, in int8 to within 0.05.
    DIR works as a RUN for predict and evaluate, and a classifier's DIR/model opens in ONNX Runtime and Optimum.
    Needs the onnx extra.
    """
    from cadcon_plugin.console import messages
    from cadcon_plugin.training.export import export

    check = export(run, output, precision, texts=texts)
    messages.say(f"Wrote {output}. {check.in_words()}")
