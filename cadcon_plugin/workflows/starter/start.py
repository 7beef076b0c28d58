"""Writing the starting files, and saying what to run next."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.errors import CadconError, counted, listing
from cadcon_plugin.readers.stars import label_map_flag
from cadcon_plugin.storage import atomic_path, refuse_to_overwrite, write_json_lines
from cadcon_plugin.workflows.planning.data import StartingData, read_data, rows, stem
from cadcon_plugin.workflows.planning.plan import is_lopsided, make_plan
from cadcon_plugin.workflows.planning.recipes import recommend, to_compare
from cadcon_plugin.workflows.starter.jsonnet_text import SEEDS, config_text, sweep_text

_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_ENOUGH_REWRITES = 30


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
    if sweep and not _rewrites(data.given.examples):
        raise CadconError(f"{path} has no rewrites, which --sweep needs. Write them first:\n  {generate}")
    if sample or (sweep and not tests):
        data.split_into(output.parent / f"{output.stem}-split", sample)
    targets = [output, *([sweep_path] if sweep else []), *(Path(part.path) for part in data.to_write)]
    _check_free(targets, [path, validation, *tests, *out_of_domain], force)

    train, held_out = data.split()
    if _rewrites(data.given.examples) and not _rewrites(train):
        raise CadconError(
            f"None of the {_rewrites(data.given.examples):,} rewrites of {path} is left among the "
            f"{counted(len(train), 'original')} to train on. Write more rewrites."
        )
    method = recommend(_rewrites(train))
    methods = to_compare(len(train))
    plan = make_plan(train, method, backbone, max_length, epochs)
    metric = "balanced_accuracy" if is_lopsided(train) and not _rewrites(held_out) else None

    if plan.speed is None:
        time = sweep_time = f"There is no estimate of the time, because {plan.backbone.name} is not downloaded yet."
    else:
        scored = _texts(held_out), sum(_texts(test.source.examples) for test in data.tests.values())
        runs = [(each, len(SEEDS) - 1 + math.prod(map(len, each.grid.values()))) for each in methods]
        one = plan.seconds(method, *scored)
        every = sum(plan.probe_seconds(each) + count * plan.seconds(each, *scored) for each, count in runs)
        time = f"Training should take {duration(one)} on {plan.hardware.name}."
        sweep_time = f"Its {sum(count for _, count in runs)} runs should take {duration(every)}."

    train_command, sweep_command = (
        shlex.join(["cadcon", verb, str(file), "-s", f"runs/{file.stem}"])
        for verb, file in (("train", output), ("sweep", sweep_path))
    )
    for part in data.to_write:
        write_json_lines(Path(part.path), rows(part.examples))
    _write(output, config_text([train_command, time], data, plan, method, metric))
    lines = [
        *_describe(data),
        f"Wrote {output}: the {method.name} method on {plan.backbone.name}, {plan.max_length} tokens, "
        f"{counted(plan.epochs, 'epoch')}.",
        time,
        f"  {train_command}",
    ]
    if sweep:
        _write(sweep_path, sweep_text([sweep_command, sweep_time], output.name, methods))
        report = ["cadcon", "report", f"runs/{sweep_path.stem}", "--output", "report.html"]
        lines += [
            f"Wrote {sweep_path}, which compares {listing(each.name for each in methods)}. {sweep_time}",
            f"  {sweep_command}",
            f"  {shlex.join(report + ['--metric', 'balanced_accuracy'] * is_lopsided(train))}",
        ]
    if not _rewrites(train):
        lines += [
            f"{path} has no rewrites, and training on them is what weakens shortcuts.",
            "To write them with a local model (or --backend openai):",
            f"  {generate}",
            "Then run `cadcon init --sweep` on its output.",
        ]
    elif _rewrites(train) < len(train) / 10:
        messages.warn(
            f"Only {counted(_rewrites(train), 'rewrite')} for {counted(len(train), 'original')} to train on: "
            "expect little difference from a plain classifier."
        )
    for name, test in data.tests.items():
        if 0 < (count := _rewrites(test.source.examples)) < _ENOUGH_REWRITES:
            messages.warn(f'The test set "{name}" has only {counted(count, "rewrite")}: scores on them will be noise.')
    return lines


def _rewrites(examples: Sequence[Example]) -> int:
    return sum(len(example.counterfactuals) for example in examples)


def _texts(examples: Sequence[Example]) -> int:
    return len(examples) + _rewrites(examples)


def _check_free(targets: Sequence[Path], inputs: Sequence[str | None], force: bool) -> None:
    for target in targets:
        refuse_to_overwrite(target, inputs)
        if target.is_dir():
            raise CadconError(f"{target} is a folder. Name a file with --output, such as config.jsonnet.")
    if not force and (taken := [target for target in targets if target.exists()]):
        raise CadconError(
            f"{listing(taken)} would be overwritten. Pass --force to allow that, or name another file with --output."
        )


def _write(path: Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _describe(data: StartingData) -> Iterator[str]:
    given = data.given
    counts = Counter(example.label for example in given.examples).most_common()
    yield (
        f"{given.path}: {counted(len(given.examples), 'original')} "
        f"({listing(f'{count:,} {label}' for label, count in counts)}) and "
        f"{counted(_rewrites(given.examples), 'rewrite')}."
    )
    for part in sorted(data.to_write, key=lambda part: -len(part.examples)):
        yield f"Wrote {part.path}: {counted(len(part.examples), 'original')}."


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


def duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    for unit, size, below in (("minute", 60, 90), ("hour", 3600, 48)):
        if seconds < size * below:
            return f"about {counted(round(seconds / size), unit)}"
    return f"about {counted(round(seconds / 86400), 'day')}"
