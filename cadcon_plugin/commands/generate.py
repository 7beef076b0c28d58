from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options, _rewriting

_FILE = click.Path(dir_okay=False, path_type=Path)


def _pairs(text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in item.split("=", 1)] for item in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise click.BadParameter("write it as A=B,C=D")
    return dict(pairs)


_MODEL_OPTIONS: dict[str, dict[str, Any]] = {
    "backend": {"required": True, "metavar": "openai|transformers", "help": "A server, or a model in this process."},
    "model": {"required": True, "metavar": "NAME", "help": "The language model."},
    "base_url": {"metavar": "URL", "help": "A server that is compatible with OpenAI's."},
    "api_key_env": {"metavar": "NAME", "help": "The variable that holds the key.  [default: OPENAI_API_KEY]"},
    "temperature": {"type": float, "help": "[default: 0]"},
    "max_tokens": {"type": int, "help": "The longest reply."},
    "concurrency": {"type": int, "help": "Requests to a server at a time.  [default: 8]"},
    "requests_per_minute": {"type": float, "help": "The rate limit."},
    "max_retries": {"type": int, "help": "Repeats of a request that fails for a passing cause.  [default: 6]"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "The wait for a server's reply.  [default: 600]"},
    "batch_size": {"type": int, "help": "Prompts to a local model at a time.  [default: 16]"},
}
_PROMPT_OPTIONS: dict[str, dict[str, Any]] = {
    "task": {"metavar": "NAME", "help": 'Such as "sentiment analysis".  [default: text classification]'},
    "instruction": {"metavar": "1|2|3|TEXT", "help": "One of the paper's, or your own.  [default: 3]"},
    "rewrite_labels": {"type": lambda text: text.split(","), "metavar": "A,B,...", "help": "Rewrite only these."},
    "targets": {"type": _pairs, "metavar": "OLD=NEW,...", "help": "The label that each label becomes."},
    "label_names": {"type": _pairs, "metavar": "LABEL=NAME,...", "help": "What prompts call the labels."},
    "edit": {"type": click.Choice(["text", "text_pair"]), "help": "The side of a pair.  [default: text_pair]"},
    "attempts": {"type": int, "help": "Ask up to this many times while the reply is rejected.  [default: 1]"},
}


@click.command()
@click.argument("file")
@click.option("--output", type=_FILE, help="The table to write: .csv, .tsv, .jsonl, .json, .parquet or .xlsx.")
@click.option("--rejections", type=_FILE, help="Where rejected replies go.  [default: OUTPUT.rejected.jsonl]")
@click.option("--dry-run", is_flag=True, help="Show the first prompts and the cost. Send and write nothing.")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Ask the model about the first N rows at most.")
@_options.settings_options("model_settings", _MODEL_OPTIONS)
@_options.settings_options("prompt_settings", _PROMPT_OPTIONS)
@_rewriting.check_options
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    file: str,
    output: Path | None,
    rejections: Path | None,
    dry_run: bool,
    limit: int | None,
    model_settings: dict[str, Any],
    prompt_settings: dict[str, Any],
    check_settings: dict[str, Any],
    reader_settings: dict[str, Any],
    device: str,
) -> None:
    """Add a label-flipping rewrite, by a language model, to each row of a labelled file.

    Replies are cached, so running it again costs only what is new.
    """
    from cadcon_plugin.augmenters.counterfactual import CounterfactualAugmenter
    from cadcon_plugin.errors import CadconError
    from cadcon_plugin.llm.base import LanguageModel
    from cadcon_plugin.readers.auto import AutoReader
    from cadcon_plugin.storage import refuse_to_overwrite
    from cadcon_plugin.workflows.generation.generation import Generation
    from cadcon_plugin.workflows.generation.sheet import Sheet

    model_settings["type"] = model_settings.pop("backend")
    if "device" in LanguageModel.by_name(model_settings["type"]).settings():
        model_settings["device"] = device
    prompt_settings["labels"] = prompt_settings.pop("rewrite_labels", None)
    settings = prompt_settings | {"llm": model_settings, "checks": check_settings | {"device": device}}
    rewriter = CounterfactualAugmenter.from_config(settings, "options")
    generation = Generation(Sheet(file, AutoReader.from_config(reader_settings, "options")), rewriter, limit)
    if dry_run:
        click.echo(generation.preview())
        return
    if output is None:
        raise click.UsageError("Missing option '--output'.")
    rejections = rejections or output.with_name(f"{output.name}.rejected.jsonl")
    if rejections.resolve() == output.resolve():
        raise CadconError("--output and --rejections name the same file. Give each its own.")
    for path in (output, rejections):
        refuse_to_overwrite(path, [Path(file).expanduser()])
    _options.print_json(generation.run(output, rejections))
