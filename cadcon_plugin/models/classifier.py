"""The `classifier` model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from cadcon_plugin.config.types import Count, Rate
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.encoder.attention import Segments
from cadcon_plugin.models.encoder.forward import padded_inputs, read_states
from cadcon_plugin.models.encoder.packed import can_pack
from cadcon_plugin.models.encoder.pretrained import (
    check_max_length,
    load_network,
    load_tokenizer,
    save_pretrained,
    set_dropout,
)
from cadcon_plugin.models.encoder.tokens import TextEncoder, Tokens
from cadcon_plugin.models.text_classifier import TextClassifier

_AUTO_CLASS = "AutoModelForSequenceClassification"


@Model.register("classifier")
class Classifier(TextClassifier):
    """A transformers encoder with its usual classification head. A text's vector is the last state at its first token.

    `backbone` is a name on the Hugging Face Hub, or a folder. `max_length` defaults to 256 tokens, or to all that the
    backbone reads if that is fewer. `dropout` replaces every dropout rate of the backbone during training.
    """

    network: Any

    def __init__(self, backbone: str, max_length: Count | None = None, dropout: Rate | None = None) -> None:
        super().__init__()
        self.backbone = backbone
        self.max_length = max_length
        self.dropout = dropout

    @property
    def labels(self) -> list[str]:
        names = self.network.config.id2label
        return [names[number] for number in range(len(names))]

    def initialize(self, examples: Sequence[Example]) -> None:
        labels = self.training_labels(examples)
        self.network = load_network(
            _AUTO_CLASS,
            self.backbone,
            new_head=True,
            id2label=dict(enumerate(labels)),
            label2id={label: number for number, label in enumerate(labels)},
            problem_type="single_label_classification",
        )
        set_dropout(self.network, self.dropout)
        max_length = check_max_length(self.network, self.max_length, self.backbone)
        # Saved with these two settings, the tokenizer treats a text in transformers.pipeline as it does here.
        tokenizer = load_tokenizer(self.backbone, model_max_length=max_length, split_special_tokens=True)
        self.encoder = TextEncoder(tokenizer, max_length)
        self.warn_of_truncation(examples, max_length)

    def save(self, folder: Path) -> None:
        save_pretrained(folder, self.network, self.encoder.tokenizer)

    def load(self, folder: Path) -> None:
        self.network = load_network(_AUTO_CLASS, folder, use_safetensors=True)
        tokenizer = load_tokenizer(folder)
        self.encoder = TextEncoder(tokenizer, tokenizer.model_max_length)

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        return self.encoder.encode(texts)

    def classify(self, tokens: Sequence[Tokens], word_vectors: Tensor | None = None) -> Output:
        if can_pack(self.network.base_model):
            vectors = read_states(self.network.base_model, tokens, word_vectors)
            return Output(self._head(vectors), vectors)
        inputs = padded_inputs(self.network, tokens)
        if word_vectors is not None:
            del inputs["input_ids"]
            inputs["inputs_embeds"] = Segments([len(text.ids) for text in tokens], self.device).pad(word_vectors)
        output = self.network(**inputs, output_hidden_states=True)
        return Output(output.logits, output.hidden_states[-1][:, 0])

    def _head(self, vectors: Tensor) -> Any:
        network = self.network
        if network.config.model_type == "bert":
            return network.classifier(network.dropout(network.base_model.pooler(vectors[:, None])))
        if network.config.model_type == "distilbert":
            return network.classifier(network.dropout(network.pre_classifier(vectors).relu()))
        return network.classifier(vectors[:, None])
