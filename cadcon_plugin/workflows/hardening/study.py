"""The slow stage, done once for each training file and batch: the audit, and the training of the candidates."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.config.configurable import plain
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, shorten
from cadcon_plugin.models.blend_member import model_key
from cadcon_plugin.reports.validation_scores import ValidationScorer
from cadcon_plugin.storage.files import read_json, write_json
from cadcon_plugin.storage.run_files import file_damage
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.reuse import is_whole
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.hardening.job import Job
from cadcon_plugin.workflows.hardening.members import BASELINE, Members
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.planning.budget import TOO_SLOW
from cadcon_plugin.workflows.planning.recipes import Recipe
from cadcon_plugin.workflows.planning.remedies import Remedies

_RESERVED_NAMES = (BASELINE.name, "blend", "data", "learnt", "opinions", "previous")


@dataclass(frozen=True)
class Study:
    job: Job
    """With the baseline's config as it was trained."""
    trials: list[Trial]
    """The baseline comes first."""
    left_out: list[Recipe]
    remedies: Remedies
    scorer: ValidationScorer
    findings: Sequence[Finding] | None
    """None where the study of an earlier round was taken as it is."""
    notes: dict[str, Any]
    """What harden.json says of the data, as `remember_study` was given it."""

    @property
    def members(self) -> list[Trial]:
        """Those of the blend."""
        return self.trials[any(each.recipe.replaces_baseline for each in self.trials) :]


def run_study(job: Job) -> Study:
    """Runs that are finished, with the same config and data, are taken as they are."""
    findings: Sequence[Finding] = []
    if job.has_file and (job.settings.candidates or job.folder.keeps_report):
        messages.say("\nLooking for shortcuts.")
        hints = replace(job.told.hints.for_data(job.data.train), store_vectors=job.folder.keeps_report)
        findings = job.settings.audit.run(job.data.train, hints, job.data.target).findings
    own = job.told.own_verdicts(findings)
    remedies = Remedies.of(findings, own, job.settings.worth_treating, job.labels.multi_label)
    messages.say(f"To be treated: {listing(remedies.terms, 12) or 'nothing'}.")
    members = Members(job, _scorer(job, remedies))
    context = CandidateContext(
        findings=findings,
        remedies=remedies,
        data=job.data,
        plain=Experiment.from_config(job.config).to_config(),
        hints=job.told.hints,
        editor=job.editor,
        backbone_is_named=job.backbone_is_named,
        train=members.trials,
        epochs_are_named=job.epochs_are_named,
    )
    for candidate in (each for each in job.settings.candidates if each.applies_to(job.data)):
        if recipe := _proposal(candidate, replace(context, recipes=list(members.recipes), seconds=job.clock.left)):
            members.recipes.append(recipe)
    trials = members.trials()
    left_out = [each for each in members.recipes if each.why_not]
    return Study(members.job, trials, left_out, remedies, members.scorer, findings, {})


def _scorer(job: Job, remedies: Remedies) -> ValidationScorer:
    return ValidationScorer(job.data, remedies.dealt, remedies.balanced, remedies.deal(), job.told.seed)


def _proposal(candidate: Candidate, context: CandidateContext) -> Recipe | None:
    if (recipe := candidate.propose(context)) is None:
        return None
    if not isinstance(recipe, Recipe):
        raise CadconError(f"{candidate.title()} gave {shorten(repr(recipe))}. Return a Recipe, or None.")
    names = {*_RESERVED_NAMES, *(each.name.casefold() for each in context.recipes)}
    if not re.fullmatch(r"\w[\w-]*", recipe.name) or recipe.name.casefold() in names:
        raise CadconError(
            f'{candidate.title()} calls its recipe "{recipe.name}", which names its folder. Give it a name of '
            "letters, digits and hyphens that no other candidate has."
        )
    return recipe


def remember_study(study: Study) -> None:
    trained = [{"recipe": plain(asdict(each.recipe)), "key": model_key(each.run.path)} for each in study.trials]
    left_out = [plain(asdict(each)) for each in study.left_out]
    record = {"trained": trained, "left_out": left_out, "remedies": asdict(study.remedies), "notes": study.notes}
    write_json(study.job.folder.study, {"key": study.job.key(), **record})


def recall_study(job: Job) -> Study | None:
    """That of an earlier round, unless something that it depends on has changed or one of its runs has gone."""
    record = {} if file_damage(job.folder.study) else read_json(job.folder.study)
    if record.get("key") != job.key():
        return None
    left_out = [Recipe(**each) for each in record["left_out"]]
    if job.clock.limit is None and any(each.why_not == TOO_SLOW for each in left_out):
        return None
    recipes = [Recipe(**each["recipe"]) for each in record["trained"]]
    paths = [job.folder.baseline, *(job.folder.candidates / each.name for each in recipes[1:])]
    keys = [each["key"] for each in record["trained"]]
    if not all(is_whole(path) and model_key(path) == key for path, key in zip(paths, keys, strict=True)):
        return None
    remedies = Remedies(**record["remedies"])
    scorer = _scorer(job, remedies)
    runs = (Run(path, job.device) for path in paths)
    trials = [Trial(recipe, run, scorer.score(job.member(run))) for recipe, run in zip(recipes, runs, strict=True)]
    return Study(job, trials, left_out, remedies, scorer, None, record["notes"])
