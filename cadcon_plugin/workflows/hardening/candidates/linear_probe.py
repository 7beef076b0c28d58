"""The candidate that learns from the target texts and the user's answers."""

from collections.abc import Mapping
from typing import Any

from cadcon_plugin.audit.meaning import MULTILINGUAL, NO_ENCODER
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.encoder.pooled import check_poolable
from cadcon_plugin.models.linear_probe import LinearProbe
from cadcon_plugin.text.language import is_english
from cadcon_plugin.workflows.hardening.candidates.base import Candidate, CandidateContext
from cadcon_plugin.workflows.planning.backbones import download_of
from cadcon_plugin.workflows.planning.recipes import Recipe


@Candidate.register("linear_probe")
class LinearProbeCandidate(Candidate):
    """A frozen sentence encoder under a logistic regression, fitted in seconds. `deal` deals out the shortcuts first.

    The encoder is `backbone` for English and `multilingual_backbone` otherwise, unless --encoder names another. With
    --encoder none it is the baseline's backbone. `model` holds other settings of the model "linear_probe".
    """

    def __init__(
        self,
        backbone: str = "intfloat/e5-small-v2",
        multilingual_backbone: str = MULTILINGUAL,
        deal: bool = False,
        model: Mapping[str, Any] = {},
    ) -> None:
        LinearProbe.from_config({"backbone": backbone, **model}, "model")
        self.backbone = backbone
        self.multilingual_backbone = multilingual_backbone
        self.deal = deal
        self.model = model

    def propose(self, context: CandidateContext) -> Recipe | None:
        if self.deal and not context.remedies.dealt:
            return None
        data, plain = context.data, context.baseline.config["model"]
        usual = self.backbone if is_english(each.text for each in data.train) else self.multilingual_backbone
        name = plain["backbone"] if context.hints.encoder == NO_ENCODER else context.hints.encoder or usual
        if download := download_of(name):
            messages.say_once(f"To download: {download}.")
        why_not = None
        try:
            check_poolable(name)
        except CadconError as error:
            if name == usual:
                raise
            messages.warn(f"{error} So no model learns from the target texts or the answers.")
            why_not = "its encoder is of a kind that it cannot use"
        answers = f", your {counted(len(data.answers), 'answer')}" if data.answers else ""
        sources = f"the training rows{answers} and the unlabelled target texts" if data.target else "the training rows"
        return Recipe(
            "probe-and-deal" if self.deal else "probe",
            f"A last layer on a frozen sentence encoder was fitted to {sources}."
            + " The shortcuts were first moved to random texts of every label." * self.deal,
            augmenters=context.remedies.deal() if self.deal else (),
            model={"type": "linear_probe", "backbone": name, **self.model},
            trainer={"epochs": 0, "fit_head": False},
            learns_target=True,
            epochs_of_work=0.7 * (1 + len(data.target) / len(data.train)),
            why_not=why_not,
        )
