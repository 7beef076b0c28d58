from typing import Any

import click

from cadcon_plugin.commands import _options
from cadcon_plugin.serving.limits import Limits


def _limit(name: str, about: str) -> Any:
    flag = f"--{name.replace('_', '-')}"
    return click.option(flag, default=getattr(Limits, name), show_default=True, metavar="N", help=about)


@click.command()
@click.argument("run")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8080, show_default=True, help="0 takes any free port.")
@_limit("max_bytes", "The size of a request's body.")
@_limit("max_batch", "Texts in a request, and in a pass of the model.")
@_limit("max_characters", "The length of a text, or of a pair together.")
@_limit("max_waiting", "Texts that may wait for the model. More get status 429.")
@_options.device
@_options.include_package
def command(run: str, **settings: Any) -> None:
    """Serve a run or an export over HTTP, as Hugging Face's text-classification endpoints do.

    POST {"inputs": TEXT or [TEXT, ...]} to / or /predict. GET /health names the model, and GET /metrics
    gives counts for Prometheus. Needs the serve extra.
    """
    from cadcon_plugin.serving.server import serve

    serve(run, **settings)
