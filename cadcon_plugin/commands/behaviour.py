from typing import Any

import click

from cadcon_plugin.commands import _options, _using


@click.command()
@click.argument("model")
@click.argument("file")
@_using.suites
@click.option("--rows", type=click.IntRange(1), default=200, show_default=True, help="Texts for each suite to edit.")
@click.option("--seed", type=int, default=0, show_default=True, help="Draws the texts and the edits.")
@_using.fail_above
@_using.save_behaviour
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with whole examples.")
@_options.reader_options(labels=False)
@_options.device
@_options.include_package
def command(
    model: str,
    file: str,
    suites: tuple[str, ...],
    fail_above: float | None,
    as_json: bool,
    reader_settings: dict[str, Any],
    **settings: Any,
) -> int:
    """Count the answers that a harmless edit changes: a swapped name, an added hashtag, a typo.

    MODEL is a run, or the name or folder of a Hugging Face classifier. FILE has texts, and needs no labels.
    """
    from cadcon_plugin.audit.behaviour.checking import check_behaviour
    from cadcon_plugin.tables.outputs import STDOUT, check_output

    check_output(STDOUT, [file, model])
    found = check_behaviour(model, file, suites or None, **settings, **reader_settings)
    _using.show(found, not as_json)
    return _using.gate(found, fail_above)
