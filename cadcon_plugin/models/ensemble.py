"""The `ensemble` model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field
from torch import nn

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.adjusted_model import as_trained
from cadcon_plugin.models.answers import WithVectors
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.decision import Decision, LabelModel, Threshold
from cadcon_plugin.models.loading import load_run
from cadcon_plugin.models.settings_file import read_settings, write_settings
from cadcon_plugin.storage.upgrades.run import upgraded_config


@Model.register("ensemble")
class Ensemble(LabelModel):
    """A vote of the classifiers in the folders `runs`. It learns nothing, so set trainer.epochs to 0.

    Its probabilities are the mean of theirs. `soft` voting decides by that mean, with each member's probability
    measured from its own threshold, unless `positive_label` and `threshold` are set as in "classifier". `hard` voting
    takes the label that most of them give, and the mean breaks a tie. The saved run holds a copy of each member.
    It declines a text that half of its members or more decline.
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
        self.adjustments = [Adjustment()] * len(runs)

    @property
    def members(self) -> list[Model]:
        return cast(list[Model], list(self._members))

    @property
    def labels(self) -> Sequence[str]:
        return self.members[0].labels

    def initialize(self, examples: Sequence[Example]) -> None:
        labels = labels_of(examples)
        self._members, self.adjustments = nn.ModuleList(), []
        for run in map(Path, self.runs):
            member = as_trained(load_run(run, "cpu"))
            if Labels.of(member.labels).multi_label:
                raise CadconError(f"{run} gives a text several labels, and an ensemble votes on one. Use other runs.")
            if not labels or sorted(member.labels) != labels:
                raise CadconError(
                    f"{run} has the labels {listing(member.labels) or 'none'}, and the training data has "
                    f"{listing(labels) or 'none'}. An ensemble needs classifiers with the labels of its data."
                )
            self._members.append(member)
            self.adjustments.append(Adjustment.of(run / "model", member))
        self.decision.start(labels)

    def forward(self, texts: Sequence[Text]) -> Output:
        raise CadconError("An ensemble is not trained. Set trainer.epochs to 0, and run again with --force.")

    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        ballots = map(Adjustment.predict, self.adjustments, self.members, repeat(texts))
        return list(map(self.vote, zip(*ballots, strict=True)))

    def predict_with_vectors(self, texts: Sequence[Text]) -> WithVectors:
        """The members' vectors, side by side."""
        raw, vectors = zip(*(member.predict_with_vectors(texts) for member in self.members), strict=True)
        ballots = map(Adjustment.apply_all, self.adjustments, raw, vectors)
        given = [each for each in vectors if each is not None]
        return list(map(self.vote, zip(*ballots, strict=True))), np.hstack(given) if given else None

    def vote(self, ballots: Sequence[Prediction]) -> Prediction:
        """From the members' predictions, each by its own adjustment."""
        chances = [ballot.probabilities or {} for ballot in ballots]
        mean, votes = _mean(chances), Counter(ballot.answer for ballot in ballots)
        if self.voting == "hard":
            label = max(mean, key=lambda label: (votes[label], mean[label]))
        elif self.decision.threshold is not None:
            label = self.decision.decide(mean)
        else:
            support = _mean(list(map(Adjustment.support, self.adjustments, chances)))
            label = max(mean, key=lambda label: (support[label], votes[label]))
        result = replace(ballots[0], probabilities=mean)
        if all(ballot.doubt is None for ballot in ballots):
            return result.answering(label)
        # The half vote tips a tie.
        return result.answering(label, doubt=(2 * votes[None] - len(ballots) + 0.5) / len(ballots))

    def save(self, folder: Path) -> None:
        for number, member in enumerate(self.members, 1):
            (folder / f"member-{number}").mkdir(parents=True)
            member.save(folder / f"member-{number}")
        configs = [member.to_config() for member in self.members]
        rules = [
            {key: value for key, value in each.to_json().items() if key != "format_version"}
            for each in self.adjustments
        ]
        write_settings(folder / "ensemble.json", members=configs, threshold=self.decision.threshold, adjustments=rules)

    def load(self, folder: Path) -> None:
        path = folder / "ensemble.json"
        configs, threshold, adjustments = read_settings(path, "members", "threshold", "adjustments")
        self._members = nn.ModuleList(
            Model.from_config(config, f"{path}, members") for config in upgraded_config(configs)
        )
        for number, member in enumerate(self.members, 1):
            member.load(folder / f"member-{number}")
        self.adjustments = list(map(Adjustment.from_json, adjustments))
        self.decision.start(self.labels, threshold)


def _mean(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {label: fmean(row[label] for row in rows) for label in rows[0]}
