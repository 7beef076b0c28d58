"""From a file of rewrites to its measures and its page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cadcon_plugin.checks.checks import Checks
from cadcon_plugin.console import messages
from cadcon_plugin.readers.base import read_examples
from cadcon_plugin.readers.counterfactual import CounterfactualReader
from cadcon_plugin.storage.written import check_replaceable, remember_written
from cadcon_plugin.tables.outputs import STDOUT, check_output
from cadcon_plugin.workflows.quality.measures import Quality
from cadcon_plugin.workflows.quality.page import write_page


def measure_file(
    path: str,
    reader_settings: Mapping[str, Any],
    check_settings: Mapping[str, Any],
    sample: int | None,
    bertscore_model: str | None,
    bertscore_layer: int | None,
    html: Path | None,
    force: bool = False,
) -> dict[str, Any]:
    checks = Checks.from_config(check_settings, "options")
    for output in (html, STDOUT):
        check_output(
            output, [path, reader_settings.get("label_file"), checks.flip_classifier, checks.flip_nli, bertscore_model]
        )
    if html:
        check_replaceable(html, force)
    examples = read_examples(CounterfactualReader.from_config(reader_settings, "options").for_evaluation(), path)
    quality = Quality(examples, checks, sample, path)
    if bertscore_model:
        quality.add_bertscore(bertscore_model, bertscore_layer, checks.device)
    if html:
        write_page(html, quality)
        remember_written(html)
        messages.say(f"Wrote the pairs to {html}.")
    return quality.summary()
