"""Putting a model and its evidence at the top of the folder, all at once."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.contender import Contender
from cadcon_plugin.answers.lessons import LEARNT_TEXTS, drawn_texts
from cadcon_plugin.audit.corrections import write_verdicts
from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.evaluation.reference import Reference, count_likeliest, sample
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.adjusted_model import Adjusted, as_trained
from cadcon_plugin.models.blend_member import model_key
from cadcon_plugin.reports.gains import compare_tests
from cadcon_plugin.reports.hardened import advice_in_words, as_html
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json, write_json, write_text
from cadcon_plugin.storage.publishing import publishing
from cadcon_plugin.storage.run_files import ADJUSTMENT, HELD_OUT, is_run
from cadcon_plugin.training.goals import renew_goals
from cadcon_plugin.training.held_out import ENOUGH_ANSWERS, HeldOut
from cadcon_plugin.training.reuse import copy_run, is_whole
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder
from cadcon_plugin.training.test_scores import add_test_scores
from cadcon_plugin.workflows.hardening.folder import FORMAT_VERSION, PAGE, SUMMARY, VERDICTS, HardenFolder
from cadcon_plugin.workflows.hardening.request import Request


def publish(
    request: Request,
    kept: Contender,
    summary: Mapping[str, Any],
    findings: Sequence[Finding] | None,
    held_out: HeldOut | None,
) -> Run:
    """Only now, with the choice made, does the `kept` model meet the tests.

    With no `findings`, the verdicts stay as they are. With no `held_out`, the round only adds tests.
    """
    assert kept.write is not None
    folder = request.folder
    earlier = folder.summary()
    model = kept.model
    if held_out is not None:
        # The user may have changed a file while the models trained.
        folder.check_replaceable()
    device = request.told.hints.device
    add_test_scores(folder.baseline, lambda: Run(folder.baseline, device).model, request.config, request.data)
    with _replacing(folder, kept.write) as (stage, is_same):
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
    """`cadcon drift` compares later texts with the current batch, or else with the validation rows."""
    drawn = drawn_texts(request.intake.history, LEARNT_TEXTS)
    rows = [text for text in drawn for _ in range(round(text.weight))]
    reference = Reference.measure(model.predict, model.labels, rows, "its target texts")
    if not rows and (own := Reference.of_run(request.folder.baseline)):
        predicted = sample(request.data.validation, own.n)
        reference = replace(own, labels=count_likeliest(model.labels, model.predict(predicted)))
    if reference:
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
    for parent in {Path(name).parent for name in stage.removed}:
        with suppress(OSError):
            (folder.path / parent).rmdir()
