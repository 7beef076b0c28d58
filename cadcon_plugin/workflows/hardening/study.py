"""The slow stage, done once for each training file and batch: the audit, and the training of the candidates."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.findings import Finding
from cadcon_plugin.config.configurable import plain
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, shorten
from cadcon_plugin.data.example import fingerprint
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.hardware.devices import pick_device
from cadcon_plugin.models.blend_member import BlendMember, model_key
from cadcon_plugin.storage.files import digest, read_json, write_json
from cadcon_plugin.storage.run_files import file_damage
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.budget import TOO_SLOW, Clock
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.folder import HardenFolder, is_whole
from cadcon_plugin.workflows.hardening.instructions import Instructions
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.hardening.validation_scores import ValidationScorer
from cadcon_plugin.workflows.hardening.workers import train_side_by_side
from cadcon_plugin.workflows.planning.recipes import Recipe
from cadcon_plugin.workflows.planning.remedies import Remedies

BASELINE = Recipe("baseline", "Plain fine-tuning on the texts as they are.", use_counterfactuals=False)
DESCRIBED = replace(BASELINE, about="A text gets the label whose description is nearest in meaning.")
_RESERVED_NAMES = (BASELINE.name, "blend", "data", "learnt", "opinions", "previous")


@dataclass(frozen=True)
class Job:
    """What the stages work on, whether it comes from `harden` or from the estimator."""

    folder: HardenFolder
    config: dict[str, Any]
    """The baseline's, with a file for each table."""
    data: Datasets
    """With unlabelled target texts, and with no test."""
    settings: HardenConfig
    told: Instructions
    clock: Clock
    editor: Mapping[str, Any] | None = None
    backbone_is_named: bool = False
    has_file: bool = True
    """Otherwise its rows are the descriptions of the labels."""

    @property
    def labels(self) -> Labels:
        return Labels.of(labels_of(self.data.train))

    def member(self, run: Run) -> BlendMember:
        return BlendMember.at(run.path, self.labels, self.folder.opinions, pick_device(self.told.hints.device))

    def train(self, config: Mapping[str, Any], folder: Path) -> Run:
        """Descriptions would get every warning about too few rows, which the user can do nothing about."""
        with nullcontext() if self.has_file else messages.muted():
            return self.folder.train(config, folder)

    def key(self) -> str:
        """A hash of all that a study depends on. Data is known by what it holds, and not by where it is."""
        experiment = Experiment.from_config(self.config).to_config()
        baseline = [experiment[key] for key in ("model", "trainer", "seed", "train_sample")]
        data = list(map(fingerprint, (self.data.train, self.data.validation, self.data.target)))
        settings = {key: value for key, value in self.settings.to_config().items() if key not in ("priors", "selector")}
        told = self.told.to_settings() | {"verdicts": self.told.hints.verdicts}
        return digest(
            baseline, data, settings, plain([self.settings.candidates, told, self.editor]), self.backbone_is_named
        )


@dataclass(frozen=True)
class Study:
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
    messages.say("\nThe baseline.")
    baseline = job.train({"use_counterfactuals": False} | job.config, job.folder.baseline)
    scorer = ValidationScorer(job.data, remedies, job.told.seed)
    first = _trial(BASELINE if job.has_file else DESCRIBED, baseline, job, scorer)
    context = CandidateContext(
        findings,
        remedies,
        job.data,
        baseline,
        job.told.hints,
        job.editor,
        job.backbone_is_named,
        job.clock.left,
        [first],
    )
    trials, left_out = _train_candidates(job, context, scorer)
    return Study(trials, left_out, remedies, scorer, findings, {})


def _train_candidates(
    job: Job, context: CandidateContext, scorer: ValidationScorer
) -> tuple[list[Trial], list[Recipe]]:
    candidates = [each for each in job.settings.candidates if each.applies_to(job.data)]
    if job.settings.workers or job.settings.ray:
        _train_on_workers(job, candidates, replace(context, editor=None))
    trials = list(context.trials)
    left_out: list[Recipe] = []
    for candidate in candidates:
        taken = [*(each.recipe for each in trials), *left_out]
        recipe = _proposal(candidate, replace(context, trials=list(trials), seconds=job.clock.left), taken)
        if recipe is None:
            continue
        config = _config(recipe, job)
        is_timely = job.clock.has_time_for(recipe, context.baseline, job.data)
        if not (recipe.why_not or is_timely or job.folder.has_candidate(recipe.name, config)):
            messages.warn(f"The candidate {recipe.name} is left out, because it would not end within --minutes.")
            recipe = replace(recipe, why_not=TOO_SLOW)
        if recipe.why_not:
            left_out.append(recipe)
            continue
        messages.say(f"\nThe candidate {recipe.name}.")
        run = job.train(config, job.folder.candidates / recipe.name)
        trials.append(_trial(recipe, run, job, scorer))
    return trials, left_out


def _train_on_workers(job: Job, candidates: Sequence[Candidate], context: CandidateContext) -> None:
    recipes: list[Recipe] = []
    for candidate in candidates:
        # A proposal may depend on the recipes before it, whose runs do not exist yet.
        trials = [*context.trials, *(replace(context.trials[0], recipe=each) for each in recipes)]
        recipe = _proposal(candidate, replace(context, trials=trials), recipes)
        if recipe and not recipe.why_not and job.clock.has_time_for(recipe, context.baseline, job.data):
            recipes.append(recipe)
    train_side_by_side({each.name: _config(each, job) for each in recipes}, job.folder, job.settings)


def _config(recipe: Recipe, job: Job) -> dict[str, Any]:
    learns = recipe.learns_target and job.data.target
    return recipe.config(job.config | {"target_data_path": job.folder.keep_texts(job.data.target) if learns else None})


def _trial(recipe: Recipe, run: Run, job: Job, scorer: ValidationScorer) -> Trial:
    return Trial(recipe, run, scorer.score(job.member(run)))


def _proposal(candidate: Candidate, context: CandidateContext, taken: Sequence[Recipe]) -> Recipe | None:
    if (recipe := candidate.propose(context)) is None:
        return None
    if not isinstance(recipe, Recipe):
        raise CadconError(f"{candidate.title()} gave {shorten(repr(recipe))}. Return a Recipe, or None.")
    names = {*_RESERVED_NAMES, *(each.name.casefold() for each in taken)}
    if not re.fullmatch(r"\w[\w-]*", recipe.name) or recipe.name.casefold() in names:
        raise CadconError(
            f'{candidate.title()} calls its recipe "{recipe.name}", which names its folder. Give it a name of '
            "letters, digits and hyphens that no other candidate has."
        )
    return recipe


def remember_study(job: Job, study: Study) -> None:
    trained = [{"recipe": plain(asdict(each.recipe)), "key": model_key(each.run.path)} for each in study.trials]
    left_out = [plain(asdict(each)) for each in study.left_out]
    record = {"trained": trained, "left_out": left_out, "remedies": asdict(study.remedies), "notes": study.notes}
    write_json(job.folder.study, {"key": job.key(), **record})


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
    scorer = ValidationScorer(job.data, remedies, job.told.seed)
    runs = (Run(path, job.told.hints.device) for path in paths)
    trials = [_trial(recipe, run, job, scorer) for recipe, run in zip(recipes, runs, strict=True)]
    return Study(trials, left_out, remedies, scorer, None, record["notes"])
