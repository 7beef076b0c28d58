"""The candidates for data that has rewrites. Each also deals out the shortcuts."""

from dataclasses import replace

from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext, Outlook
from cadcon_plugin.workflows.planning.recipes import RECOMMENDED, Recipe, cadcon


def _on_rewrites(recipe: Recipe, context: CandidateContext) -> Recipe | None:
    if not context.has_rewrites:
        return None
    return replace(recipe, augmenters=[*context.remedies.deal(), *recipe.augmenters], replaces_baseline=True)


def _work(outlook: Outlook, copies: float) -> float:
    share = count_rewrites(outlook.data.train) / len(outlook.data.train)
    return share and outlook.epochs * (1 + share + copies)


@Candidate.register("recommended")
class Recommended(Candidate):
    """The recommended recipe, if the data has rewrites."""

    def work(self, outlook: Outlook) -> float:
        return _work(outlook, 0.5)

    def propose(self, context: CandidateContext) -> Recipe | None:
        return _on_rewrites(RECOMMENDED, context)


@Candidate.register("cadcon")
class CadconCandidate(Candidate):
    """CADCon, if the data has rewrites."""

    def work(self, outlook: Outlook) -> float:
        return _work(outlook, 3)

    def propose(self, context: CandidateContext) -> Recipe | None:
        return _on_rewrites(cadcon(len(context.data.train)), context)
