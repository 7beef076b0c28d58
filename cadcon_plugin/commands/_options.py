"""Options that commands share."""

import json
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import click

from cadcon_plugin.console.errors import settings_with_flags

Function = Callable[..., Any]


def _include(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> None:
    from cadcon_plugin.config.plugins import include_package

    context.meta["packages"] = names
    for name in names:
        include_package(name)


include_package = click.option(
    "--include-package",
    metavar="NAME",
    multiple=True,
    expose_value=False,
    callback=_include,
    help="Import a plugin module or package first. May repeat.",
)

overrides = click.option(
    "-o",
    "--overrides",
    multiple=True,
    metavar="OVERRIDES",
    help="A Jsonnet object to merge over the config, or dotted.key=value. May repeat.",
)

force = click.option(
    "-f", "--force", is_flag=True, help="Replace the output even if cadcon did not write it, or it was changed since."
)

device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    default="auto",
    show_default=True,
    help="Where to run.",
)


def _label_map(text: str) -> dict[str, str | None]:
    pairs = [item.partition("=") for item in text.split(",")]
    if not all(sign for _, sign, _ in pairs):
        raise click.BadParameter("write it as OLD=NEW,OLD=NEW, such as 1=negative,2=negative,3=,4=positive,5=positive")
    return {old.strip(): new.strip() or None for old, _, new in pairs}


def _column(about: str) -> dict[str, Any]:
    return {"metavar": "COLUMN", "help": f"The column of {about}."}


_TEXT_OPTIONS: dict[str, dict[str, Any]] = {
    "text": _column("texts"),
    "text_pair": _column("second texts, for sentence pairs"),
    "id": _column("ids"),
}
_LABEL_OPTIONS: dict[str, dict[str, Any]] = {
    "label": _column("labels"),
    "counterfactual": _column("label-flipping rewrites"),
    "counterfactual_label": _column("the rewrites' labels"),
    "group": _column("groups, each an original and then its rewrites"),
    "label_map": {
        "type": _label_map,
        "metavar": "OLD=NEW,...",
        "help": "Rename labels. An empty NEW drops the rows, and OLD may be a range, as 0.5..1.",
    },
    "drop_labels": {"type": lambda text: text.split(","), "metavar": "A,B,...", "help": "Drop rows with these labels."},
    "multi_label": {
        "flag_value": True,
        "default": None,
        "help": "A row has any number of labels: joined by | , ; or #, or as columns of 0 and 1. Lists need no flag.",
    },
    "tag_separator": {"metavar": "TEXT", "help": "What stands between a cell's tags. It implies --multi-label."},
    "one_vs_rest": {"metavar": "TAG", "help": 'Where rows have several labels, learn TAG against "not TAG".'},
    "label_file": {"metavar": "FILE", "help": "The labels of a file of texts, line for line."},
    "exact_labels": {"flag_value": True, "default": None, "help": "Take NA, a#b and 0.13 for labels like any other."},
}
_LAYOUT_OPTIONS: dict[str, dict[str, Any]] = {
    "columns": {"type": lambda text: text.split(","), "metavar": "A,B,...", "help": "Name the columns: no header."},
    "delimiter": {"type": lambda text: text.replace("\\t", "\t"), "metavar": "CHAR", "help": "The cell separator."},
    "quoting": {"flag_value": False, "default": None, "help": "Read quotation marks as plain text."},
    "encoding": {"metavar": "NAME", "help": "The file's encoding."},
    "encoding_errors": {"type": click.Choice(["strict", "replace"]), "help": "What to do with broken characters."},
    "sheet": {"metavar": "NAME", "help": "The worksheet to read."},
}


def settings_options(argument: str, options: Mapping[str, Mapping[str, Any]]) -> Callable[[Function], Function]:
    """A flag for each setting. The command receives those that were given, as the dict `argument`."""

    def decorate(function: Function) -> Function:
        @wraps(function)
        def with_settings(**arguments: Any) -> Any:
            given = {name: value for name in options if (value := arguments.pop(name)) is not None}
            token = settings_with_flags.set(settings_with_flags.get() | set(options))
            try:
                return function(**arguments, **{argument: given})
            finally:
                settings_with_flags.reset(token)

        decorated: Function = with_settings
        for name, settings in reversed(list(options.items())):
            prefix = "--no-" if settings.get("flag_value") is False else "--"
            decorated = click.option(prefix + name.replace("_", "-"), name, **settings)(decorated)
        return decorated

    return decorate


def reader_options(labels: bool = True, weight: bool = False) -> Callable[[Function], Function]:
    """Flags that describe FILE. The command receives those given as `reader_settings`, for a table reader.

    Weights count only in training, so only a command whose FILE is to be trained on takes `weight`.
    """
    options = _TEXT_OPTIONS | (_LABEL_OPTIONS if labels else {})
    options |= {"weight": _column("the rows' weights in training")} if weight else {}
    return settings_options("reader_settings", options | _LAYOUT_OPTIONS)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    from cadcon_plugin.console.terminal import aligned

    click.echo(aligned(rows, text_columns, shutil.get_terminal_size().columns if sys.stdout.isatty() else 200))


check_options = settings_options(
    "check_settings",
    {
        "max_edit_distance": {"type": float, "metavar": "SHARE", "help": "Reject a rewrite that changes more words."},
        "flip_classifier": {"metavar": "MODEL", "help": "Check labels with a cadcon run or Hugging Face classifier."},
        "flip_nli": {"metavar": "MODEL", "help": "Check labels with an NLI model."},
        "flip_hypothesis": {"metavar": "TEXT", "help": 'For --flip-nli.  [default: "This text is {label}."]'},
    },
)
