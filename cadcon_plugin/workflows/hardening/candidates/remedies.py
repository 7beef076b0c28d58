"""The candidate that fine-tunes again, where the baseline learnt shortcuts or cannot read the target texts."""

from dataclasses import replace

from cadcon_plugin.audit.meaning import MULTILINGUAL
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext, Outlook
from cadcon_plugin.workflows.planning.plan import has_few_rows
from cadcon_plugin.workflows.planning.recipes import Recipe


@Candidate.register("remedy")
class Remedy(Candidate):
    """Deals out the shortcuts that can be moved, and trains in a product of experts against the others.

    Where the baseline reads only English and the target texts are in another language, it tunes the last
    `tuned_layers` of `multilingual_backbone`. It is left out if an earlier candidate has taken the baseline's place.
    """

    def __init__(self, multilingual_backbone: str = MULTILINGUAL, tuned_layers: int = 6) -> None:
        self.multilingual_backbone = multilingual_backbone
        self.tuned_layers = tuned_layers

    def work(self, outlook: Outlook) -> float:
        """Before the audit it is not known whether there is anything to treat."""
        return outlook.epochs / 2

    def propose(self, context: CandidateContext) -> Recipe | None:
        if any(each.recipe.replaces_baseline for each in context.trials) or has_few_rows(context.data.train):
            return None
        recipe = next(iter(context.remedies.recipes()), None)
        is_multilingual = context.baseline.config["model"]["backbone"] == self.multilingual_backbone
        if not (context.outlook.is_english or context.backbone_is_named or is_multilingual):
            recipe = recipe or Recipe("multilingual", "")
            about = f"A multilingual model was fine-tuned. {recipe.about}".strip()
            model = {"backbone": self.multilingual_backbone, "tuned_layers": self.tuned_layers}
            recipe = replace(recipe, about=about, model=model)
        return recipe and replace(recipe, use_counterfactuals=context.has_rewrites, replaces_baseline=True)
