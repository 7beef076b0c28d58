"""The candidate that fits only a last layer, on a frozen sentence encoder."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import MULTILINGUAL, NO_ENCODER
from cadcon_plugin.config.types import Count
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.labels import count_labels, has_few_rows
from cadcon_plugin.encoder.pooled import check_poolable
from cadcon_plugin.encoder.pretrained import DEFAULT_MAX_LENGTH
from cadcon_plugin.models.linear_probe import LinearProbe
from cadcon_plugin.workflows.hardening.candidates.base import MOST_TOKENS, Candidate, CandidateContext
from cadcon_plugin.workflows.planning.backbones import download_of
from cadcon_plugin.workflows.planning.recipes import HALF_PRECISION, Recipe
from cadcon_plugin.workflows.planning.remedies import Remedies

ENGLISH = "intfloat/e5-small-v2"
_USUAL_LABELS = 10
_SHARED_SETTINGS = ("positive_label", "threshold", "clean")


def probe_recipe(name: str, backbone: str, plain: Mapping[str, Any], remedies: Remedies, hints: Hints) -> Recipe:
    """A last layer on `backbone`, with the remedies. `plain` has the settings of the baseline's model."""
    model: dict[str, Any] = {"type": "linear_probe", "backbone": backbone, "descriptions": dict(hints.descriptions)}
    model |= {key: plain[key] for key in _SHARED_SETTINGS if plain.get(key) not in (None, [], ())}
    if (plain.get("max_length") or 0) > DEFAULT_MAX_LENGTH:
        model["max_length"] = min(plain["max_length"], MOST_TOKENS)
    return Recipe(
        name,
        f"A last layer was fitted on a frozen sentence encoder.{remedies.in_words()}",
        wrap=remedies.against_style("group_weights"),
        augmenters=remedies.deal(),
        model=model,
        trainer={"epochs": 0, "fit_head": False, **HALF_PRECISION},
    )


@Candidate.register("linear_probe")
class LinearProbeCandidate(Candidate):
    """A frozen sentence encoder under a logistic regression, fitted in seconds, with the remedies.

    The encoder is `backbone` for English and `multilingual_backbone` otherwise, unless --encoder names another. With
    --encoder none, or with --backbone and no target texts, it is the baseline's backbone. Without target texts it is
    for files of up to `max_rows`, or a tenth as many for each label; beyond that, fine-tuning wins. `model` holds other
    settings of the model "linear_probe". With under ten rows a label it takes the baseline's place, and learns the
    validation rows too.
    """

    def __init__(
        self,
        backbone: str = ENGLISH,
        multilingual_backbone: str = MULTILINGUAL,
        max_rows: Count = 5000,
        model: Mapping[str, Any] = {},
    ) -> None:
        LinearProbe.from_config({"backbone": backbone, **model}, "model")
        self.backbone = backbone
        self.multilingual_backbone = multilingual_backbone
        self.max_rows = max_rows
        self.model = model

    def usual_backbone(self, is_english: bool) -> str:
        return self.backbone if is_english else self.multilingual_backbone

    def propose(self, context: CandidateContext) -> Recipe | None:
        data, plain, named = context.data, context.plain, context.hints.encoder
        most = self.max_rows * max(1, len(count_labels(data.train)) / _USUAL_LABELS)
        if (len(data.train) > most and not data.target) or plain["model"]["type"] == "linear_probe":
            return None
        usual = self.usual_backbone(context.is_english)
        keeps_backbone = named == NO_ENCODER or (context.backbone_is_named and not data.target)
        name = plain["model"]["backbone"] if keeps_backbone else named or usual
        if download := download_of(name):
            messages.say_once(f"To download: {download}.")
        try:
            check_poolable(name)
        except CadconError as error:
            if name == usual and data.target:
                raise
            if name == usual or data.target:
                messages.warn(f"{error}\nSo the candidate probe is left out.")
            return Recipe("probe", "A frozen sentence encoder.", why_not="its encoder could not be used")
        recipe = probe_recipe("probe", name, plain["model"], context.remedies, context.hints)
        is_alone = name == usual and has_few_rows(data.train)
        learns_validation = is_alone and not plain["validation_data_path"]
        return replace(
            recipe,
            model={**recipe.model, **self.model},
            trainer={**recipe.trainer, "learn_validation": learns_validation},
            replaces_baseline=is_alone,
        )
