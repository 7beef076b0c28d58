from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options
from cadcon_plugin.commands.generate import _MODEL_OPTIONS

_LABELLER_OPTIONS = _MODEL_OPTIONS | {
    "backend": {"metavar": "openai|transformers", "help": "A language model answers, on a server or in this process."},
    "task": {"metavar": "TEXT", "help": "What the prompt calls the task.  [default: as told to harden]"},
}


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
@click.option("--as", "who", metavar="NAME", default="", help="Who is labelling, where several people do.")
@click.option("--web", is_flag=True, help="Label in a browser, with a model that learns from each answer.")
@click.option("--port", type=int, help="Of the page, on 127.0.0.1.  [default: any free one]")
@_options.settings_options("labeller", _LABELLER_OPTIONS)
@click.option("--limit", type=int, metavar="N", help="How many texts the language model answers.  [default: 1000]")
@click.option("--dry-run", is_flag=True, help="Show a prompt and the cost. Send and write nothing.")
@_options.device
@_options.include_package
def command(folder: Path, labeller: dict[str, Any], **flags: Any) -> None:
    """Label the target texts that `cadcon harden --target` asks about.

    In the terminal it takes one key for each text or, with tags, a key for each tag and then Enter. Each answer is
    saved at once, also while harden trains. A language model's answers teach, and never score.
    """
    from cadcon_plugin.workflows.labelling.label import label

    if (summary := label(folder, **flags, **labeller)) is not None:
        _options.print_json(summary)
