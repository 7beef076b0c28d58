import textwrap
from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options
from cadcon_plugin.commands._help import ShortHelpCommand
from cadcon_plugin.commands._hints import hint_options
from cadcon_plugin.commands.generate import _EDITOR_OPTIONS, _MODEL_OPTIONS, _PROMPT_OPTIONS

_REWRITING = {
    name: settings
    for name, settings in (_MODEL_OPTIONS | _PROMPT_OPTIONS | _EDITOR_OPTIONS).items()
    if name not in ("task", "label_names")
} | {"backend": {"metavar": "edit|openai|transformers|none", "help": "What writes rewrites.  [default: none]"}}
_FIRST = (
    "serialization_dir",
    "target",
    "answers",
    "ask",
    "tests",
    "describe",
    "text",
    "label",
    "minutes",
    "recover",
    "force",
)


def _description(text: str) -> tuple[str, str]:
    label, _, words = (part.strip() for part in text.partition("="))
    if not (label and words):
        raise click.BadParameter('write it as LABEL=TEXT, such as "billing=asks about a charge or a refund"')
    return label, words


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = (part.strip() for part in text.partition("="))
    if not (old and new):
        raise click.BadParameter('write it as OLD=NEW, such as "bill=billing"')
    return old, new


@click.command(cls=ShortHelpCommand, first=_FIRST)
@click.argument("file", required=False)
@click.option("-s", "--serialization-dir", type=Path, metavar="DIR", help="Default: a new folder under runs/.")
@click.option("--target", metavar="FILE", help="Texts that the model will meet.")
@click.option("--answers", metavar="FILE", multiple=True, help="DIR/to_label.csv, with your labels. May repeat.")
@click.option("--ask", type=int, default=50, metavar="N", help="Target texts to ask about. Default: 50.")
@click.option("--test", "tests", metavar="FILE", multiple=True, help="Scored, and chooses nothing. May repeat.")
@hint_options
@click.option(
    "--describe", type=_description, metavar="LABEL=TEXT", multiple=True, help="What a label means. May repeat."
)
@click.option("--add-label", metavar="NAME[=TEXT]", multiple=True, help="A label that FILE lacks. May repeat.")
@click.option("--rename", type=_renaming, metavar="OLD=NEW", multiple=True, help="Old answers follow. May repeat.")
@click.option("--against", metavar="RUN", help="The model in use: a run, an export or a transformers classifier.")
@click.option("--single/--blend", default=None, help="One stock transformers model, or the blend. Default: the blend.")
@click.option("--unrestricted/--any-model", default=None, help="Use no model whose author states limits on its use.")
@click.option("--validation", metavar="FILE", help="The data to choose on. Default: a part of FILE.")
@click.option("--human-rewrites", is_flag=True, help="People wrote FILE's rewrites, so they count as evidence.")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), metavar="N", help="Train less, to end by then.")
@click.option("--backbone", metavar="NAME", help="A model on the Hub, or a folder. Default: by the language.")
@click.option("--epochs", type=click.IntRange(1), metavar="N", help="Default: by the size of the data.")
@click.option("--seed", type=int, help="Of the split, the weights and the order. Default: the folder's, or 13.")
@click.option("--config", metavar="CONFIG", help="Other detectors, candidates or selector than harden.jsonnet's.")
@_options.overrides
@click.option("-r", "--recover", is_flag=True, help="Go on with the work in DIR.")
@click.option("-f", "--force", is_flag=True, help="Replace what DIR holds. Answers are kept.")
@click.option("--keep-labels", is_flag=True, help="Do not turn star ratings into negative and positive.")
@_options.reader_options(weight=True)
@_options.settings_options("rewriting", _REWRITING)
@_options.check_options
@_options.device
@_options.include_package
def command(
    file: str | None,
    hints: dict[str, Any],
    reader_settings: dict[str, Any],
    rewriting: dict[str, Any],
    check_settings: dict[str, Any],
    **settings: Any,
) -> None:
    """Train a model for the texts that it will meet, and report whether to use it.

    FILE has texts and labels. Give --target, label a few of those texts with `cadcon label DIR`, and run it again with
    --answers. Without FILE, DIR's last one is used, or else what --describe says of each label.
    """
    from cadcon_plugin.console.errors import one_line
    from cadcon_plugin.workflows.hardening.folder import PAGE
    from cadcon_plugin.workflows.hardening.harden import harden

    settings["describe"] = dict(settings["describe"])
    settings["rename"] = dict(settings["rename"])
    settings["answers"] = list(settings["answers"]) or None
    run = harden(file, rewriting=rewriting | check_settings, **hints, **settings, **reader_settings)
    for paragraph in (run.evidence or {})["summary"]:
        click.echo("\n" + textwrap.fill(one_line(paragraph), 100, break_long_words=False, break_on_hyphens=False))
    click.echo(f"\nThe report is {run.path / PAGE}")
