"""Models that say which label a rewrite has. Only making one loads torch."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cadcon_plugin.checks.comparing import whole
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing, setting_name
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.storage.memo import Memo
from cadcon_plugin.storage.model_files import model_files

HYPOTHESIS = "This text is {label}."
ENTAILMENT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
_VERSION = 2
_CHUNK = 256
_SAYS_NOTHING = re.compile(r"yes|no|true|false|(label|class|category) ?\d+|(?!.*[a-z]{2}).*")
_IN_FULL = {"pos": "positive", "neg": "negative", "neu": "neutral"}


def spaced(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", name)).lower()


def in_words(name: str) -> str:
    """A label's name for an English hypothesis. It is empty for a name that says nothing, such as 1 or yes."""
    words = spaced(name)
    return "" if _SAYS_NOTHING.fullmatch(words) else _IN_FULL.get(words, words)


class Judge:
    """`model` is a cadcon run or a Hugging Face sequence classifier. What it says of a text is cached."""

    def __init__(self, model: str, device: Device) -> None:
        from cadcon_plugin.models.loading import load_classifier

        self.name = model
        self.model = load_classifier(model, device)
        if Labels.of(self.model.labels).multi_label:
            raise CadconError(f"{model} gives a text several labels, and a check needs one. Use another model.")
        self._memo = Memo("judgements", [_VERSION, model, model_files(model), model_files(f"{model}/model")])

    def labels_of(self, texts: Sequence[Text]) -> list[str | None]:
        """The data's label for each text, or None where the model declined or chose one that the data lacks."""
        raise NotImplementedError

    def _answers(self, examples: Sequence[Example]) -> list[tuple[str, Mapping[str, float]]]:
        """The model's own answer for each, and its probabilities."""
        encoder = getattr(self.model.unwrapped(), "encoder", None)
        if encoder and (cut := sum(tokens.truncated for tokens in encoder.encode(examples))):
            messages.warn(f"{self.name} read only the first {encoder.max_length} tokens of {counted(cut, 'text')}.")
        texts = [[example.text, example.text_pair] for example in examples]
        rows: list[Any] = self._memo.get(texts, self._predict, "checking labels", _CHUNK)
        return rows

    def _predict(self, texts: list[Any]) -> list[Any]:
        predictions = self.model.predict([Example(text, text_pair=pair) for text, pair in texts])
        return [(each.answer, each.probabilities) for each in predictions]


class ClassifierJudge(Judge):
    """The model's labels must include the data's, or their names, in any case."""

    def __init__(self, model: str, label_names: Mapping[str, str], device: Device) -> None:
        super().__init__(model, device)
        known = {label_key(word): label for label, name in label_names.items() for word in (name, label)}
        self.meanings = {label: known.get(label_key(label)) for label in self.model.labels}
        if missing := [label for label in label_names if label not in self.meanings.values()]:
            raise CadconError(
                f'{setting_name("flip_classifier")} "{model}" has the labels {listing(self.model.labels)}, and not '
                f"{listing(missing)}. Use another model, or give the data its labels with {setting_name('label_map')}."
            )

    def labels_of(self, texts: Sequence[Text]) -> list[str | None]:
        answers = self._answers([Example(text.text, text_pair=text.text_pair) for text in texts])
        return [self.meanings.get(label) for label, _ in answers]


class EntailmentJudge(Judge):
    def __init__(
        self, model: str, label_names: Mapping[str, str], hypothesis: str, device: Device, setting: str = "flip_nli"
    ) -> None:
        super().__init__(model, device)
        self.hypotheses = {label: hypothesis.replace("{label}", name) for label, name in label_names.items()}
        self.entailment = next((label for label in self.model.labels if label.lower().startswith("entail")), "")
        if not self.entailment:
            raise CadconError(
                f'{setting_name(setting)} "{model}" has the labels {listing(self.model.labels)}, and none is '
                "entailment. Use an NLI model such as facebook/bart-large-mnli, or give this one as "
                f"{setting_name('flip_classifier')}."
            )

    def labels_of(self, texts: Sequence[Text]) -> list[str | None]:
        labels = list(self.hypotheses)
        pairs = [Example(whole(text), text_pair=self.hypotheses[label]) for text in texts for label in labels]
        scores = [row[self.entailment] for _, row in self._answers(pairs)]
        rows = (scores[start : start + len(labels)] for start in range(0, len(scores), len(labels)))
        return [labels[row.index(max(row))] for row in rows]
