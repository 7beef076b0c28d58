import sys
from typing import Any

import click

from cadcon_plugin.commands import _options


@click.command()
@click.argument("run")
@click.argument("file")
@_options.reader_options(labels=False)
@_options.device
@_options.include_package
def command(run: str, file: str, reader_settings: dict[str, Any], device: Any) -> None:
    """Predict for each text of a file, as JSON Lines in input order.

    FILE is a table with a text column, a .txt file with a text a line, or - for either on stdin.
    """
    from cadcon_plugin import messages
    from cadcon_plugin.readers.streaming import chunks, stream_texts
    from cadcon_plugin.storage import json_line
    from cadcon_plugin.training.run import Run

    opened = Run(run, device)
    texts = stream_texts(file, reader_settings, opened.config["dataset_reader"])
    with messages.progress("predicting", None) as bar:
        for chunk in chunks(texts, eager=file == "-"):
            sys.stdout.writelines(json_line(prediction.to_json()) for prediction in opened.predict(chunk))
            sys.stdout.flush()
            if not sys.stdout.isatty():
                bar.update(len(chunk))
