"""Which rows a finished run is scored and adjusted on, so that it is never judged by what it has learnt."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted
from cadcon_plugin.data.checks import text_hash, text_hashes
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.models.adjusted import Predicting
from cadcon_plugin.models.adjusted_model import as_trained
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.declining import Region
from cadcon_plugin.training.datasets import held_apart, trained_hashes
from cadcon_plugin.training.held_out import ENOUGH_ANSWERS, HeldOut, Unlearnt
from cadcon_plugin.training.readings import Readings, fit_region, read
from cadcon_plugin.training.trained_texts import (
    learnt_answers,
    own_held_out,
    own_tests,
    own_training_texts,
    warn_if_trained_on,
)

Rows = tuple[str, list[Example]]
"""Labelled examples, after the name of their source."""


class FairRows:
    """Of the run in `path`, whose loaded model is `model`."""

    def __init__(self, path: Path, model: Model) -> None:
        self.path = path
        self.labels = Labels.of(model.labels)
        self.answers: HeldOut = learnt_answers(path, model)
        self.model: Predicting = Unlearnt(as_trained(model), self.answers)
        """As it was trained, but with the held-out prediction for each answer."""

    def to_score(self, examples: Sequence[Example], source: str) -> list[int]:
        """The positions of the examples that can be scored: all but the answers with no held-out prediction."""
        unknown = self.answers.learnt.keys() - self.answers.replaced
        kept = self._without(unknown, "learnt as answers", examples, source)
        self._tell_of_held_out([examples[at] for at in kept], source)
        others = [examples[at] for at in kept if text_hash(examples[at]) not in self.answers.replaced]
        warn_if_trained_on(self.path, others, source)
        return kept

    def count_held_out(self, examples: Sequence[Example]) -> int:
        return sum(text_hash(example) in self.answers.replaced for example in examples)

    def to_choose(
        self,
        validation: Rows | None,
        tests: Mapping[str, list[Example]],
        find_region: Callable[[], Region | None] | None = None,
    ) -> tuple[Readings, dict[str, Readings]]:
        """What a choice is made on, and what it is shown on. Both default to the run's own.

        Distances are from what `find_region` gives, except that the run's answers bring their own.
        """
        if validation is None and self.has_enough_answers:
            own = self.answers.of_batch()
            skips = f" and {counted(int(own.skipped.sum()), 'skip')}" if own.skipped.any() else ""
            messages.note(
                f"Chosen on your {counted(self.answers.count(), 'answer')}{skips} of the current batch, each as "
                "predicted by a fit that had not learnt it."
            )
            if find_region is not None and own.region is None:
                self._warn_of_no_region("its answers were kept without their distances from other texts")
            return own, self._shown(tests or own_tests(self.path), own.region)
        shown: Mapping[str, list[Example]] = {}
        if validation is None:
            examples, shown = own_held_out(self.path)
            validation = ("The validation data", examples)
            self._tell_of_own_validation()
        source, examples = validation
        unfair = (self._trained | self.answers.learnt.keys()) - self.answers.replaced
        examples = [examples[at] for at in self._without(unfair, "trained on", examples, source)]
        self._tell_of_held_out(examples, source)
        if tests:
            shown = {name: held_apart(test, name, examples) for name, test in tests.items()}
        region = find_region() if find_region else None
        return read(self.model, self.labels, examples, "validation", region), self._shown(shown, region)

    @property
    def has_enough_answers(self) -> bool:
        return self.answers.count() >= ENOUGH_ANSWERS

    def region(self) -> Region | None:
        """Where the texts lie that the model knows. It warns if that cannot be told."""
        why_not = "its model gives no text vectors, or had too few texts"
        try:
            region = self.answers.readings.region or fit_region(self.model, self.labels, own_training_texts(self.path))
        except CadconError as error:
            region, why_not = None, str(error)
        if region is None:
            self._warn_of_no_region(why_not)
        return region

    def _warn_of_no_region(self, why_not: str) -> None:
        messages.warn(f"{self.path} will decline what it is unsure of, but not what is unlike its data: {why_not}.")

    @cached_property
    def _trained(self) -> set[str]:
        return trained_hashes([self.path])

    def _shown(self, tests: Mapping[str, list[Example]], region: Region | None) -> dict[str, Readings]:
        shown = {}
        for name, examples in tests.items():
            kept = [examples[at] for at in self.to_score(examples, name)]
            shown[name] = read(self.model, self.labels, kept, name, region)
        return shown

    def _without(self, hashes: set[str], how: str, examples: Sequence[Example], source: str) -> list[int]:
        kept = [at for at, example in enumerate(examples) if hashes.isdisjoint(text_hashes([example]))]
        if examples and not kept:
            raise CadconError(
                f"{source} has only texts that {self.path} {how}, which would flatter it. Give labelled rows that it "
                "has not seen."
            )
        if left_out := len(examples) - len(kept):
            messages.warn(f"{source}: left out {left_out:,} of {counted(len(examples), 'row')} that the model {how}.")
        return kept

    def _tell_of_held_out(self, examples: Sequence[Example], source: str) -> None:
        if count := self.count_held_out(examples):
            messages.note(
                f"{source}: the model learnt {counted(count, 'row')} as answers. Each counts as predicted by a fit "
                "that had not learnt it."
            )

    def _tell_of_own_validation(self) -> None:
        said = "Chosen on the run's validation rows, so it holds only on texts like those."
        if not self.answers.hashes:
            messages.note(said)
            return
        messages.warn(
            f"{said} To choose on your target texts takes {ENOUGH_ANSWERS} held-out answers of the current batch, and "
            f"{self.path} has {self.answers.count()}."
        )
