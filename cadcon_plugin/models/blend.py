"""The `blend` model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
from pydantic import Field
from torch import nn

from cadcon_plugin.blending.layer import Layer
from cadcon_plugin.blending.learner import Learner, Member, Priors
from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.metrics import TAG_METRICS
from cadcon_plugin.evaluation.tags import tag_thresholds
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.blend_member import BlendMember, label_shares
from cadcon_plugin.models.decision import ClassWeights, Decision, LabelModel, Threshold
from cadcon_plugin.models.saved_blend import MEMBERS, blend_predictions, read_blend
from cadcon_plugin.models.settings_file import write_settings


@Model.register("blend")
class Blend(LabelModel):
    """The mean logits of the classifiers in `runs`, corrected by the target texts and their answers.

    It is fitted at once, so set trainer.epochs to 0. The texts come from `target_data_path`, and from `lessons`, a file
    that harden writes. The answers may have `added_labels`, which the runs lack, and "(none)". `priors` says how far
    they may move it. What the runs say of each text is kept in the folder `opinions`, for the next fit.

    `class_weights`, `positive_label`, `threshold` and `tag_threshold` are as in "classifier". Runs of one backbone
    share one member's weight. The saved run holds a copy of each member.
    """

    layer: Layer
    learner: Learner
    taught: Lessons
    """What `solve` learnt from."""
    tag_thresholds: dict[str, float] | None = None
    _place: torch.Tensor

    def __init__(
        self,
        runs: Annotated[Sequence[str | Path], Field(min_length=1)],
        lessons: str | Path | None = None,
        added_labels: Sequence[str] = (),
        priors: Priors = Priors(),
        opinions: str | Path | None = None,
        class_weights: ClassWeights | None = None,
        positive_label: str | None = None,
        threshold: Threshold | None = None,
        tag_threshold: Threshold = "tuned",
    ) -> None:
        super().__init__()
        self.runs = runs
        self.lessons = lessons
        self.added_labels = added_labels
        self.priors = priors
        self.opinions = opinions
        self.class_weights = class_weights
        self.decision = Decision(positive_label, threshold)
        self.tag_threshold = tag_threshold
        self.members: list[BlendMember] = []
        self._loaded = nn.ModuleList()
        self.register_buffer("_place", torch.zeros(0), persistent=False)

    @property
    def labels(self) -> Labels:
        return self._labels

    @property
    def takes_tags(self) -> bool:
        return True

    @property
    def device(self) -> torch.device:
        return self._place.device

    def initialize(self, examples: Sequence[Example]) -> None:
        self._labels = Labels.of(labels_of(examples))
        store = None if self.opinions is None else Path(self.opinions)
        self.members = [BlendMember.at(Path(run), self._labels, store) for run in self.runs]

    def solve(self, examples: Sequence[Example], target: Sequence[Example]) -> None:
        filed = Lessons() if self.lessons is None else Lessons.read(Path(self.lessons))
        answers = [*filed.answers, *(each for each in target if each.target is not None)]
        self.taught = Lessons([*filed.target, *target], answers, filed.model_answers)
        self._labels = labels = self.taught.labels(self.members[0].labels, self.added_labels)
        self.decision.start(self._labels)
        self.learner = self._learner(examples, self.taught.target)
        self.layer = self.learner.fit(answers, filed.model_answers)
        if labels.multi_label:
            self.tag_thresholds = dict.fromkeys(labels, 0.5 if self.tag_threshold == "tuned" else self.tag_threshold)

    def _learner(self, examples: Sequence[Example], target: Sequence[Example]) -> Learner:
        backbones = [each.inner_config.get("backbone", each.key) for each in self.members]
        kinds = Counter(backbones)
        members = []
        for member, backbone in zip(self.members, backbones, strict=True):
            member.device = str(self.device)
            members.append(Member(member.opinion, 1 / kinds[backbone], member.learnt_shares(examples)))
        priors = self.priors
        # The spelling would show the blend what its members were told not to see.
        if any(each.inner_config.get("clean") for each in self.members):
            priors = replace(priors, spelling=0)
        if not target:
            # One text that counts for nothing gives the size of the vectors, and leaves the members' mean.
            target = [replace(examples[0], weight=0)]
            priors = replace(priors, spelling=0, self_training=0)
        shares = label_shares(self.members[0].labels, examples, self.class_weights, with_rewrites=False)
        return Learner(self._labels, shares, members, target, priors)

    def forward(self, texts: Sequence[Text]) -> Output:
        raise CadconError("A blend is fitted at once. Set trainer.epochs to 0, and run again with --force.")

    def calibrate(self, validation: Sequence[Example]) -> None:
        super().calibrate(validation)
        if self.tag_thresholds is not None and self.tag_threshold == "tuned":
            gold = self.labels.marks(each.target for each in validation)
            tuned = tag_thresholds(gold, self.labels.chances(self.predict(validation)))
            self.tag_thresholds = dict(zip(self.labels, tuned.tolist(), strict=True))

    @property
    def thresholds(self) -> dict[str, float] | None:
        """Those of the tags, or that of the positive label."""
        if self.decision.positive_label is None or self.decision.threshold is None:
            return self.tag_thresholds
        return {self.decision.positive_label: self.decision.threshold}

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return self.predict_with_vectors(texts)[0]

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        """The members' vectors, side by side."""
        members = [each.read if self._loaded else each.opinion for each in self.members]
        return blend_predictions(self.layer, members, texts, self.thresholds)

    def metric_names(self) -> Sequence[str]:
        return (*TAG_METRICS, *super().metric_names())

    def save(self, folder: Path) -> None:
        records = []
        for number, member in enumerate(self.members, 1):
            own = folder / f"member-{number}"
            own.mkdir(parents=True)
            member.load().save(own) if self._loaded else member.copy_to(own)
            records.append(member.to_json(own.name))
        self.layer.save(folder)
        write_settings(
            folder / MEMBERS,
            **self.labels.to_json(),
            member_labels=self.members[0].labels,
            members=records,
            threshold=self.decision.threshold,
            tag_thresholds=self.tag_thresholds,
        )

    def load(self, folder: Path) -> None:
        self.open(folder)
        self._loaded = nn.ModuleList(each.load() for each in self.members)

    def open(self, folder: Path, store: Path | None = None, device: str = "cpu") -> None:
        """As `load`, but a member is loaded only when it meets a text that has no opinion in `store`."""
        saved = read_blend(folder)
        self._labels = Labels.from_json(saved)
        known = self._labels.named(saved["member_labels"])
        self.members = [BlendMember.from_json(each, folder, known, store, device) for each in saved["members"]]
        self.layer = Layer.load(folder, self._labels)
        self.tag_thresholds = saved["tag_thresholds"]
        self.decision.start(self._labels, saved["threshold"])
