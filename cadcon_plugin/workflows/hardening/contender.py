"""A model that may be published or compared with, and its honest guesses at texts that people have answered."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from cadcon_plugin.answers.evidence import Evidence, Guesses, weigh
from cadcon_plugin.answers.history import History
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
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.adjusted_model import as_trained
from cadcon_plugin.models.blend import Blend
from cadcon_plugin.models.loading import load_classifier, load_run
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import METRICS, TRAINED_TEXTS, read_config, run_of
from cadcon_plugin.training.datasets import trained_hashes
from cadcon_plugin.training.held_out import HeldOut
from cadcon_plugin.training.trained_texts import learnt_answers
from cadcon_plugin.workflows.hardening.folder import HardenFolder, copy_run, is_whole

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
    def named(cls, name: str, folder: HardenFolder, history: History, device: Device) -> Self:
        """A run, an export or a transformers classifier."""
        if history.batch is None:
            raise CadconError(f"{setting_name('against')} compares on target texts. Give {setting_name('target')}.")
        # A folder that happens to have that name is still one that the user named.
        title = f"./{name}" if name == PREVIOUS else name
        run = run_of(Path(name))
        own = cls._of(title, load_classifier(name, device), run, history.scheme)
        metrics = read_json(run / METRICS) if run else {}
        has_learnt = metrics.get("held_out_answers") or metrics.get("trained_on", {}).get("answers")
        if not (metrics.get("measured_before_export") and has_learnt):
            return own
        if (learnt := folder.learnt_by(metrics)) is None:
            raise CadconError(
                f"{name} is an export that has learnt answers, and {folder.path} does not know which. Give "
                f"{setting_name('against')} the run that it was exported from."
            )
        return replace(own, learnt=frozenset(learnt))

    @classmethod
    def published(cls, folder: HardenFolder, scheme: Scheme, device: Device) -> Self | None:
        """The folder's model, if it has one. A blend runs no encoder for texts that its members have read."""
        if not (folder.summary() and is_whole(folder.path)):
            return None
        try:
            settings = read_config(folder.path)["model"]
            if settings["type"] == "blend":
                model: Any = Blend.from_config(settings)
                model.open(folder.path / "model", folder.opinions, pick_device(device))
            else:
                model = as_trained(load_run(folder.path, device))
            own = cls._of(PREVIOUS, model, folder.path, scheme)
        except CadconError as error:
            messages.warn(f"The new model is not compared with the previous one: {error}")
            return None
        return replace(own, write=partial(copy_run, folder.path))

    @classmethod
    def _of(cls, name: str, model: Any, run: Path | None, scheme: Scheme) -> Self:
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
