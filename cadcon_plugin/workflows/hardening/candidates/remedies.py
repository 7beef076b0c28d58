"""The candidate that treats the audit's shortcuts in the baseline's own backbone, with no rewrite."""

from dataclasses import replace

from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning.recipes import Recipe


@Candidate.register("remedy")
class Remedy(Candidate):
    """Deals out the shortcuts that can be moved, and trains in a product of experts against the others."""

    def propose(self, context: CandidateContext) -> Recipe | None:
        recipes = context.remedies.recipes()
        return replace(recipes[0], use_counterfactuals=context.has_rewrites) if recipes else None
