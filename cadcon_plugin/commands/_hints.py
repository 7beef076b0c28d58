"""What a user can tell the audit."""

from functools import wraps
from typing import Any

import click


def _names(text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in item.split("=", 1)] for item in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise click.BadParameter("write it as LABEL=NAME,LABEL=NAME, such as 0=calm,1=angry")
    return dict(pairs)


def hint_options(function: Any) -> Any:
    """The command receives `hints`: task, label_names, shortcuts, cues, verdicts and encoder."""

    @wraps(function)
    def with_hints(**arguments: Any) -> Any:
        names = ("task", "label_names", "shortcuts", "cues", "verdicts", "encoder")
        hints = {name: arguments.pop(name) for name in names}
        return function(**arguments, hints=hints | {"label_names": hints["label_names"] or {}})

    options = [
        click.option("--task", metavar="TEXT", help='What the labels are about, such as "spam".'),
        click.option("--label-names", type=_names, metavar="LABEL=NAME,...", help="What labels such as 0 and 1 mean."),
        click.option(
            "--shortcut", "shortcuts", metavar="TERM", multiple=True, help="Call this a shortcut. May repeat."
        ),
        click.option("--cue", "cues", metavar="TERM", multiple=True, help="Call this a real cue. May repeat."),
        click.option("--verdicts", metavar="FILE", help="A shortcuts.csv with your corrections."),
        click.option("--encoder", metavar="NAME", help='Judges what terms mean, or "none". Default: by the language.'),
    ]
    decorated: Any = with_hints
    for option in reversed(options):
        decorated = option(decorated)
    return decorated
