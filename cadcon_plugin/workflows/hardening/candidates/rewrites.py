"""The candidates for data that has rewrites. Each also deals out the shortcuts."""

from dataclasses import replace

from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning.recipes import RECOMMENDED, Recipe, cadcon


def _on_rewrites(recipe: Recipe, context: CandidateContext) -> Recipe | None:
    if not context.has_rewrites:
        return None
    return replace(recipe, augmenters=[*context.remedies.deal(), *recipe.augmenters], replaces_baseline=True)


@Candidate.register("recommended")
class Recommended(Candidate):
    """The recommended recipe, if the data has rewrites."""

    def propose(self, context: CandidateContext) -> Recipe | None:
        return _on_rewrites(RECOMMENDED, context)


@Candidate.register("cadcon")
class CadconCandidate(Candidate):
    """CADCon, if the data has rewrites."""

    def propose(self, context: CandidateContext) -> Recipe | None:
        return _on_rewrites(cadcon(len(context.data.train)), context)
