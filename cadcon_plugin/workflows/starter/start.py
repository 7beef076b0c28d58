"""Writing the starting files, and saying what to run next."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.config.writing import entry, literal
from cadcon_plugin.console.errors import CadconError, counted, flag_words, listing, one_line
from cadcon_plugin.console.templates import load_template
from cadcon_plugin.data.labels import has_tags, require_one_label
from cadcon_plugin.storage.files import write_json_lines, write_text
from cadcon_plugin.tables.outputs import check_output
from cadcon_plugin.workflows.planning.data import read_data, rows, stem
from cadcon_plugin.workflows.planning.plan import duration
from cadcon_plugin.workflows.starter.deciding import SEEDS, Proposal, propose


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
    if sweep:
        require_one_label(data.given.examples, data.given.path, "each method of --sweep")
    if sample or (sweep and not tests):
        data.split_into(output.parent / f"{output.stem}-split", sample)
    targets = [output, *([sweep_path] if sweep else []), *(Path(part.path) for part in data.to_write)]
    _check_free(targets, [path, validation, *tests, *out_of_domain], force)

    harden = ["cadcon", "harden", path, *(word for item in reader_settings.items() for word in flag_words(*item))]
    harden += ["--keep-labels"] * keep_labels
    texts = _texts(
        propose(data, backbone, max_length, epochs, sweep), output=output, sweep_path=sweep_path, harden=harden
    )
    for part in data.to_write:
        write_json_lines(Path(part.path), rows(part.examples, has_tags(data.given.examples)))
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
        "runs": len(SEEDS) * len(proposal.compared),
    }
    return load_template(__package__, "start.jinja", **filters).make_module({"proposal": proposal, **names})


def _check_free(targets: Sequence[Path], inputs: Sequence[str | None], force: bool) -> None:
    for target in targets:
        check_output(target, inputs)
    if not force and (taken := [target for target in targets if target.exists()]):
        raise CadconError(
            f"{listing(taken)} would be overwritten. Pass --force to allow that, or name another file with --output."
        )
