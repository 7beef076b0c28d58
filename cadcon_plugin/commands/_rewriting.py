"""Options of the commands that make or judge rewrites."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import click

from cadcon_plugin.commands._options import Function


def settings_options(argument: str, options: Mapping[str, Mapping[str, Any]]) -> Callable[[Function], Function]:
    """A flag for each setting. The command receives those that were given, as the dict `argument`."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def with_settings(**values: Any) -> Any:
            flags = {name: values.pop(name) for name in options}
            return function(**values, **{argument: {name: flag for name, flag in flags.items() if flag is not None}})

        command: Function = with_settings
        for name in reversed(list(options)):
            command = click.option(f"--{name.replace('_', '-')}", **options[name])(command)
        return command

    return decorate


check_options = settings_options(
    "check_settings",
    {
        "max_edit_distance": {"type": float, "metavar": "SHARE", "help": "Reject a rewrite that changes more words."},
        "flip_classifier": {"metavar": "MODEL", "help": "Check labels with a cadcon run or Hugging Face classifier."},
        "flip_nli": {"metavar": "MODEL", "help": "Check labels with an NLI model."},
        "flip_hypothesis": {"metavar": "TEXT", "help": 'For --flip-nli.  [default: "This text is {label}."]'},
    },
)
