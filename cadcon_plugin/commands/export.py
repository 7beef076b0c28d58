from pathlib import Path

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("run", type=Path)
@click.option("--output", required=True, type=Path, metavar="DIR", help="The new folder to write.")
@_options.include_package
def command(run: Path, output: Path) -> None:
    """Export a run's classifier to int8 ONNX, for faster prediction on a CPU.

    DIR then works as a RUN for predict and evaluate. Needs the onnx extra.
    """
    from cadcon_plugin import messages
    from cadcon_plugin.training.export import export

    export(run, output)
    messages.say(f"Wrote {output}. int8 changes a few answers, so check it with: cadcon evaluate {output} FILE")
