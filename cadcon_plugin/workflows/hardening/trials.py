"""Training the candidates, and asking the selector which to keep."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.evaluation.evaluate import predict_all
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.budget import TOO_SLOW, Clock
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.hardening.validation_scores import ValidationScorer
from cadcon_plugin.workflows.hardening.workers import train_side_by_side
from cadcon_plugin.workflows.planning.plan import has_few_rows
from cadcon_plugin.workflows.planning.recipes import Recipe

BASELINE = Recipe("baseline", "Plain fine-tuning on the texts as they are.", use_counterfactuals=False)


class Runs(Protocol):
    """Where the candidates are kept."""

    def has_candidate(self, name: str, config: Mapping[str, Any]) -> bool: ...

    def train_candidate(self, name: str, config: Mapping[str, Any]) -> Run: ...

    def release(self, run: Run) -> None: ...


class Trials(NamedTuple):
    trained: list[Trial]
    """The baseline comes first."""
    left_out: list[Recipe]
    chosen: Trial
    edited: int
    """How many validation texts were also scored with a rewrite of ours."""


def run_trials(
    config: HardenConfig, context: CandidateContext, base: Mapping[str, Any], runs: Runs, clock: Clock
) -> Trials:
    """`base` is the baseline's config, with the path of the target texts if there are any."""
    data, candidates = context.data, [each for each in config.candidates if each.applies_to(context.data)]
    scorer = ValidationScorer(data, context.remedies, base["seed"])

    def trial(recipe: Recipe, run: Run) -> Trial:
        if data.target and isinstance(classifier := run.model.unwrapped(), Classifier):
            # Each round of answers scores the same texts again.
            classifier.store_vectors()
        guesses = run.metrics.get("held_out_answers")
        guesses = guesses or [each.answer for each in predict_all(run.model.predict, data.answers, "answers")]
        return Trial(recipe, run, scorer.score(run.model), guesses)

    def ranked() -> list[Trial]:
        rest, order = list(trained), []
        while rest:
            order.append(best := config.selector.choose(rest, data.answers))
            if not any(best is each for each in rest):
                raise CadconError(f"{config.selector.title()} gave {shorten(repr(best))}. Return one of the trials.")
            rest = [each for each in rest if each is not best]
        return order

    trained, left_out = [trial(BASELINE, context.baseline)], list[Recipe]()
    if (config.workers or config.ray) and isinstance(runs, HardenFolder):
        alone = replace(context, trials=trained, editor=None)
        recipes = filter(None, (_proposal(each, alone, ()) for each in candidates if not each.fallback))
        wanted = (each for each in recipes if not each.why_not and not (each.learns_target and data.target))
        timely = [each for each in wanted if clock.has_time_for(each, context.baseline, data)]
        train_side_by_side({each.name: each.config(base) for each in timely}, runs, config)
    for candidate in candidates:
        order = ranked()
        for loser in (each for each in order[1:] if each is not trained[0]):
            runs.release(loser.run)
        taken = [*(each.recipe for each in trained), *left_out]
        if (recipe := _proposal(candidate, replace(context, trials=order, seconds=clock.left), taken)) is None:
            continue
        if recipe.why_not:
            left_out.append(recipe)
        elif candidate.fallback and next(each for each in order if each.recipe.fine_tunes) is not trained[0]:
            left_out.append(replace(recipe, why_not="another had beaten the baseline already"))
        elif clock.has_time_for(recipe, context.baseline, data) or runs.has_candidate(recipe.name, recipe.config(base)):
            messages.say(f"\nThe candidate {recipe.name}.")
            if recipe.validation:
                scorer = ValidationScorer(data, context.remedies, base["seed"], recipe.validation)
                trained = [replace(each, scores=scorer.score(each.run.model)) for each in trained]
            trained.append(trial(recipe, runs.train_candidate(recipe.name, recipe.config(base))))
        else:
            left_out.append(replace(recipe, why_not=TOO_SLOW))
            messages.warn(f"The candidate {recipe.name} is left out, because it would not end within --minutes.")
    return Trials(trained, left_out, ranked()[0], scorer.edits)


def final_run(chosen: Trial, context: CandidateContext, base: Mapping[str, Any], runs: Runs) -> Run:
    """With a handful of rows for each label, a last layer is fitted again with the validation rows too."""
    if chosen.recipe.fine_tunes or base.get("validation_data_path") or not has_few_rows(context.data.train):
        return chosen.run
    messages.say(f"\nFitting {chosen.recipe.name} to all rows.")
    recipe = replace(chosen.recipe, trainer={**chosen.recipe.trainer, "learn_validation": True})
    return runs.train_candidate(f"{recipe.name}.all", recipe.config(base))


def _proposal(candidate: Candidate, context: CandidateContext, taken: Sequence[Recipe]) -> Recipe | None:
    if (recipe := candidate.propose(context)) is None:
        return None
    if not isinstance(recipe, Recipe):
        raise CadconError(f"{candidate.title()} gave {shorten(repr(recipe))}. Return a Recipe, or None.")
    names = {BASELINE.name, "data", *(each.name.casefold() for each in taken)}
    if not re.fullmatch(r"\w[\w-]*", recipe.name) or recipe.name.casefold() in names:
        raise CadconError(
            f'{candidate.title()} calls its recipe "{recipe.name}", which names its folder. Give it a name of '
            "letters, digits and hyphens that no other candidate has."
        )
    return recipe
