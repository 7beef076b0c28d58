"""The `zero_shot` model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from cadcon_plugin.config.types import Count
from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.data.example import Example, Text
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.data.labels import labels_of
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.encoder.heads import AUTO_CLASS
from cadcon_plugin.encoder.onnx_graph import GRAPH
from cadcon_plugin.encoder.pretrained import check_max_length, load_network, load_tokenizer
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.batch import Output
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.decision import Decision, LabelModel
from cadcon_plugin.models.hypotheses import entailment_column, zero_shot_predictions
from cadcon_plugin.models.onnx_classifier import OnnxClassifier


@Model.register("zero_shot")
class ZeroShot(LabelModel):
    """Asks a model of entailment (NLI) whether a text entails each label's hypothesis (Yin et al. 2019).

    `hypotheses` has a sentence for each label, and a text is read once for each. It learns nothing, so set
    trainer.epochs to 0. `backbone` and `max_length` are as in "classifier".
    """

    def __init__(self, backbone: str, hypotheses: Mapping[str, str], max_length: Count | None = None) -> None:
        super().__init__()
        self.backbone = backbone
        self.hypotheses = dict(sorted(hypotheses.items()))
        self.max_length = max_length
        self.decision = Decision(None, None)
        self.reader = Classifier(backbone)

    @property
    def labels(self) -> Labels:
        return Labels(self.hypotheses)

    def initialize(self, examples: Sequence[Example]) -> None:
        if labels_of(examples) != self.labels:
            raise CadconError(
                f"{self.title()} needs a hypothesis for each of {listing(labels_of(examples))}, and no other."
            )
        self.reader.network = load_network(AUTO_CLASS, self.backbone)
        length = check_max_length(self.reader.network, self.max_length, self.backbone)
        tokenizer = load_tokenizer(self.backbone, model_max_length=length, split_special_tokens=True)
        self.reader.use_tokenizer(tokenizer, length)
        entailment_column(self.reader.labels, self.backbone)

    def forward(self, texts: Sequence[Text]) -> Output:
        raise CadconError("A zero-shot model is not trained. Set trainer.epochs to 0, and run again with --force.")

    @torch.no_grad()
    def predict(self, texts: Sequence[Text]) -> list[Prediction]:
        return zero_shot_predictions(self.reader, self.backbone, self.hypotheses, texts)

    def save(self, folder: Path) -> None:
        self.reader.save(folder)

    def load(self, folder: Path) -> None:
        self.reader = (OnnxClassifier if (folder / GRAPH).exists() else Classifier)(self.backbone)
        self.reader.load(folder)
