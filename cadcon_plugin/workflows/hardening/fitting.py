"""The quick stage, done after each round of answers: the blend of the trained models, or one of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from cadcon_plugin.answers.contender import Contender
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, shorten
from cadcon_plugin.data.checks import text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.hub_files import pinned_revisions
from cadcon_plugin.encoder.pooled import check_poolable
from cadcon_plugin.models.blend import Blend
from cadcon_plugin.models.linear_probe import LinearProbe
from cadcon_plugin.storage.run_files import read_record
from cadcon_plugin.training.datasets import Datasets, earlier_runs
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitted, fit
from cadcon_plugin.training.held_out import HeldOut
from cadcon_plugin.training.model_card import model_card
from cadcon_plugin.training.pipeline import plugin_modules
from cadcon_plugin.training.reuse import copy_run
from cadcon_plugin.training.run_folder import RunFolder
from cadcon_plugin.training.trained_texts import write_trained_texts
from cadcon_plugin.workflows.hardening.candidates.linear_probe import probe_recipe
from cadcon_plugin.workflows.hardening.job import Job
from cadcon_plugin.workflows.hardening.selectors import Closest, Trial
from cadcon_plugin.workflows.hardening.study import Study

BLEND = "blend"
_SHARED_SETTINGS = ("class_weights", "positive_label", "threshold", "tag_threshold")


@dataclass(frozen=True)
class Fit:
    chosen: Contender
    blend: Blend
    weights: dict[str, float]
    """Of the members of the chosen model, by name."""


def fit_model(study: Study, lessons: Lessons, added_labels: Sequence[str] = (), single: bool = False) -> Fit:
    """The blend or, with `single` or a selector, one model. One member with no target texts is its own blend."""
    job, members = study.job, study.members
    for trial in members if lessons.target else ():
        job.member(trial.run).opinion([*lessons.target, *lessons.answers, *lessons.model_answers])
    contender = _blend(job, members, lessons, added_labels)
    if (idle := contender.model.learner.idle_member(lessons.answers, lessons.model_answers)) is not None:
        members = members[:idle] + members[idle + 1 :]
        contender = _blend(job, members, lessons, added_labels)
    blend = contender.model
    if single or job.settings.selector:
        trial = _choose(job, study, blend, lessons)
        alone = _adapted(job, study, trial, lessons) if single and lessons.answers else contender_of(trial, job)
        return Fit(replace(alone, compared=len(study.trials)), blend, {trial.recipe.name: 1.0})
    if len(members) == 1 and not (lessons.target or added_labels):
        return Fit(contender_of(members[0], job), blend, {members[0].recipe.name: 1.0})
    weights = zip(members, blend.layer.member_weights.tolist(), strict=True)
    return Fit(contender, blend, {trial.recipe.name: weight for trial, weight in weights})


def contender_of(trial: Trial, job: Job) -> Contender:
    return Contender(trial.recipe.name, trial.recipe.about, job.member(trial.run), partial(copy_run, trial.run.path))


def _blend(job: Job, members: Sequence[Trial], lessons: Lessons, added_labels: Sequence[str]) -> Contender:
    plain = job.config["model"]
    model: dict[str, Any] = {
        "type": BLEND,
        "runs": [str(each.run.path) for each in members],
        "opinions": str(job.folder.opinions),
    }
    model |= {key: plain[key] for key in _SHARED_SETTINGS if plain.get(key) is not None}
    model |= {"added_labels": list(added_labels), "priors": job.settings.priors.to_config()}
    if lessons.target:
        model["lessons"] = job.folder.keep_lessons(lessons)
    learnt_validation = next((each for each in members if each.run.config["trainer"].get("learn_validation")), None)
    trainer = {"epochs": 0, "device": job.device, "learn_validation": learnt_validation is not None}
    experiment = Experiment.from_config(job.config | {"model": model, "trainer": trainer, "test_sets": {}})
    data = replace(job.data, target=[])
    fitted = fit(experiment, data, quiet=True)
    if learnt_validation:
        # The blend's own score would be on rows that this member has learnt since it was scored.
        fitted.metrics.update({key: learnt_validation.run.metrics[key] for key in ("validation", "epochs")})
    blend = cast(Blend, fitted.model)
    guesses = blend.learner.held_out(lessons.answers, lessons.model_answers, blend.thresholds)
    held_out = HeldOut.of(blend.labels, lessons.answers, guesses.probabilities, given=guesses.marks)
    write = partial(_write_run, experiment, data, fitted, members, [*lessons.answers, *lessons.model_answers])
    return Contender(BLEND, _about(members, lessons), blend, write, held_out)


def _about(members: Sequence[Trial], lessons: Lessons) -> str:
    names = listing((f"“{each.recipe.name}”" for each in members), 12)
    sources = ["the target texts"] * bool(lessons.target)
    sources += [f"your {counted(len(lessons.answers), 'answer')}"] * bool(lessons.answers)
    sources += [f"{counted(len(lessons.model_answers), 'model-labelled text')}"] * bool(lessons.model_answers)
    return f"It is a blend of {names}" + (f", fitted to {' and '.join(sources)}." if sources else ".")


def _choose(job: Job, study: Study, blend: Blend, lessons: Lessons) -> Trial:
    texts = lessons.target or job.data.validation
    wanted = job.labels.chances(blend.predict(texts))
    trials = []
    for trial in study.trials:
        member = job.member(trial.run)
        guesses = [each.guess for each in member.predict(lessons.answers) if each.guess is not None]
        distance = float(np.abs(member.opinion(texts).probabilities - wanted).mean())
        trials.append(replace(trial, guesses=guesses, distance=distance))
    selector = job.settings.selector or Closest()
    chosen = selector.choose(trials, lessons.answers)
    if not any(chosen is each for each in trials):
        raise CadconError(f"{selector.title()} gave {shorten(repr(chosen))}. Return one of the trials.")
    return chosen


def _adapted(job: Job, study: Study, trial: Trial, lessons: Lessons) -> Contender:
    """Its encoder under a new last layer, which learns the answers."""
    recipe, own = trial.recipe, job.member(trial.run).inner_config
    if own["type"] != "linear_probe":
        try:
            check_poolable(folder := str(trial.run.path / "model"))
        except CadconError:
            folder = ""
        if not folder or own["type"] != "classifier":
            messages.warn(f"{recipe.name} is of a kind whose last layer cannot learn the answers. The blend can.")
            return contender_of(trial, job)
        recipe = probe_recipe(recipe.name, folder, job.config["model"], study.remedies, job.told.hints)
        recipe = replace(recipe, model={**recipe.model, "max_length": own.get("max_length")})
    answers = [each for each in lessons.answers if set(each.target or ()) <= set(job.labels)]
    answered = set(map(text_key, lessons.answers))
    texts = answers + [replace(each, weight=1) for each in lessons.target if text_key(each) not in answered]
    # The answers calibrate it for the target texts, which a temperature from validation would undo.
    recipe = replace(recipe, learns_target=True, trainer={**recipe.trainer, "epochs": 0, "calibrate": False})
    config = job.config | {"target_data_path": job.folder.keep_texts(texts, job.labels.multi_label), "test_sets": {}}
    experiment = Experiment.from_config(recipe.config(config))
    data = replace(job.data, target=texts)
    fitted = fit(experiment, data)
    probe = cast(LinearProbe, fitted.model.unwrapped())
    given = probe.labels.marks(probe.held_out_answers())
    held_out = HeldOut.of(probe.labels, answers, probe.held_out, given=given)
    about = f"{trial.recipe.about} Its last layer was then fitted to your {counted(len(answers), 'answer')}."
    write = partial(_write_run, experiment, data, fitted, [trial], answers)
    return Contender(trial.recipe.name, about, probe.eval(), write, held_out)


def _write_run(
    experiment: Experiment,
    data: Datasets,
    fitted: Fitted,
    members: Sequence[Trial],
    answers: Sequence[Example],
    path: Path,
) -> None:
    records = [read_record(each.run.path) for each in members]
    plugins = {*plugin_modules(experiment), *(name for each in records for name in each["plugins"])}
    revisions = {name: commit for each in records for name, commit in each.get("revisions", {}).items()}
    fitted.metrics["trained_on"] |= {"answers": len(answers)} if answers else {}
    folder = RunFolder(path)
    folder.start(experiment.to_config(), data.summary(), sorted(plugins), revisions)
    write_trained_texts(path, answers, earlier_runs(experiment) or [each.run.path for each in members])
    with pinned_revisions(revisions):
        folder.finish(fitted, model_card(experiment, fitted.metrics))
    folder.checkpoints.remove()
