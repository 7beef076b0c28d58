"""The candidates that fit only a last layer, and so can learn from the target texts and the user's answers."""

from collections.abc import Mapping, Sequence
from typing import Any

from cadcon_plugin.audit.meaning import MULTILINGUAL, NO_ENCODER
from cadcon_plugin.config.types import Count, NonNegative
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.labels import count_labels, has_tags
from cadcon_plugin.encoder.pooled import check_poolable
from cadcon_plugin.encoder.pretrained import DEFAULT_MAX_LENGTH
from cadcon_plugin.models.linear_probe import LinearProbe
from cadcon_plugin.text.language import is_english
from cadcon_plugin.workflows.hardening.candidates.base import MOST_TOKENS, Candidate, CandidateContext, Outlook
from cadcon_plugin.workflows.hardening.selectors import Trial
from cadcon_plugin.workflows.planning.backbones import download_of
from cadcon_plugin.workflows.planning.plan import has_few_rows
from cadcon_plugin.workflows.planning.recipes import HALF_PRECISION, Recipe

ENGLISH = "intfloat/e5-small-v2"
# Reading with twelve layers, in epochs of MiniLM-L6.
_WORK_OF_READING = 0.8
_USUAL_LABELS = 10
_SHARED_SETTINGS = ("positive_label", "threshold", "clean")


def _work(outlook: Outlook) -> float:
    return _WORK_OF_READING * (1 + len(outlook.data.target) / len(outlook.data.train))


def _recipe(name: str, encoder: str, context: CandidateContext, model: Mapping[str, Any], lead: float) -> Recipe:
    data, remedies = context.data, context.remedies
    answers = f", your {counted(len(data.answers), 'answer')}" if data.answers else ""
    sources = f"the training rows{answers} and the unlabelled target texts" if data.target else "the training rows"
    if has_tags(data.train):
        sources = f"the training rows{answers.replace(',', ' and', 1)}"
    plain = context.baseline.config["model"]
    own: dict[str, Any] = {"type": "linear_probe", "descriptions": dict(context.hints.descriptions)}
    own |= {key: plain[key] for key in _SHARED_SETTINGS if plain.get(key) not in (None, [], ())}
    if plain["max_length"] > DEFAULT_MAX_LENGTH:
        own["max_length"] = min(plain["max_length"], MOST_TOKENS)
    return Recipe(
        name,
        f"A last layer on {encoder} was fitted to {sources}.{remedies.in_words()}",
        wrap=remedies.against_style("group_weights"),
        augmenters=remedies.deal(),
        model=own | dict(model),
        trainer={"epochs": 0, "fit_head": False, **HALF_PRECISION},
        learns_target=True,
        head_start=lead,
        epochs_of_work=_work(context.outlook),
    )


def _of_other_backbones(trials: Sequence[Trial]) -> list[Trial]:
    """They know what the baseline does not."""
    return [each for each in trials if each.recipe.fine_tunes and "backbone" in each.recipe.model][:1]


@Candidate.register("linear_probe")
class LinearProbeCandidate(Candidate):
    """A frozen sentence encoder under a logistic regression, fitted in seconds, with the remedies.

    The encoder is `backbone` for English and `multilingual_backbone` otherwise, unless --encoder names another. With
    --encoder none, or with --backbone and no target texts, it is the baseline's backbone. Without target texts it is
    for files of up to `max_rows`, or a tenth as many for each label; beyond that, fine-tuning wins. `model` holds other
    settings of the model "linear_probe". `head_start` is added to its validation score. With under ten rows a label
    it is kept regardless.
    """

    def __init__(
        self,
        backbone: str = ENGLISH,
        multilingual_backbone: str = MULTILINGUAL,
        max_rows: Count = 5000,
        head_start: NonNegative = 0.0,
        model: Mapping[str, Any] = {},
    ) -> None:
        LinearProbe.from_config({"backbone": backbone, **model}, "model")
        self.backbone = backbone
        self.multilingual_backbone = multilingual_backbone
        self.max_rows = max_rows
        self.head_start = head_start
        self.model = model

    def work(self, outlook: Outlook) -> float:
        data = outlook.data
        most = self.max_rows * max(1, len(count_labels(data.train)) / _USUAL_LABELS)
        return _work(outlook) if data.target or len(data.train) <= most else 0

    def propose(self, context: CandidateContext) -> Recipe | None:
        data, named = context.data, context.hints.encoder
        if not self.work(context.outlook):
            return None
        usual = self.backbone if is_english(each.text for each in data.train) else self.multilingual_backbone
        keeps_backbone = named == NO_ENCODER or (context.backbone_is_named and not data.target)
        name = context.baseline.config["model"]["backbone"] if keeps_backbone else named or usual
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
        lead = self.head_start * (name == self.backbone and context.baseline_is_minilm)
        lead = 1.0 if name == usual and has_few_rows(data.train) else lead
        guides = [str(each.run.path / "model") for each in _of_other_backbones(context.trials) if data.target]
        model = {"backbone": name, "guides": guides, **self.model}
        return _recipe("probe", "a frozen sentence encoder", context, model, lead)


@Candidate.register("adapted")
class Adapted(Candidate):
    """The best fine-tuned model so far, with a new last layer that learns from the target texts and the answers.

    The probe's encoder guides it. `head_start` is added to that of the model, and `model` is as in "linear_probe".
    """

    def __init__(self, head_start: NonNegative = 0.0, model: Mapping[str, Any] = {}) -> None:
        LinearProbe.from_config({"backbone": "", **model}, "model")
        self.head_start = head_start
        self.model = model

    def work(self, outlook: Outlook) -> float:
        return _work(outlook) if outlook.data.target else 0

    def propose(self, context: CandidateContext) -> Recipe | None:
        data = context.data
        if not (data.answers if has_tags(data.train) else data.target) or has_few_rows(data.train):
            return None
        start = next(each for each in context.trials if each.recipe.fine_tunes)
        try:
            check_poolable(folder := str(start.run.path / "model"))
        except CadconError:
            return Recipe("adapted", "A new last layer.", why_not="its encoder is of a kind that it cannot use")
        probes = [each.recipe.model["backbone"] for each in context.trials if not each.recipe.fine_tunes]
        others = [str(each.run.path / "model") for each in _of_other_backbones(context.trials) if each is not start]
        length = start.run.model.unwrapped().to_config().get("max_length")
        model = {"backbone": folder, "max_length": length, "guides": probes[:1] + others, **self.model}
        lead = start.recipe.head_start + self.head_start
        return _recipe("adapted", f"the encoder of “{start.recipe.name}”", context, model, lead)
