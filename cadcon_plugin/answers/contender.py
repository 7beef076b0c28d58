"""A model that may be published or compared with, and its honest guesses at texts that people have answered."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from cadcon_plugin.answers.evidence import Evidence, Guesses, weigh
from cadcon_plugin.answers.sample import Sample
from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, setting_name
from cadcon_plugin.data.checks import text_hash, text_key
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.storage.run_files import TRAINED_TEXTS
from cadcon_plugin.training.datasets import trained_hashes
from cadcon_plugin.training.held_out import HeldOut
from cadcon_plugin.training.trained_texts import learnt_answers

PREVIOUS = "previous"


@dataclass(frozen=True)
class Contender:
    name: str
    about: str
    model: Any
    """A `Model`, or a `BlendMember`, which predicts and scores as one does."""
    write: Callable[[Path], None] | None = None
    """Writes it into a new folder, as a finished run."""
    held_out: HeldOut | None = None
    """Its guesses at the answers that it learnt, each from a fit without that answer."""
    compared: int = 1
    """Among how many models the answers helped to choose it."""
    learnt: frozenset[str] = frozenset()
    """The hashes of the texts that it learnt and has no such guess for."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Today's name for each of its labels, where they differ."""

    @classmethod
    def of(cls, name: str, model: Any, run: Path | None, scheme: Scheme) -> Self:
        """A model that was trained earlier. Its `run`, if it has one, says what it has learnt."""
        spellings = _spellings(name, Labels.of(model.labels), scheme)
        if run is None:
            return cls(name, "", model, spellings=spellings)
        held_out = learnt_answers(run, model)
        trained = trained_hashes([run]) if (run / TRAINED_TEXTS).exists() else set()
        learnt = frozenset((trained | held_out.learnt.keys()) - held_out.replaced)
        return cls(name, "", model, None, held_out, learnt=learnt, spellings=spellings)

    def predict(self, texts: Sequence[Example]) -> list[Prediction]:
        """As if it had not learnt the text in question as an answer."""
        predictions = self.model.predict(texts) if texts else []
        return list(map(self.held_out.instead_of, predictions, texts)) if self.held_out else predictions

    def guesses(self, texts: Sequence[Example]) -> Guesses:
        """What it would answer if it declined nothing, in today's names."""
        answers = (each.guess or () for each in self.predict(texts))
        named = ([answer] if isinstance(answer, str) else answer for answer in answers)
        return {
            text_key(text): frozenset(self.spellings.get(label, label) for label in labels)
            for text, labels in zip(texts, named, strict=True)
        }

    def unseen(self, sample: Sample) -> Sample:
        """Less the texts that it has learnt and has no held-out guess for."""
        parts = (sample.answered, sample.skipped)
        return Sample(*([each for each in part if text_hash(each) not in self.learnt] for part in parts))

    def against(self, other: "Contender", sample: Sample, labels: Labels) -> Evidence:
        """On the texts of the sample that neither has learnt."""
        fair = self.unseen(other.unseen(sample))
        if left_out := len(sample.texts) - len(fair.texts):
            texts = counted(left_out, "text")
            messages.note(f"The comparison of {self.name} and {other.name} leaves out {texts} that one was trained on.")
        return weigh(fair, self.guesses(fair.texts), other.guesses(fair.texts), labels, self.compared)


def _spellings(name: str, labels: Labels, scheme: Scheme) -> dict[str, str]:
    """A label that the folder lacks stays as it is, and is then a wrong answer."""
    if not labels or labels.multi_label != scheme.takes_tags:
        kind = "several labels" if scheme.takes_tags else "one label"
        raise CadconError(f"{name} is no classifier that gives a text {kind}, so it cannot be compared. Name another.")
    words = {**{own: label for label, own in scheme.names.items()}, **scheme.renames}
    known = {label_key(word): label for word, label in words.items()}
    known |= {label_key(label): label for label in scheme.labels}
    # transformers calls a label that has no name LABEL_0.
    found = {own: known.get(label_key(own)) or known.get(re.sub(r"^LABEL_", "", own)) for own in labels}
    if not any(found.values()):
        raise CadconError(
            f"{name} has the labels {listing(labels)}, and the data has {listing(scheme.labels)}. Say which is which "
            f"with {setting_name('label_names')}."
        )
    if unknown := [own for own, label in found.items() if label is None and own != NONE]:
        messages.warn(f"{name} has the label {listing(unknown)}, which the data lacks, so that answer counts as wrong.")
    return {own: label for own, label in found.items() if label and label != own}
