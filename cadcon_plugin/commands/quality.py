from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options, _rewriting

BERTSCORE_MODEL = "FacebookAI/roberta-large"


@click.command()
@click.argument("file")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write the pairs, with edits marked.")
@click.option("--bertscore", is_flag=True, help="Also measure BERTScore.")
@click.option("--bertscore-model", metavar="NAME", help=f"Implies --bertscore.  [default: {BERTSCORE_MODEL}]")
@click.option("--bertscore-layer", type=click.IntRange(1), help="Implies --bertscore.  [default: the usual one]")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Run the models on a fixed sample of N originals.")
@_rewriting.check_options
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    file: str,
    html: Path | None,
    bertscore: bool,
    bertscore_model: str | None,
    bertscore_layer: int | None,
    sample: int | None,
    check_settings: dict[str, Any],
    reader_settings: dict[str, Any],
    device: Any,
) -> None:
    """Measure a file's rewrites: diversity, overlap, edit distance and, if asked, BERTScore and flip rate."""
    from cadcon_plugin import messages
    from cadcon_plugin.checks.checks import Checks
    from cadcon_plugin.readers.base import read_examples
    from cadcon_plugin.readers.counterfactual import CounterfactualReader
    from cadcon_plugin.storage import refuse_to_overwrite
    from cadcon_plugin.workflows.quality.measures import Quality
    from cadcon_plugin.workflows.quality.page import write_page

    checks = Checks.from_config(check_settings | {"device": device}, "options")
    if html:
        refuse_to_overwrite(html, [Path(file).expanduser()])
    examples = read_examples(CounterfactualReader.from_config(reader_settings, "options").for_evaluation(), file)
    quality = Quality(examples, checks, sample, file)
    if bertscore or bertscore_model or bertscore_layer:
        quality.add_bertscore(bertscore_model or BERTSCORE_MODEL, bertscore_layer, device)
    _options.print_json(quality.summary())
    if html:
        write_page(html, quality)
        messages.say(f"Wrote the pairs to {html}.")
