"""Writing the starting files, and saying what to run next."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.config.writing import entry, literal
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.errors import CadconError, counted, listing, one_line
from cadcon_plugin.readers.stars import label_map_flag
from cadcon_plugin.storage import refuse_to_overwrite, write_json_lines, write_text
from cadcon_plugin.templates import load_template
from cadcon_plugin.workflows.planning.data import read_data, rows, stem
from cadcon_plugin.workflows.planning.plan import duration
from cadcon_plugin.workflows.starter.deciding import SEEDS, Proposal, propose

_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def start(
    path: str,
    reader_settings: Mapping[str, Any],
    *,
    output: Path | None = None,
    force: bool = False,
    sweep: bool = False,
    keep_labels: bool = False,
    validation: str | None = None,
    tests: Sequence[str] = (),
    out_of_domain: Sequence[str] = (),
    backbone: str | None = None,
    max_length: int | None = None,
    epochs: int | None = None,
    sample: int | None = None,
) -> list[str]:
    """Write the files, and give the lines to show the user."""
    output = output or Path(f"{stem(path)}.jsonnet")
    sweep_path = output.parent / f"{output.stem}-sweep.jsonnet"
    data = read_data(path, reader_settings, keep_labels, validation, tests, out_of_domain)
    flags = {**reader_settings} | {key: value for key, value in data.given.reader.items() if key == "label_map"}
    generate = _generate_command(path, flags)
    if sweep and not count_rewrites(data.given.examples):
        raise CadconError(f"{path} has no rewrites, which --sweep needs. Write them first:\n  {generate}")
    if sample or (sweep and not tests):
        data.split_into(output.parent / f"{output.stem}-split", sample)
    targets = [output, *([sweep_path] if sweep else []), *(Path(part.path) for part in data.to_write)]
    _check_free(targets, [path, validation, *tests, *out_of_domain], force)

    texts = _texts(propose(data, backbone, max_length, epochs), output=output, sweep_path=sweep_path, generate=generate)
    for part in data.to_write:
        write_json_lines(Path(part.path), rows(part.examples))
    write_text(output, texts.config())
    if sweep:
        write_text(sweep_path, texts.sweep())
    return str(texts.summary(sweep)).splitlines()


def _texts(proposal: Proposal, **names: Any) -> Any:
    filters = {
        "entry": entry,
        "literal": literal,
        "one_line": one_line,
        "command": lambda words: shlex.join(map(str, words)),
    }
    names |= {
        "counted": counted,
        "duration": duration,
        "seeds": SEEDS,
        "runs": sum(map(proposal.runs, proposal.compared)),
    }
    return load_template(__package__, "start.jinja", **filters).make_module({"proposal": proposal, **names})


def _check_free(targets: Sequence[Path], inputs: Sequence[str | None], force: bool) -> None:
    for target in targets:
        refuse_to_overwrite(target, inputs)
        if target.is_dir():
            raise CadconError(f"{target} is a folder. Name a file with --output, such as config.jsonnet.")
    if not force and (taken := [target for target in targets if target.exists()]):
        raise CadconError(
            f"{listing(taken)} would be overwritten. Pass --force to allow that, or name another file with --output."
        )


def _generate_command(path: str, reader_settings: Mapping[str, Any]) -> str:
    words = ["cadcon", "generate", path, "--output", f"{stem(path)}-rewrites.jsonl"]
    words += ["--backend", "transformers", "--model", _LOCAL_MODEL]
    for key, value in reader_settings.items():
        if key == "quoting":
            words.append("--no-quoting")
        else:
            text = label_map_flag(value) if key == "label_map" else ",".join(value) if key == "columns" else value
            words += [f"--{key.replace('_', '-')}", text.replace("\t", "\\t")]
    return shlex.join(words)
