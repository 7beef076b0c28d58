"""Putting a model and its evidence at the top of the folder, all at once."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.corrections import write_verdicts
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.hub_files import pinned_revisions
from cadcon_plugin.evaluation.reference import Reference
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.adjusted_model import Adjusted, as_trained
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.blend_member import model_key
from cadcon_plugin.reports.hardened import advice_in_words, as_html
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json, write_json, write_json_lines, write_text
from cadcon_plugin.storage.publishing import publishing
from cadcon_plugin.storage.run_files import (
    ADJUSTMENT,
    CARD,
    CONFIG,
    HELD_OUT,
    METRICS,
    RECORD,
    is_run,
    read_config,
    read_record,
)
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import score_tests
from cadcon_plugin.training.goals import renew_goals
from cadcon_plugin.training.held_out import ENOUGH_ANSWERS, HeldOut
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder
from cadcon_plugin.workflows.hardening.folder import (
    FORMAT_VERSION,
    PAGE,
    SUMMARY,
    VERDICTS,
    HardenFolder,
    copy_run,
    is_whole,
)
from cadcon_plugin.workflows.hardening.request import Request
from cadcon_plugin.workflows.hardening.summary import compare_tests
from cadcon_plugin.workflows.hardening.target import LEARNT_TEXTS, drawn_texts

_PLACES = ("train_data_path", "validation_data_path")


def publish(
    request: Request,
    write: Callable[[Path], None],
    model: Any,
    summary: Mapping[str, Any],
    findings: Sequence[Finding] | None,
    held_out: HeldOut | None,
) -> Run:
    """`write` puts the run of `model` into a folder. Only now, with the choice made, does it meet the tests.

    With no `findings`, the verdicts stay as they are.
    """
    folder, earlier = request.folder, request.folder.summary()
    device = request.told.hints.device
    add_test_scores(folder.baseline, lambda: Run(folder.baseline, device).model, request.config, request.data)
    with _replacing(folder, write) as (stage, is_same):
        summary = {**summary, "goal": earlier.get("goal") if is_same else None}
        if held_out is not None and held_out.hashes:
            held_out.write(stage)
            ownership.seal(stage, HELD_OUT)
        if held_out is not None:
            _keep_reference(request, stage, model)
        if (folder.path / ADJUSTMENT).exists():
            summary["goal"] = _keep_goals(request, stage, model, held_out, is_same) or summary["goal"]
        own = Adjustment.from_json(read_json(stage / ADJUSTMENT) if (stage / ADJUSTMENT).exists() else {})
        has_threshold = own.threshold is not None or own.tag_thresholds is not None

        def tested() -> Any:
            """It declines no test text, or it would be scored on easier ones than the baseline."""
            return (
                Adjusted(as_trained(Run(stage, device).model), replace(own, declining=None)) if has_threshold else model
            )

        add_test_scores(stage, tested, request.config, request.data)
        tests = earlier.get("tests", {}) if is_same else {}
        summary |= {"tests": tests | compare_tests(folder.baseline, stage, request.data.tests)}
        summary |= {"has_threshold": has_threshold, "declines": own.declining is not None}
        summary |= {"summary": advice_in_words(summary, folder.path), "seconds": request.clock.elapsed}
        source = request.inputs.data.given.path if request.inputs.has_file else "your descriptions"
        write_text(stage / PAGE, as_html(summary, source, folder.path), errors="replace")
        write_json(stage / SUMMARY, {"format_version": FORMAT_VERSION} | summary)
        if findings is not None:
            write_verdicts(stage / VERDICTS, findings, earlier.get("shortcuts", ()), folder.path / VERDICTS)
    return Run(folder.path, device)


def _keep_reference(request: Request, stage: Path, model: Any) -> None:
    """The current batch is what `cadcon drift` compares later texts with."""
    drawn = drawn_texts(request.intake.history, LEARNT_TEXTS)
    rows = [text for text in drawn for _ in range(round(text.weight))]
    if rows and (reference := Reference.measure(model.predict, model.labels, rows, "its target texts")):
        reference.keep(stage)


def _keep_goals(request: Request, stage: Path, model: Any, held_out: HeldOut | None, is_same: bool) -> Any:
    """The goals are met afresh for a new model, and for the same one where there are enough answers."""
    renewed = None
    if held_out is None or (is_same and held_out.count() < ENOUGH_ANSWERS):
        shutil.copyfile(request.folder.path / ADJUSTMENT, stage / ADJUSTMENT)
    else:
        tags = (
            Adjustment.of(stage / "model", Run(stage, "cpu").model).tag_thresholds if model.labels.multi_label else None
        )
        renewed = renew_goals(request.folder.path, stage, held_out, tags, request.intake.history.scheme.renames)
    if (stage / ADJUSTMENT).exists():
        ownership.seal(stage, ADJUSTMENT)
    return renewed


def restore(serialization_dir: str | os.PathLike[str]) -> Run:
    """Put back the model that harden last replaced, with its thresholds and its report. The two change places."""
    folder = HardenFolder(Path(serialization_dir))
    if not is_whole(folder.previous):
        raise CadconError(f"{folder.path} has no previous model. Give a folder in which harden has replaced one.")
    folder.check_replaceable()
    with RunFolder(folder.path).locked():
        with _replacing(folder, lambda stage: copy_run(folder.previous, stage, SUMMARY, PAGE)):
            pass
        messages.say(f"{folder.path} holds its previous model again, and {folder.previous} the one that it replaces.")
    return Run(folder.path)


@contextmanager
def _replacing(folder: HardenFolder, write: Callable[[Path], None]) -> Iterator[tuple[Path, bool]]:
    """A new run, to add the tests and the evidence to. At the end of the block it becomes the folder's own.

    With it comes whether the folder has that model already. Any other model moves to previous/.
    """
    has_model = is_whole(folder.path)
    with publishing(folder.path) as stage:
        write(stage.path)
        is_same = has_model and model_key(folder.path) == model_key(stage.path)
        yield stage.path, is_same
        ownership.adopt(stage.path, VERDICTS)
        ownership.seal(stage.path, SUMMARY, PAGE)
        old = ownership.run_files(folder.path) if is_run(folder.path) else []
        if has_model and not is_same:
            copy_run(folder.path, stage.path / folder.previous.name, SUMMARY, PAGE)
            stale = ownership.run_files(folder.previous) if is_run(folder.previous) else []
            old += [f"{folder.previous.name}/{name}" for name in stale]
        stage.removed.extend(name for name in old if not (stage.path / name).exists())


def unscored_tests(folder: Path, data: Datasets) -> dict[str, list[Example]]:
    """Those that are new to the run, or whose rows have changed."""
    known, scores, now = read_record(folder)["data"], read_json(folder / METRICS)["test"], data.summary()
    return {
        name: examples
        for name, examples in data.tests.items()
        if (known.get(f"test.{name}"), scores.get(name, {}).get("n")) != (now[f"test.{name}"], len(examples))
    }


def add_test_scores(folder: Path, load: Callable[[], Any], config: Mapping[str, Any], data: Datasets) -> None:
    """Score the tests that the run in `folder` has no scores for. `load` gives its model. Those of others stay.

    `config` says where the data is now.
    """
    metrics, record, own = read_json(folder / METRICS), read_record(folder), read_config(folder)
    summary = data.summary()
    places = {key: config.get(key) for key in _PLACES if record["data"]["validation"] == summary["validation"]}
    new = unscored_tests(folder, data)
    if not new and own | places == own:
        return
    experiment = Experiment.from_config(
        own | places | {"test_sets": own["test_sets"] | {name: config["test_sets"][name] for name in new}}
    )
    model = load() if new else None
    tests = score_tests(model, Datasets(data.train, data.validation, new)) if model else {}
    names = [METRICS, CONFIG, *(f"predictions/{name}.jsonl" for name in tests)]
    names += [CARD] if new and not ownership.users_files(folder, [CARD]) else []
    ownership.claim(folder, *names)
    for name, test in tests.items():
        write_json_lines(folder / "predictions" / f"{name}.jsonl", test.records())
    metrics["test"] |= {name: test.metrics for name, test in tests.items()}
    write_json(folder / METRICS, metrics)
    write_json(folder / CONFIG, experiment.to_config())
    rows = {name: each for name, each in summary.items() if name.startswith("test.")}
    write_json(folder / RECORD, read_record(folder) | {"data": record["data"] | rows})
    if CARD in names:
        experiment.model = model if isinstance(model, Model) else Run(folder, "cpu").model
        with pinned_revisions(record.get("revisions", {})):
            write_text(folder / CARD, model_card(experiment, metrics))
    ownership.seal(folder, *names)
