"""The candidate that fine-tunes again, where the baseline learnt shortcuts or cannot read the target texts."""

from dataclasses import replace

from cadcon_plugin.audit.meaning import MULTILINGUAL
from cadcon_plugin.config.types import Count
from cadcon_plugin.data.labels import has_few_rows
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning.recipes import Recipe


@Candidate.register("remedy")
class Remedy(Candidate):
    """Deals out the shortcuts that can be moved, and trains in a product of experts against the others.

    Where the baseline reads only English and the target texts are in another language, it tunes the last
    `tuned_layers` of `multilingual_backbone`. It is left out if an earlier candidate has taken the baseline's place.
    From a fitted head it gets about `steps` steps, unless the user names the epochs.
    """

    def __init__(self, multilingual_backbone: str = MULTILINGUAL, tuned_layers: int = 6, steps: Count = 100) -> None:
        self.multilingual_backbone = multilingual_backbone
        self.tuned_layers = tuned_layers
        self.steps = steps

    def propose(self, context: CandidateContext) -> Recipe | None:
        if any(each.replaces_baseline and not each.why_not for each in context.recipes) or has_few_rows(
            context.data.train
        ):
            return None
        recipe = next(iter(context.remedies.recipes()), None)
        is_multilingual = context.plain["model"]["backbone"] == self.multilingual_backbone
        if not (context.is_english or context.backbone_is_named or is_multilingual):
            recipe = recipe or Recipe("multilingual", "")
            about = f"A multilingual model was fine-tuned. {recipe.about}".strip()
            model = {"backbone": self.multilingual_backbone, "tuned_layers": self.tuned_layers}
            recipe = replace(recipe, about=about, model=model)
        if recipe and context.plain["trainer"].get("fit_head") and not context.epochs_are_named:
            recipe = replace(recipe, steps=self.steps)
        return recipe and replace(recipe, use_counterfactuals=context.has_rewrites, replaces_baseline=True)
