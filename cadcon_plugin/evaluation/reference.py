"""What a run remembers of the texts that it was last measured on. It holds no text, so an export may keep it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.evaluate import Predict
from cadcon_plugin.evaluation.word_sketch import WordSketch
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import digest, read_versioned
from cadcon_plugin.storage.run_files import REFERENCE

FEWEST_TEXTS = 20
"""Fewer show no change, and their counts would say too much of each."""
MOST_TEXTS = 1000
_MOST_PREDICTED = 500
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Reference:
    """`labels` counts how many of `n` texts the model found likeliest to have each. `source` names the texts."""

    source: str
    n: int
    labels: dict[str, int]
    words: WordSketch

    @classmethod
    def measure(
        cls,
        predict: Predict,
        labels: Sequence[str],
        texts: Sequence[Example],
        source: str,
        alike: Sequence[Example] = (),
    ) -> Self | None:
        """From a sample of `texts`, or None if they are too few. Give a text as often as it occurs.

        `alike` are more texts of the same kind, such as those of training. Only their words are counted.
        """
        if len(texts) < FEWEST_TEXTS:
            return None
        texts = sample(texts, MOST_TEXTS)
        predicted = sample(texts, _MOST_PREDICTED)
        words = WordSketch.of(list(map(whole_text, [*texts, *sample(alike, MOST_TEXTS - len(texts))])))
        return cls(source, len(predicted), count_likeliest(labels, predict(predicted)), words)

    def keep(self, run: Path) -> None:
        ownership.keep_json(run, REFERENCE, {"format_version": _FORMAT_VERSION, **asdict(self)})

    @classmethod
    def of_run(cls, run: Path) -> Self | None:
        """None if the run has none."""
        if not (path := run / REFERENCE).exists():
            return None
        fix = "Restore it, or delete it."
        record = read_versioned(path, _FORMAT_VERSION, fix)
        try:
            words = WordSketch(int(record["words"]["n"]), list(map(int, record["words"]["counts"])))
            labels = {label: int(count) for label, count in record["labels"].items()}
            return cls(str(record["source"]), int(record["n"]), labels, words)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise CadconError(f"{path} is damaged ({error!r}). {fix}") from None


def count_likeliest(labels: Sequence[str], predictions: Sequence[Prediction]) -> dict[str, int]:
    """No threshold or temperature changes these counts, so they outlast any that is chosen later."""
    labels = Labels.of(labels)
    counts = labels.decide(labels.chances(predictions)).sum(0)
    return dict(zip(labels, counts.tolist(), strict=True))


def sample(texts: Sequence[Example], size: int) -> list[Example]:
    """The same rows each time, in their order. They are drawn by position, since ids and texts may repeat."""
    drawn = sorted(range(len(texts)), key=lambda at: digest("reference", len(texts), at))[:size]
    return [texts[at] for at in sorted(drawn)]


def whole_text(text: Text) -> str:
    return f"{text.text} {text.text_pair or ''}".strip()
