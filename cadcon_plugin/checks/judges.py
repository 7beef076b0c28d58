"""Models that say which label a rewrite has. Only making one loads torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cadcon_plugin import messages
from cadcon_plugin.checks.comparing import whole
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.labels import label_key
from cadcon_plugin.devices import Device
from cadcon_plugin.errors import CadconError, counted, listing
from cadcon_plugin.run_files import is_run

HYPOTHESIS = "This text is {label}."


class Judge:
    def labels_of(self, texts: Sequence[Text]) -> list[str | None]:
        """The data's label for each text, or None where the model chose one that the data lacks."""
        raise NotImplementedError


class _Scorer:
    """A cadcon run or a Hugging Face sequence classifier, as `labels` and their probabilities."""

    def __init__(self, name: str, device: Device) -> None:
        from cadcon_plugin.devices import pick_device
        from cadcon_plugin.encoder.pretrained import load_network, load_tokenizer, longest_input
        from cadcon_plugin.encoder.tokens import TextEncoder
        from cadcon_plugin.models.saved import load_saved

        self.name = name
        self.run = load_saved(Path(name), device) if is_run(Path(name)) else None
        if self.run:
            self.labels = list(self.run.labels)
        else:
            self.network = load_network("AutoModelForSequenceClassification", name).to(pick_device(device)).eval()
            self.encoder = TextEncoder(load_tokenizer(name), longest_input(self.network))
            self.labels = [label for _, label in sorted(self.network.config.id2label.items())]

    def probabilities(self, examples: Sequence[Example]) -> list[list[float]]:
        import torch

        from cadcon_plugin.encoder.forward import length_batches, padded_inputs

        if self.run:
            shares = (prediction.probabilities or {} for prediction in self.run.predict(examples))
            return [[share[label] for label in self.labels] for share in shares]
        tokens = self.encoder.encode(examples)
        if cut := sum(text.truncated for text in tokens):
            messages.warn(
                f"{self.name} read only the first {self.encoder.max_length} tokens of {counted(cut, 'text')}."
            )
        rows: dict[int, list[float]] = {}
        with torch.inference_mode(), messages.progress("checking labels", len(tokens)) as bar:
            for batch in length_batches(tokens, self.network.device):
                logits = self.network(**padded_inputs(self.network, [tokens[index] for index in batch])).logits
                rows |= zip(batch, logits.softmax(1).tolist(), strict=True)
                bar.update(len(batch))
        return [rows[index] for index in range(len(tokens))]


class ClassifierJudge(Judge):
    """The model's labels must include the data's, or their names, in any case."""

    def __init__(self, model: str, label_names: Mapping[str, str], device: Device) -> None:
        self.scorer = _Scorer(model, device)
        known = {label_key(word): label for label, name in label_names.items() for word in (name, label)}
        self.meanings = [known.get(label_key(label)) for label in self.scorer.labels]
        if missing := [label for label in label_names if label not in self.meanings]:
            raise CadconError(
                f'flip_classifier "{model}" has the labels {listing(self.scorer.labels)}, and not {listing(missing)}. '
                "Use another model, or give the data its labels with label_map."
            )

    def labels_of(self, texts: Sequence[Text]) -> list[str | None]:
        rows = self.scorer.probabilities([Example(text.text, text_pair=text.text_pair) for text in texts])
        return [self.meanings[row.index(max(row))] for row in rows]


class EntailmentJudge(Judge):
    def __init__(self, model: str, label_names: Mapping[str, str], hypothesis: str, device: Device) -> None:
        self.scorer = _Scorer(model, device)
        self.hypotheses = {label: hypothesis.replace("{label}", name) for label, name in label_names.items()}
        entails = [label.lower().startswith("entail") for label in self.scorer.labels]
        if not any(entails):
            raise CadconError(
                f'flip_nli "{model}" has the labels {listing(self.scorer.labels)}, and none is entailment. '
                "Use an NLI model such as facebook/bart-large-mnli, or give this one as flip_classifier."
            )
        self.entailment = entails.index(True)

    def labels_of(self, texts: Sequence[Text]) -> list[str | None]:
        labels = list(self.hypotheses)
        pairs = [Example(whole(text), text_pair=self.hypotheses[label]) for text in texts for label in labels]
        scores = [row[self.entailment] for row in self.scorer.probabilities(pairs)]
        rows = (scores[start : start + len(labels)] for start in range(0, len(scores), len(labels)))
        return [labels[row.index(max(row))] for row in rows]
