from typing import Any

import click

from cadcon_plugin.commands import _hints, _options, _using
from cadcon_plugin.commands.generate import _pairs


@click.command()
@click.argument("file")
@click.option(
    "--model",
    metavar="NAME_OR_FOLDER",
    help="A Hugging Face classifier or a run: measure how much it relies on each term, and test its behaviour.",
)
@click.option("--model-labels", type=_pairs, metavar="ITS=FILE'S,...", help="Which of FILE's labels the model's are.")
@click.option(
    "--other-domain", metavar="FILE", help="Texts that the model will meet. Any labels there show which cues hold."
)
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, help="How many terms to list.")
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.05,
    show_default=True,
    help="The highest corrected p-value to list.",
)
@click.option(
    "--survival",
    type=click.FloatRange(0, 1),
    help="How often a shortcut survives rewrites, relative to a word with no tie to a label.  [default: 0.9]",
)
@click.option(
    "--rows", type=click.IntRange(1), default=100, show_default=True, help="With a model: texts for each edit."
)
@click.option("--keep-labels", is_flag=True, help="Do not turn star ratings into negative and positive.")
@click.option("--label-errors", metavar="FILE", help="Write the rows to FILE, the likeliest to be mislabelled first.")
@_options.force
@click.option("--json", "as_json", is_flag=True, help="Print everything as one JSON object.")
@click.option("--config", metavar="CONFIG", help="A config for harden, whose detectors and verdict_policy are used.")
@_options.overrides
@_using.suites
@_using.fail_above
@_using.save_behaviour
@_hints.hint_options
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    file: str,
    model: Any,
    suites: tuple[str, ...],
    fail_above: float | None,
    as_json: bool,
    hints: dict[str, Any],
    reader_settings: dict[str, Any],
    **settings: Any,
) -> int:
    """Find the shortcuts that a labelled file teaches and, given a model, how much it relies on them.

    Each term gets a verdict with its reason. Real cues, such as "worst", are listed apart.
    """
    from cadcon_plugin.tables.outputs import STDOUT, check_output

    if not model and (suites or fail_above is not None or settings["save"] or settings["model_labels"]):
        raise click.UsageError("--suite, --fail-above, --save and --model-labels need a --model.")
    check_output(STDOUT, [file, model, settings["config"], settings["other_domain"], hints.get("verdicts")])

    from cadcon_plugin.audit.find_shortcuts import find_shortcuts

    findings = find_shortcuts(file, model, suites=suites or None, **hints, **settings, **reader_settings)
    if as_json:
        _options.print_json(findings.to_json())
    else:
        _using.print_sections(findings.sections())
    return _using.gate(findings.behaviour, fail_above)
