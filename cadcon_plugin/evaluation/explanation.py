"""The words behind an answer, found by deleting each and asking the model again. It works with any classifier."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from cadcon_plugin.data.example import Example
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.evaluate import Predict
from cadcon_plugin.text.words import Word, delete_words, find_words

MOST_WORDS = 10
# A longer text is first searched in stretches, so that its cost grows with its length and not with the square of it.
_WORDS_ONE_BY_ONE = 48
_STRETCHES = 24
_TEXTS_AT_A_TIME = 32
_USUAL = (("field", "text"), ("label", None))


class WordWeight(NamedTuple):
    """`weight` is what the word adds to the log-odds of the predicted label, or of the tag that `label` names."""

    start: int
    end: int
    text: str
    weight: float
    field: str = "text"
    label: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if (key, value) not in _USUAL}


@dataclass(frozen=True, kw_only=True)
class Explained(Prediction):
    explanation: Sequence[WordWeight] = ()

    @classmethod
    def adding(cls, prediction: Prediction, words: Mapping[str, Iterable[WordWeight]]) -> "Explained":
        """From the words' weights for each of its `subjects`. It keeps those that speak for each, strongest first."""
        strongest = []
        for subject, own in words.items():
            tag = subject if isinstance(prediction.guess, list) else None
            rounded = [word._replace(weight=round(word.weight, 4), label=tag) for word in own]
            strongest += sorted((each for each in rounded if each.weight > 0), key=lambda each: -each.weight)[
                :MOST_WORDS
            ]
        return cls(**{each.name: getattr(prediction, each.name) for each in fields(Prediction)}, explanation=strongest)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"explanation": [word.to_json() for word in self.explanation]}


def subjects(prediction: Prediction) -> list[str]:
    """What there is to explain: the label, or each tag that is given."""
    guess = prediction.guess
    return [guess] if isinstance(guess, str) else guess or []


Stretch = list[tuple[str, Word]]
"""Words that are deleted together, each with the name of its field."""


def explain(
    predict: Predict, examples: Sequence[Example], predictions: Sequence[Prediction], window: int | None = None
) -> list[Explained]:
    """The model reads at most `window` words: the first, or the last if that is negative."""
    parts = (slice(start, start + _TEXTS_AT_A_TIME) for start in range(0, len(examples), _TEXTS_AT_A_TIME))
    return [each for part in parts for each in _explain(predict, examples[part], predictions[part], window)]


def _explain(
    predict: Predict, examples: Sequence[Example], predictions: Sequence[Prediction], window: int | None
) -> Iterator[Explained]:
    candidates = {
        (at, subject): _words(example, window)
        for at, example in enumerate(examples)
        for subject in subjects(predictions[at])
    }
    found: dict[tuple[int, str], list[WordWeight]] = {}
    while candidates:
        stretches = {key: _stretches(words) for key, words in candidates.items()}
        edited = {key: [_without(examples[key[0]], each) for each in own] for key, own in stretches.items()}
        # The tags of one text share its edits.
        distinct = list(dict.fromkeys(text for texts in edited.values() for text in texts))
        answers = dict(zip(distinct, predict(distinct), strict=True))
        for key, own in stretches.items():
            at, subject = key
            whole = _log_odds(predictions[at], subject)
            weights = [whole - _log_odds(answers[text], subject) for text in edited[key]]
            falls = sorted(zip(weights, own, strict=True), key=lambda pair: -pair[0])
            if len(own) == len(candidates[key]):
                found[key] = [WordWeight(w.start, w.end, w.text, fall, name) for fall, [(name, w)] in falls]
                del candidates[key]
            else:
                kept = falls[: max(1, _WORDS_ONE_BY_ONE // len(own[0]))]
                candidates[key] = [word for _, stretch in kept for word in stretch]
    for at, prediction in enumerate(predictions):
        yield Explained.adding(prediction, {subject: found[at, subject] for subject in subjects(prediction)})


def _words(example: Example, window: int | None) -> Stretch:
    texts = {"text": example.text, "text_pair": example.text_pair or ""}
    read = slice(window, None) if window and window < 0 else slice(window)
    return [(name, word) for name, text in texts.items() for word in find_words(text)[read]]


def _stretches(words: Stretch) -> list[Stretch]:
    size = 1 if len(words) <= _WORDS_ONE_BY_ONE else math.ceil(len(words) / _STRETCHES)
    return [words[start : start + size] for start in range(0, len(words), size)]


def _without(example: Example, stretch: Stretch) -> Example:
    text = delete_words(example.text, (word for name, word in stretch if name == "text"))
    pair = example.text_pair and delete_words(example.text_pair, (word for name, word in stretch if name != "text"))
    return replace(example, text=text, text_pair=pair)


def _log_odds(prediction: Prediction, label: str) -> float:
    """The other labels are added up, since 1 - p has no digits left where a model is sure."""
    chances = prediction.probabilities or {}
    if isinstance(prediction.guess, list):
        return float(Labels([label], multi_label=True).logits(np.array(chances[label])))
    rest = sum(chance for other, chance in chances.items() if other != label)
    return math.log(max(chances.get(label, 0), 1e-30)) - math.log(max(rest, 1e-30))
