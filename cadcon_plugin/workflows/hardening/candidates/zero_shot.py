"""The candidate for a start with no training file: it needs only what the labels mean."""

from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.checks.judges import ENTAILMENT_MODEL
from cadcon_plugin.config.types import Count
from cadcon_plugin.console import messages
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning.backbones import download_of
from cadcon_plugin.workflows.planning.recipes import Recipe

_ABOUT = "A model that had learnt what follows from a text was asked, of each text, whether it fits each description."


@Candidate.register("zero_shot")
class ZeroShotCandidate(Candidate):
    """The model "zero_shot" on `backbone`, where the descriptions are all that there is to train on.

    It reads a text once for each label, so it is for English texts with at most `max_labels` labels.
    """

    def __init__(self, backbone: str = ENTAILMENT_MODEL, max_labels: Count = 8) -> None:
        self.backbone = backbone
        self.max_labels = max_labels

    def propose(self, context: CandidateContext) -> Recipe | None:
        rows = context.data.train
        if context.plain["model"]["type"] != "linear_probe" or len(rows) > self.max_labels:
            return None
        if context.backbone_is_named or context.hints.encoder == NO_ENCODER or not context.is_english:
            return None
        if download := download_of(self.backbone):
            messages.say_once(f"To download: {download}.")
        hypotheses = {each.label: f"This example is {each.text.rstrip('.')}." for each in rows}
        model = {"type": "zero_shot", "backbone": self.backbone, "hypotheses": hypotheses}
        return Recipe("zero-shot", _ABOUT, model=model, trainer={"epochs": 0, "calibrate": False})
