"""The `onnx_classifier` model, which `cadcon export` writes."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.onnx_graph import Graph
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier


@Model.register("onnx_classifier")
class OnnxClassifier(Classifier):
    """A `classifier` as `cadcon export` writes it, run on the CPU by ONNX Runtime. It cannot be trained."""

    def initialize(self, examples: Sequence[Example]) -> None:
        raise CadconError('An exported model cannot be trained. Train a "classifier", then run `cadcon export`.')

    def _load_network(self, folder: Path) -> Any:
        self.graph = Graph(folder)
        config = SimpleNamespace(id2label=dict(enumerate(self.graph.labels)), tag_thresholds=self.graph.tag_thresholds)
        return SimpleNamespace(config=config)

    def read(self, tokens: Sequence[Tokens]) -> tuple[Any, Any]:
        chances, vectors = self.graph.read(tokens, torch.get_num_threads())
        return torch.from_numpy(chances), vectors
