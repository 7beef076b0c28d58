"""The candidates that treat the audit's shortcuts, with no rewrite."""

from dataclasses import replace

from cadcon_plugin.config.types import Positive
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning.recipes import Recipe


@Candidate.register("remedy")
class Remedy(Candidate):
    """Deals out the shortcuts that can be moved, and trains in a product of experts against the others."""

    def propose(self, context: CandidateContext) -> Recipe | None:
        recipes = context.remedies.recipes()
        return replace(recipes[0], use_counterfactuals=context.has_rewrites) if recipes else None


@Candidate.register("other_remedy")
class OtherRemedy(Candidate):
    """The other way to treat the same terms, for data with no rewrites."""

    def propose(self, context: CandidateContext) -> Recipe | None:
        recipes = context.remedies.recipes()
        return replace(recipes[1], use_counterfactuals=False) if recipes and not context.has_rewrites else None


@Candidate.register("last_layer")
class LastLayer(Candidate):
    """Trains the baseline's last layer again where the shortcuts give no help, for data with no rewrites."""

    def __init__(self, learning_rate: Positive = 1e-3) -> None:
        self.learning_rate = learning_rate

    def propose(self, context: CandidateContext) -> Recipe | None:
        if not context.remedies.terms or context.has_rewrites:
            return None
        return Recipe(
            "last-layer",
            "Only the baseline's last layer was trained again, on data in which the shortcuts give no help.",
            use_counterfactuals=False,
            wrap=context.remedies.weights(),
            augmenters=context.remedies.deal(),
            model={"backbone": str(context.baseline.path / "model"), "freeze_encoder": True},
            trainer={"epochs": 1, "learning_rate": self.learning_rate},
            epochs_of_work=0.4,
        )
