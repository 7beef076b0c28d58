"""Comparing an export with its run, on texts like the user's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from cadcon_plugin.blending.lessons import Lessons
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, setting_name
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.splits import fixed_sample
from cadcon_plugin.readers.unlabelled import as_examples, filled_texts
from cadcon_plugin.storage.run_files import read_record
from cadcon_plugin.tables.memory import Data
from cadcon_plugin.training.datasets import read_again
from cadcon_plugin.training.run import Run

NumberFormat = Literal["int8", "fp32"]
TOLERANCES = {"fp32": 0.001, "int8": 0.05}
"""The most that any probability of a checked text may move."""
# Rounding errors are rare and large, where a fault of the graph shows in nearly every text.
_MOST_TEXTS = {"fp32": 50, "int8": 300}
_STAND_INS = ("Yes.", "It came two days late, and nobody answered my e-mail!", "Ça a l'air très bien 🙂 " * 40)


@dataclass(frozen=True)
class ExportCheck:
    """How an export compares with its run. `float_layers` of its `layers` linear ones were kept in fp32."""

    precision: NumberFormat
    texts: int
    largest_change: float
    changed_answers: int
    float_layers: int = 0
    layers: int = 0

    @property
    def passes(self) -> bool:
        return self.largest_change <= TOLERANCES[self.precision]

    def in_words(self) -> str:
        kept = f", except {self.float_layers} of its {self.layers} linear layers" if self.float_layers else ""
        return (
            f"The export is in {self.precision}{kept}. On {counted(self.texts, 'text')}, its probabilities are within "
            f"{self.largest_change:.2g} of the run's, and it changes {counted(self.changed_answers, 'answer')}."
        )


def compare(
    precision: NumberFormat, labels: Labels, expected: Sequence[Prediction], given: Sequence[Prediction]
) -> ExportCheck:
    changes = np.nan_to_num(np.abs(labels.chances(expected) - labels.chances(given)), nan=1.0)
    changed = sum(one.answer != other.answer for one, other in zip(expected, given, strict=True))
    return ExportCheck(precision, len(expected), float(changes.max()), changed)


def texts_to_check(run: Run, given: Data, precision: NumberFormat) -> list[Example]:
    """A sample of those `given`, or else of the run's target, validation and training texts, in that order."""
    most = _MOST_TEXTS[precision]
    if given is not None:
        if not (texts := filled_texts(given, None, run.columns)):
            raise CadconError(f"{setting_name('texts')} has no text. Give some like those that the model will meet.")
        return fixed_sample(texts, most)
    try:
        data = read_again(run.path, tests=False)
    except (CadconError, OSError) as error:
        if precision == "int8":
            raise CadconError(
                f"int8 must be checked on texts like yours, and the data of {run.path} cannot be read again: {error}\n"
                f"Give a file of them with {setting_name('texts')}."
            ) from None
        messages.note(f"The data of {run.path} cannot be read again, so the export is checked on a few other texts.")
        return as_examples([(text, text) if run.columns["text_pair"] else text for text in _STAND_INS])
    # A model is sure of what it trained on, and there rounding moves it least.
    parts = (_blended_target(run), data.target, data.validation, data.train)
    texts = [each for part in parts for each in fixed_sample(part, most)]
    return [replace(each, variants=()) for each in texts[:most]]


def _blended_target(run: Run) -> Sequence[Example]:
    """harden gives a blend its target texts in a file of lessons."""
    if lessons := run.config["model"].get("lessons"):
        with suppress(CadconError):
            return Lessons.read(Path(read_record(run.path)["working_dir"], lessons)).target
    return ()
