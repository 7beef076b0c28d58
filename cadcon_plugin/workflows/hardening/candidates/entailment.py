"""The candidate that starts from what the labels mean."""

from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.checks.judges import ENTAILMENT_MODEL
from cadcon_plugin.config.types import Count, Positive
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.labels import count_labels, has_few_rows, has_tags
from cadcon_plugin.encoder.pretrained import load_tokenizer
from cadcon_plugin.workflows.hardening.candidates.base import MOST_TOKENS, Candidate, CandidateContext
from cadcon_plugin.workflows.planning.backbones import download_of
from cadcon_plugin.workflows.planning.hypothesis import hypothesis_for
from cadcon_plugin.workflows.planning.plan import estimate_tokens
from cadcon_plugin.workflows.planning.recipes import HALF_PRECISION, Recipe


@Candidate.register("entailment")
class Entailment(Candidate):
    """Tunes the last layers of a model of entailment (NLI), which reads each text beside what the labels mean.

    It gets the remedies and any rewrites, and about `steps` steps. It is for English texts with at most `max_labels`
    labels, unless the user names a backbone or passes --encoder none.
    """

    def __init__(
        self,
        backbone: str = ENTAILMENT_MODEL,
        tuned_layers: Count = 6,
        learning_rate: Positive = 1e-4,
        steps: Count = 100,
        max_labels: Count = 8,
    ) -> None:
        self.backbone = backbone
        self.tuned_layers = tuned_layers
        self.learning_rate = learning_rate
        self.steps = steps
        self.max_labels = max_labels

    def _applies(self, context: CandidateContext) -> bool:
        train = context.data.train
        if context.backbone_is_named or context.hints.encoder == NO_ENCODER or has_few_rows(train) or has_tags(train):
            return False
        return len(count_labels(train)) <= self.max_labels and context.is_english

    def propose(self, context: CandidateContext) -> Recipe | None:
        if not (context.plain["trainer"]["epochs"] and self._applies(context)):
            return None
        if download := download_of(self.backbone):
            messages.say_once(f"To download: {download}.")
        try:
            load_tokenizer(self.backbone)
        except CadconError as error:
            messages.warn(f"{error}\nSo the candidate entailment is left out.")
            return Recipe("entailment", "A model of entailment.", why_not="its model could not be loaded")
        hypothesis, remedies = hypothesis_for(context.data.train, context.hints), context.remedies
        length = context.plain["model"]["max_length"] + estimate_tokens(Example(hypothesis or ""))
        model = {"backbone": self.backbone, "tuned_layers": self.tuned_layers, "hypothesis": hypothesis, "dropout": 0}
        is_weighed = any(each.weight != 1 for each in context.data.train)
        weights = context.plain["model"]["class_weights"] or (None if is_weighed else "balanced")
        reading = f", reading each text beside “{hypothesis}”" if hypothesis else "."
        return Recipe(
            "entailment",
            f"A model that had learnt what follows from a text was tuned{reading}{remedies.in_words()}",
            wrap=remedies.against_style("product_of_experts"),
            augmenters=remedies.deal(),
            model=model | {"max_length": min(length, MOST_TOKENS), "class_weights": weights},
            trainer={"learning_rate": self.learning_rate, "fit_head": True, **HALF_PRECISION},
            steps=self.steps,
        )
