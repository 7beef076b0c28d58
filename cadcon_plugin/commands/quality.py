from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options

BERTSCORE_MODEL = "FacebookAI/roberta-large"


@click.command()
@click.argument("file")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write the pairs, with edits marked.")
@click.option("--force", is_flag=True, help="Replace a page that cadcon did not write, or that you have changed.")
@click.option("--bertscore", is_flag=True, help="Also measure BERTScore.")
@click.option("--bertscore-model", metavar="NAME", help=f"Implies --bertscore.  [default: {BERTSCORE_MODEL}]")
@click.option("--bertscore-layer", type=click.IntRange(1), help="Implies --bertscore.  [default: the usual one]")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Run the models on a fixed sample of N originals.")
@_options.check_options
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    file: str,
    html: Path | None,
    force: bool,
    bertscore: bool,
    bertscore_model: str | None,
    bertscore_layer: int | None,
    sample: int | None,
    check_settings: dict[str, Any],
    reader_settings: dict[str, Any],
    device: Any,
) -> None:
    """Measure a file's rewrites: diversity, overlap, edit distance and, if asked, BERTScore and flip rate."""
    from cadcon_plugin.workflows.quality.file import measure_file

    model = bertscore_model or (BERTSCORE_MODEL if bertscore or bertscore_layer else None)
    checks = check_settings | {"device": device}
    _options.print_json(measure_file(file, reader_settings, checks, sample, model, bertscore_layer, html, force))
