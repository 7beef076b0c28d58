"""The `ensemble` model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal, cast

from pydantic import Field
from torch import nn

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, Text, fingerprint
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.decision import Decision, LabelModel, Threshold
from cadcon_plugin.models.loading import load_saved
from cadcon_plugin.models.settings_file import read_settings, write_settings
from cadcon_plugin.storage.run_files import read_record


@Model.register("ensemble")
class Ensemble(LabelModel):
    """A vote of the classifiers in the folders `runs`. It learns nothing, so set trainer.epochs to 0.

    Its probabilities are the mean of theirs. `soft` voting decides by that mean, with `positive_label` and
    `threshold` as in "classifier". `hard` voting takes the label that most of them give, and the mean breaks a tie.
    The saved run holds a copy of each member.
    """

    def __init__(
        self,
        runs: Annotated[Sequence[str | Path], Field(min_length=2)],
        voting: Literal["soft", "hard"] = "soft",
        positive_label: str | None = None,
        threshold: Threshold | None = None,
    ) -> None:
        super().__init__()
        if voting == "hard" and threshold is not None:
            raise ValueError("in hard voting each member keeps its own threshold. Remove threshold, or vote soft.")
        self.runs = runs
        self.voting = voting
        self.decision = Decision(positive_label, threshold)
        self._members = nn.ModuleList()

    @property
    def members(self) -> list[Model]:
        return cast(list[Model], list(self._members))

    @property
    def labels(self) -> Sequence[str]:
        return self.members[0].labels

    def initialize(self, examples: Sequence[Example]) -> None:
        labels, own_data = labels_of(examples), fingerprint(examples)
        self._members = nn.ModuleList()
        for run in map(Path, self.runs):
            member = load_saved(run, "cpu")
            if not labels or sorted(member.labels) != labels:
                raise CadconError(
                    f"{run} has the labels {listing(member.labels) or '(none)'}, and the training data has "
                    f"{listing(labels) or '(none)'}. An ensemble needs classifiers with the labels of its data."
                )
            if read_record(run)["data"]["train"]["sha256"] != own_data:
                messages.warn(
                    f"{run} was trained on other rows than this config's, so it may have seen the validation "
                    "texts. Give all the runs one validation_data_path, or the same seed and validation_fraction."
                )
            self._members.append(member)
        self.decision.start(labels)

    def forward(self, texts: Sequence[Text]) -> Output:
        raise CadconError("An ensemble is not trained. Set trainer.epochs to 0, and run again with --force.")

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return list(map(self.vote, zip(*(member.predict(texts) for member in self.members), strict=True)))

    def vote(self, ballots: Sequence[Prediction]) -> Prediction:
        chances = [ballot.probabilities or {} for ballot in ballots]
        mean = {label: fmean(own[label] for own in chances) for label in chances[0]}
        if self.voting == "soft":
            return replace(ballots[0], label=self.decision.decide(mean), probabilities=mean)
        votes = Counter(ballot.label for ballot in ballots)
        return replace(ballots[0], label=max(mean, key=lambda label: (votes[label], mean[label])), probabilities=mean)

    def save(self, folder: Path) -> None:
        for number, member in enumerate(self.members, 1):
            (folder / f"member-{number}").mkdir(parents=True)
            member.save(folder / f"member-{number}")
        configs = [member.to_config() for member in self.members]
        write_settings(folder / "ensemble.json", members=configs, threshold=self.decision.threshold)

    def load(self, folder: Path) -> None:
        path = folder / "ensemble.json"
        configs, threshold = read_settings(path, "members", "threshold")
        self._members = nn.ModuleList(Model.from_config(config, f"{path}, members") for config in configs)
        for number, member in enumerate(self.members, 1):
            member.load(folder / f"member-{number}")
        self.decision.start(self.labels, threshold)
