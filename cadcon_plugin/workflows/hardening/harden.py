"""The steps of hardening, in order: resolve a request, study the data, fit, and publish."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

from cadcon_plugin.answers.asking import ask as ask_about
from cadcon_plugin.answers.contender import PREVIOUS, Contender
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.learner import doubts, remember_learner
from cadcon_plugin.answers.lessons import drawn_texts, lessons_of
from cadcon_plugin.answers.log import TO_LABEL, AnswerLog
from cadcon_plugin.answers.sample import sample_of
from cadcon_plugin.answers.verdict import Verdict, held_out_of, judge
from cadcon_plugin.config.loading import ConfigSource, Overrides
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.models.adjusted_model import as_trained
from cadcon_plugin.models.blend import Blend
from cadcon_plugin.storage import ownership
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.training.reuse import copy_run
from cadcon_plugin.training.run import Run
from cadcon_plugin.training.run_folder import RunFolder
from cadcon_plugin.training.test_scores import unscored_tests
from cadcon_plugin.workflows.hardening.arguments import ASK, Arguments, PathLike
from cadcon_plugin.workflows.hardening.baseline import read_datasets
from cadcon_plugin.workflows.hardening.fitting import Fit, contender_of, fit_model
from cadcon_plugin.workflows.hardening.folder import PAGE, SUMMARY
from cadcon_plugin.workflows.hardening.inputs import with_files, with_rewrites
from cadcon_plugin.workflows.hardening.job import Job
from cadcon_plugin.workflows.hardening.publish import publish
from cadcon_plugin.workflows.hardening.request import Request, resolve
from cadcon_plugin.workflows.hardening.rivals import published_model
from cadcon_plugin.workflows.hardening.study import Study, recall_study, remember_study, run_study
from cadcon_plugin.workflows.hardening.summary import notes_on_data, summarise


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
        with RunFolder(request.folder.path).locked(), request.folder.forgetting_on_error():
            return _score_new_tests(request) if request.is_done else _run_round(request)


def _run_round(request: Request) -> Run:
    folder = request.folder
    folder.remember(unfinished=True, outdated_baseline=folder.baseline_mark() if request.is_new else None)
    log = request.intake.commit()
    _ask_first(log, request.arguments.ask)
    request = _with_files(request)
    study = _study(_job(request), request)
    job = study.job
    history = _with_later_answers(request.intake.history, log)
    lessons = lessons_of(history)
    fit = fit_model(study, lessons, request.inputs.added_labels, request.choices.single)
    verdict = _judge(request, study, fit, history)
    summary = summarise(study, fit, verdict, history, request.choices)
    if history.batch:
        remember_learner(folder.path, fit.blend, verdict.baseline.model, history.batch)
        summary["target"]["open"] = ask_about(log, request.arguments.ask, doubts(fit.blend.learner, lessons))
    request = replace(request, data=request.data.with_target(list(lessons.answers)))
    held_out = held_out_of(verdict, history, lessons.target)
    run = publish(request, verdict.kept, summary, study.findings, held_out)
    # Only now, since a study that is taken as it is writes no verdicts.
    remember_study(study)
    folder.keep_learnt(run.metrics, held_out.learnt)
    folder.remember(unfinished=False, outdated_baseline=None)
    folder.remove_unused([job.member(each.run).key for each in study.trials], request.config, request.arguments.force)
    return run


def _with_later_answers(history: History, log: AnswerLog) -> History:
    """People may have answered while the models trained. Labels that they changed meanwhile need another round."""
    if not history.batch:
        return history
    later = log.read()
    return later if later.scheme.labels == history.scheme.labels else history


def _job(request: Request) -> Job:
    return Job(
        request.folder,
        config={**request.config, "test_sets": {}},
        data=replace(request.data, target=drawn_texts(request.intake.history), tests={}, tests_as_read={}),
        settings=request.settings,
        told=request.told,
        clock=request.clock,
        editor=request.editor,
        backbone_is_named=request.choices.backbone_is_named,
        has_file=request.inputs.has_file,
        is_new=request.is_new,
        epochs=request.choices.epochs,
        test_texts=sum(map(len, request.data.tests.values())),
    )


def _judge(request: Request, study: Study, fit: Fit, history: History) -> Verdict:
    """A start afresh is not compared with the model that it replaces."""
    is_compared = sample_of(history).answered and not request.arguments.force
    previous = published_model(request.folder, history.scheme, study.job.device) if is_compared else None
    if previous and not _suits(request, previous):
        previous = replace(previous, write=None)
    return judge(fit.chosen, contender_of(study.trials[0], study.job), previous, request.against, history)


def _suits(request: Request, previous: Contender) -> bool:
    """Whether it is a model of the kind that is now asked for, and so may stay."""
    wants_one = request.choices.single or request.settings.selector
    was_unrestricted = request.folder.summary().get("unrestricted")
    return not (wants_one and isinstance(previous.model, Blend)) and bool(
        was_unrestricted or not request.choices.unrestricted
    )


def _ask_first(log: AnswerLog, count: int) -> None:
    """Before training, so that the user can answer while they wait."""
    if log.read().batch and (open_rows := ask_about(log, count)):
        asked = f"{log.folder / TO_LABEL} has {counted(open_rows, 'target text')} to label"
        messages.say(f"{asked}. You can start now: cadcon label {shlex.quote(str(log.folder))}")


def _with_files(request: Request) -> Request:
    """With a file for each table from memory, and with any rewrites of a language model."""
    stored = with_files(request.inputs.data, request.folder)
    of_data = request.inputs.to_settings(stored, request.folder)
    request.folder.remember(**of_data, **({} if request.is_done else request.to_settings()))
    if request.writes_rewrites:
        flags = request.told.rewriting_flags(request.choices.rewriting)
        stored = with_rewrites(stored, request.folder, flags, request.told.hints.device)
    config = request.config | stored.config()
    data = read_datasets(config).with_target(request.data.target) if request.writes_rewrites else request.data
    return replace(request, config=config, data=data)


def _study(job: Job, request: Request) -> Study:
    if not request.arguments.force and (recalled := recall_study(job)):
        return recalled
    study = run_study(job)
    findings = study.findings or ()
    job.folder.remember(**job.told.to_settings(findings))
    return replace(study, notes=notes_on_data(job, findings, request.inputs.data.train.examples))


def _score_new_tests(request: Request) -> Run:
    """For a folder that is finished. Its model stays, whatever this release would choose."""
    folder = request.folder
    run = Run(folder.path, request.told.hints.device)
    messages.say(f"The work in {folder.path} has already finished, and its model stays.")
    if not unscored_tests(run.path, request.data):
        return run
    ownership.require_ours(run.path, [SUMMARY, PAGE])
    kept = Contender(PREVIOUS, "", as_trained(run.model), partial(copy_run, folder.path))
    return publish(_with_files(request), kept, folder.summary(), None, None)
