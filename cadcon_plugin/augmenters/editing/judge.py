"""A classifier trained on the user's own texts, with their shortcuts hidden, that says whether a label flipped."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np
from torch import Tensor

from cadcon_plugin.augmenters.base import FitContext, HelperTask
from cadcon_plugin.augmenters.editing.guard import Guard, ShortcutFinder
from cadcon_plugin.augmenters.editing.precision import quick_arithmetic
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, Text, fingerprint
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.splits import split_by_group
from cadcon_plugin.encoder.pretrained import loading
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.storage.files import cache_dir, cached_json, digest
from cadcon_plugin.storage.model_files import model_files
from cadcon_plugin.text.language import is_english
from cadcon_plugin.text.terms import OR, tidy_term
from cadcon_plugin.text.words import count_words

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WEAK = 0.7
"""Under this accuracy a judge's word is worth little."""
_VERSION = 1
_MOST_ROWS, _MOST_WORDS = 4000, 300_000
_HELD_OUT, _TELLING_TEXTS = 0.1, 3
_STEPS, _MOST_EPOCHS = 160, 10
_LONG_TEXT_WORDS = 60
# MiniLM's rate, which falls to about 3e-5 for a base model.
_RATE, _WIDTH = 1e-4, 384


class JudgeModel(Classifier):
    """Its word embeddings stay as they were, which is quicker and keeps words that the file lacks in step."""

    def initialize(self, examples: Sequence[Example]) -> None:
        super().initialize(examples)
        self.network.get_input_embeddings().requires_grad_(False)

    def classify(self, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Output:
        with quick_arithmetic(self.device):
            output = super().classify(tokens, word_vectors)
        assert output.logits is not None
        return Output(output.logits.float())

    def warn_of_truncation(self, examples: Sequence[Example], max_length: int) -> None:
        """A long text is judged sentence by sentence too."""


class Standing(NamedTuple):
    """How the judge does on texts that it was not trained on."""

    accuracy: float
    """The mean over labels, leaving out those with too few texts to tell."""
    margins: dict[str, list[float]]
    """By label, the lead in log-probability of each text that it rightly gave that label."""

    @classmethod
    def of(cls, leads: np.ndarray, labels: Sequence[str]) -> "Standing":
        by_label = defaultdict(list)
        for label, lead in zip(labels, leads.tolist(), strict=True):
            by_label[label].append(lead)
        telling = [own for own in by_label.values() if len(own) >= _TELLING_TEXTS]
        accuracy = np.mean([np.mean(np.array(own) > 0) for own in (telling if telling[1:] else by_label.values())])
        return cls(float(accuracy), {label: [lead for lead in own if lead > 0] for label, own in by_label.items()})

    def bar(self, label: str, share: float) -> float:
        """The margin that leaves `share` of a label's real texts behind."""
        own = self.margins.get(label)
        return float(np.quantile(own, share)) if own else math.inf


class FileJudge:
    """Nothing is loaded or trained before it is needed. `shortcuts` and `cues` add to, and overrule, the `audit`."""

    def __init__(
        self,
        examples: Sequence[Example],
        context: FitContext,
        backbone: str | None = None,
        shortcuts: Sequence[str] = (),
        cues: Sequence[str] = (),
        audit: bool = True,
        seed: int = 0,
    ) -> None:
        self.examples = _sample(examples)
        self.labels = labels_of(self.examples)
        self.context = context
        self.english = is_english(example.text for example in self.examples)
        self.backbone = backbone or (ENGLISH if self.english else MULTILINGUAL)
        self.is_default = backbone is None
        self._shortcuts, self._cues = (sorted(map(tidy_term, terms)) for terms in (shortcuts, cues))
        self._audit = audit
        self.seed = seed
        files = model_files(self.backbone)
        said = None if audit and not (shortcuts or cues) else [self._shortcuts, self._cues, audit]
        self.key = digest(_VERSION, self.backbone, files, said, seed, fingerprint(self.examples))

    @property
    def is_trained(self) -> bool:
        return (cache_dir() / "judges" / self.key / "model").exists()

    @cached_property
    def guard(self) -> Guard:
        found, spared = cached_json("protected", self.key, self._find_shortcuts) if self._audit else ([], [])
        terms = [term for term in dict.fromkeys(self._shortcuts + found) if set(term.split(OR)).isdisjoint(self._cues)]
        guard = Guard(terms, [cue for cue in self._cues + spared if cue not in terms], self.examples)
        if guard.terms:
            messages.say(f"Left alone, and hidden from the judge, as shortcuts: {listing(guard.terms, 12)}.")
        return guard

    def _find_shortcuts(self) -> tuple[list[str], list[str]]:
        messages.say("Looking for shortcuts, which must not pass for the label.")
        finder = ShortcutFinder.from_config({"type": "audit", "encoder": None if self.is_default else self.backbone})
        return finder.find(self.examples, self.context.device.partition(":")[0])

    @cached_property
    def split(self) -> tuple[list[Example], list[Example]]:
        return split_by_group(self.examples, _HELD_OUT, self.seed)

    @cached_property
    def model(self) -> JudgeModel:
        if self.context.helper_trainer is None:
            raise CadconError("The judge is trained on the data, so the FitContext needs a helper_trainer.")
        build = partial(JudgeModel, self.backbone, class_weights="balanced")
        return cast(JudgeModel, self.context.helper_trainer.trained("judges", self.key, build, self._task))

    def schedule(self) -> tuple[int, int]:
        """Epochs, and the size of a batch."""
        batch = 8 if np.mean([words_in(example) for example in self.examples]) > _LONG_TEXT_WORDS else 16
        return min(_MOST_EPOCHS, math.ceil(_STEPS / math.ceil(len(self.examples) / batch))), batch

    def _task(self) -> HelperTask:
        from transformers import AutoConfig

        with loading(self.backbone):
            width = AutoConfig.from_pretrained(self.backbone, trust_remote_code=False).hidden_size
        epochs, batch = self.schedule()
        trainer = {"epochs": epochs, "batch_size": batch, "learning_rate": _RATE * (_WIDTH / width) ** 1.5}
        train, held_out = ([self.hidden(example) for example in part] for part in self.split)
        return HelperTask("a judge of labels", train, held_out, trainer | {"validation_metric": "macro_f1"}, self.seed)

    def hidden(self, text: Text) -> Example:
        pair = text.text_pair and self.guard.hide(text.text_pair)
        return Example(self.guard.hide(text.text), id=text.id, text_pair=pair, label=text.label)

    def scores(self, texts: Sequence[Text]) -> np.ndarray:
        """(texts, labels) log-probabilities."""
        model = self.model
        probabilities = model.probabilities(model.encode([self.hidden(text) for text in texts]))
        return probabilities[:, [model.labels.index(label) for label in self.labels]].clamp(min=1e-30).log().numpy()

    @cached_property
    def standing(self) -> Standing:
        return Standing(*cached_json("standings", self.key, self._measure))

    def _measure(self) -> Standing:
        held_out = self.split[1]
        labels = [example.label or "" for example in held_out]
        return Standing.of(margins(self.scores(held_out), list(map(self.labels.index, labels))), labels)

    def bar(self, label: str, share: float) -> float:
        return self.standing.bar(label, share)

    @cached_property
    def unit(self) -> float:
        """The margin of a typical text, which gives every other margin a scale."""
        return float(np.median([lead for own in self.standing.margins.values() for lead in own] or [1.0]))


def margins(scores: np.ndarray, labels: Sequence[int] | int) -> np.ndarray:
    """How far each row's score for its label leads the best of the others."""
    rows, others = np.arange(len(scores)), scores.copy()
    others[rows, labels] = -np.inf
    return np.asarray(scores[rows, labels] - others.max(1))


def words_in(text: Text) -> int:
    return count_words(text.text) + count_words(text.text_pair or "")


def _sample(examples: Sequence[Example]) -> list[Example]:
    """Distinct originals, with an equal allowance for each label. The order and the ids of the rows do not count."""
    bare = (Example(each.text, text_pair=each.text_pair, label=each.label) for each in examples if each.label)
    distinct = {digest(each.text, each.text_pair, each.label): each for each in bare}
    shares = max(1, len(labels_of(list(distinct.values()))))
    used: defaultdict[str | None, float] = defaultdict(float)
    sample = []
    for key, example in sorted(distinct.items()):
        if used[example.label] < 1:
            sample.append(replace(example, id=key[:16]))
            used[example.label] += shares * max(1 / _MOST_ROWS, min(words_in(example), 200) / _MOST_WORDS)
    return sample
