"""Training the candidates, and asking the selector which to keep."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, shorten
from cadcon_plugin.evaluation.evaluate import predict_all
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.storage.run_files import is_finished
from cadcon_plugin.training.run import Run
from cadcon_plugin.workflows.hardening.budget import TOO_SLOW, Clock
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.hardening.validation_scores import ValidationScorer
from cadcon_plugin.workflows.planning.recipes import Recipe

BASELINE = Recipe("baseline", "Plain fine-tuning on the texts as they are.", use_counterfactuals=False)


class Trials(NamedTuple):
    trained: list[Trial]
    """The baseline comes first."""
    left_out: list[Recipe]
    chosen: Trial
    edited: int
    """How many validation texts were also scored with a rewrite of ours."""


def run_trials(
    config: HardenConfig, context: CandidateContext, base: Mapping[str, Any], folder: HardenFolder, clock: Clock
) -> Trials:
    """`base` is the baseline's config, with the path of the target texts if there are any."""
    data, proposed = context.data, list(_proposals(config.candidates, context))
    edited = next((recipe.validation for _, recipe in proposed if recipe.validation), ())
    scorer = ValidationScorer(data, context.remedies, base["seed"], edited)

    def trial(recipe: Recipe, run: Run) -> Trial:
        if data.target and isinstance(classifier := run.model.unwrapped(), Classifier):
            # Each round of answers scores the same texts again.
            classifier.store_vectors()
        guesses = run.metrics.get("held_out_answers")
        guesses = guesses or [each.label for each in predict_all(run.model.predict, data.answers, "answers")]
        return Trial(recipe, run, scorer.score(run.model), guesses)

    trained, left_out = [trial(BASELINE, context.baseline)], []
    chosen = trained[0]
    for candidate, recipe in proposed:
        path = folder.candidates / recipe.name
        if recipe.why_not:
            left_out.append(recipe)
        elif candidate.fallback and chosen is not trained[0]:
            left_out.append(replace(recipe, why_not="another had beaten the baseline already"))
        elif is_finished(path) or clock.has_time_for(recipe, context.baseline, data):
            messages.say(f"\nThe candidate {recipe.name}.")
            trained.append(trial(recipe, folder.train(recipe.config(base), path, may_replace=True)))
            chosen = config.selector.choose(trained, data.answers)
            if not any(chosen is each for each in trained):
                raise CadconError(f"{config.selector.title()} gave {shorten(repr(chosen))}. Return one of the trials.")
        else:
            left_out.append(replace(recipe, why_not=TOO_SLOW))
            messages.warn(f"The candidate {recipe.name} is left out, because it would not end within --minutes.")
        for loser in (each for each in trained[1:] if each is not chosen):
            vars(loser.run).pop("model", None)
    return Trials(trained, left_out, chosen, scorer.edits)


def _proposals(candidates: Sequence[Candidate], context: CandidateContext) -> Iterator[tuple[Candidate, Recipe]]:
    taken = {BASELINE.name, "data"}
    for candidate in candidates:
        applies = candidate.when in ("always", "target" if context.data.target else "no_target")
        if not applies or (recipe := candidate.propose(context)) is None:
            continue
        if not isinstance(recipe, Recipe):
            raise CadconError(f"{candidate.title()} gave {shorten(repr(recipe))}. Return a Recipe, or None.")
        if not re.fullmatch(r"\w[\w-]*", recipe.name) or recipe.name.casefold() in taken:
            raise CadconError(
                f'{candidate.title()} calls its recipe "{recipe.name}", which names its folder. Give it a name of '
                "letters, digits and hyphens that no other candidate has."
            )
        taken.add(recipe.name.casefold())
        yield candidate, recipe
