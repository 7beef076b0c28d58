"""The steps of hardening, in order: resolve a request, study the data, fit, and publish."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

from cadcon_plugin.answers.asking import ask as ask_about
from cadcon_plugin.answers.log import TO_LABEL, AnswerLog
from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.models.adjusted_model import as_trained
from cadcon_plugin.storage import ownership
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder
from cadcon_plugin.workflows.hardening.baseline import read_datasets
from cadcon_plugin.workflows.hardening.contender import Contender
from cadcon_plugin.workflows.hardening.evidence import held_out_of, judge
from cadcon_plugin.workflows.hardening.fitting import contender_of, fit_model
from cadcon_plugin.workflows.hardening.folder import PAGE, SUMMARY, copy_run
from cadcon_plugin.workflows.hardening.inputs import with_files, with_rewrites
from cadcon_plugin.workflows.hardening.learning import doubts, remember_learner
from cadcon_plugin.workflows.hardening.publish import publish, unscored_tests
from cadcon_plugin.workflows.hardening.request import ASK, Arguments, PathLike, Request, remembered, resolve
from cadcon_plugin.workflows.hardening.study import Job, Study, recall_study, remember_study, run_study
from cadcon_plugin.workflows.hardening.summary import notes_on_data, summarise
from cadcon_plugin.workflows.hardening.target import drawn_texts, lessons_of


@with_plain_numbers
def harden(
    data: Data = None,
    serialization_dir: PathLike | None = None,
    *,
    target: Data = None,
    ask: int = ASK,
    answers: Data = None,
    task: str | None = None,
    label_names: Mapping[Any, str] | None = None,
    describe: Mapping[Any, str] | None = None,
    add_label: Sequence[str] | Mapping[str, str] = (),
    rename: Mapping[str, str] | None = None,
    shortcuts: Sequence[str] = (),
    cues: Sequence[str] = (),
    verdicts: PathLike | None = None,
    validation: Data | None = None,
    tests: Sequence[Data] | Mapping[str, Data] = (),
    against: PathLike | None = None,
    single: bool | None = None,
    unrestricted: bool | None = None,
    human_rewrites: bool = False,
    minutes: float | None = None,
    backbone: str | None = None,
    encoder: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    device: Device = "auto",
    rewriting: Mapping[str, Any] | None = None,
    config: ConfigSource | None = None,
    overrides: Overrides = None,
    keep_labels: bool = False,
    recover: bool = False,
    force: bool = False,
    quiet: bool = False,
    **reader: Any,
) -> Run:
    """Train a model for the texts that it will meet, and keep it beside its evidence.

    The arguments are the flags of `cadcon harden`. `target` holds texts that the model will meet, of which `ask` are
    written to to_label.csv; `answers` is that file, a table like it, or a list of those. `describe` says what labels
    mean. With no `data`, the folder's last training file is used, or else the descriptions. `rewriting` holds the flags
    of `cadcon generate`, such as `backend` and `model`; the back end "edit" is the editor. Any other keyword is a
    setting of the reader, such as `text` or `label`.
    """
    passed = locals()
    arguments = Arguments(**{each.name: passed[each.name] for each in fields(Arguments)})
    with messages.quiet(quiet), messages.once_each():
        request = resolve(arguments)
        with RunFolder(request.folder.path).locked():
            return _score_new_tests(request) if request.is_done else _run_round(request)


def _run_round(request: Request) -> Run:
    folder = request.folder
    folder.remember(unfinished=True)
    log = request.intake.commit()
    _ask_first(log, request.ask)
    request = _with_files(request)
    history = request.intake.history
    data = replace(request.data, target=drawn_texts(history), tests={}, tests_as_read={})
    is_named, has_file = request.choices["backbone_is_named"], request.inputs.has_file
    config = request.config | {"test_sets": {}}
    job = Job(folder, config, data, request.settings, request.told, request.clock, request.editor, is_named, has_file)
    with messages.one_bar(request.clock.expected_left):
        study = (None if request.force else recall_study(job)) or _new_study(job, request)
        # People may have answered while the models trained.
        history = log.read() if history.batch else history
        lessons = lessons_of(history)
        fit = fit_model(job, study, lessons, request.inputs.added_labels, bool(request.choices["single"]))
        baseline = contender_of(study.trials[0], job)
        is_compared = lessons.answers and not request.force
        previous = Contender.published(folder, history.scheme, job.told.hints.device) if is_compared else None
        verdict = judge(fit.chosen, baseline, previous, request.against, history)
        held_out = held_out_of(verdict, history, lessons.target)
        summary = summarise(job, study, fit, verdict, history, request.choices["human_rewrites"])
    if history.batch:
        remember_learner(folder, fit.blend, baseline.model, history.batch)
        summary["target"]["open"] = ask_about(log, request.ask, doubts(fit.blend.learner, lessons))
    assert verdict.kept.write is not None
    request = replace(request, data=request.data.with_target(list(lessons.answers)))
    folder.check_replaceable()
    run = publish(request, verdict.kept.write, verdict.kept.model, summary, study.findings, held_out)
    folder.remember(unfinished=False)
    folder.remove_unused([job.member(each.run).key for each in study.trials], request.config, request.force)
    return run


def _ask_first(log: AnswerLog, count: int) -> None:
    """Before training, so that the user can answer while they wait."""
    if log.read().batch and (open_rows := ask_about(log, count)):
        asked = f"{counted(open_rows, 'target text')} to label in {log.folder / TO_LABEL}"
        messages.say(f"There are {asked}. You can start now: cadcon label {shlex.quote(str(log.folder))}")


def _with_files(request: Request) -> Request:
    """With a file for each table from memory, and with any rewrites of a language model."""
    stored = with_files(request.inputs.data, request.folder)
    if not request.is_done:
        request.folder.remember(**request.inputs.to_settings(stored, request.folder), **remembered(request.choices))
    if request.writes_rewrites:
        flags = request.told.rewriting_flags(request.choices["rewriting"])
        stored = with_rewrites(stored, request.folder, flags, request.told.hints.device)
    paths = stored.config()
    config = request.config | paths | {"test_sets": request.config["test_sets"] | paths.get("test_sets", {})}
    data = read_datasets(config).with_target(request.data.target) if request.writes_rewrites else request.data
    return replace(request, config=config, data=data)


def _new_study(job: Job, request: Request) -> Study:
    study = run_study(job)
    findings = study.findings or ()
    job.folder.remember(**job.told.to_settings(findings))
    study = replace(study, notes=notes_on_data(job, findings, request.inputs.data.train.examples))
    remember_study(job, study)
    return study


def _score_new_tests(request: Request) -> Run:
    """For a folder that is finished. Its model stays, whatever this release would choose."""
    folder = request.folder
    run = Run(folder.path, request.told.hints.device)
    messages.say(f"The work in {folder.path} has already finished, and its model stays.")
    if not unscored_tests(run.path, request.data):
        return run
    ownership.require_ours(run.path, [SUMMARY, PAGE])
    write = partial(copy_run, folder.path)
    return publish(_with_files(request), write, as_trained(run.model), folder.summary(), None, None)
