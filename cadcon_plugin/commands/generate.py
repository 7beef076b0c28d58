from pathlib import Path
from typing import Any

import click

from cadcon_plugin.commands import _options

_FILE = click.Path(dir_okay=False, path_type=Path)


def _pairs(text: str) -> dict[str, str]:
    pairs = [[part.strip() for part in item.split("=", 1)] for item in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise click.BadParameter("write it as A=B,C=D")
    return dict(pairs)


_MODEL_OPTIONS: dict[str, dict[str, Any]] = {
    "backend": {
        "metavar": "edit|openai|transformers",
        "help": "The editor, or a language model on a server or in this process.  [default: edit]",
    },
    "model": {"metavar": "NAME", "help": "The language model."},
    "base_url": {"metavar": "URL", "help": "A server that is compatible with OpenAI's."},
    "api_key_env": {"metavar": "NAME", "help": "The variable that holds the key, for a server other than OpenAI."},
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
    "flip_check": {
        "type": click.Choice(["reject", "report", "off"]),
        "help": "What the judge does with a language model's rewrites.  [default: reject]",
    },
    "judge": {"metavar": "NAME", "help": "The sentence encoder that is tuned to judge.  [default: by language]"},
}
_EDITOR_OPTIONS: dict[str, dict[str, Any]] = {
    "filler": {"metavar": "NAME", "help": "The editor's masked language model.  [default: by language]"},
    "second_judge": {"metavar": "NAME|none", "help": "The NLI model that reads each edit.  [default: by language]"},
    "strictness": {"type": float, "metavar": "SHARE", "help": "Higher keeps fewer, surer edits.  [default: 0.3]"},
    "allow_abuse": {"flag_value": True, "default": None, "help": "Let the editor make texts abusive."},
}


@click.command()
@click.argument("file")
@click.option("--output", type=_FILE, help="The table to write: .csv, .tsv, .jsonl, .json, .parquet or .xlsx.")
@click.option("--rejections", type=_FILE, help="Where the rows given up on go.  [default: OUTPUT.rejected.jsonl]")
@click.option("--force", is_flag=True, help="Replace outputs that cadcon did not write, or that you have changed.")
@click.option("--dry-run", is_flag=True, help="Show the time, downloads or prompts. Send and write nothing.")
@click.option("--changes", is_flag=True, help="Add the column changed_words.")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Work on the first N rows at most.")
@click.option("--shortcut", "shortcuts", metavar="TERM", multiple=True, help="Never edit or judge this. May repeat.")
@click.option("--cue", "cues", metavar="TERM", multiple=True, help="This is no shortcut. May repeat.")
@click.option("--seed", type=int, help="Of the editor's tuning.  [default: 0]")
@_options.settings_options("rewriting", _MODEL_OPTIONS | _PROMPT_OPTIONS | _EDITOR_OPTIONS)
@_options.check_options
@_options.reader_options()
@_options.device
@_options.include_package
def command(
    file: str,
    output: Path | None,
    rejections: Path | None,
    force: bool,
    dry_run: bool,
    limit: int | None,
    changes: bool,
    shortcuts: tuple[str, ...],
    cues: tuple[str, ...],
    seed: int | None,
    rewriting: dict[str, Any],
    check_settings: dict[str, Any],
    reader_settings: dict[str, Any],
    device: str,
) -> None:
    """Add a label-flipping rewrite to each row of a labelled file.

    The editor learns from the file and runs on this machine, with no key. With --backend and --model, a language model
    writes them instead. The work is cached, so running it again costs only what is new.
    """
    from cadcon_plugin.workflows.generation.generation import Generation

    if output is None and not dry_run:
        raise click.UsageError("Missing option '--output'.")
    flags = rewriting | check_settings | {"shortcuts": shortcuts or None, "cues": cues or None, "seed": seed}
    generation = Generation(file, reader_settings, flags, device, limit, changes)
    if output is None or dry_run:
        click.echo(generation.preview())
    else:
        _options.print_json(generation.run(output, rejections, force).summary)
