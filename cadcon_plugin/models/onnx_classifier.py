"""The `onnx_classifier` model, which `cadcon export` writes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.errors import CadconError, import_extra
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.storage import read_json

GRAPH = "model.onnx"


@Model.register("onnx_classifier")
class OnnxClassifier(Classifier):
    """A `classifier` as `cadcon export` writes it, run on the CPU by ONNX Runtime. It cannot be trained."""

    def initialize(self, examples: Sequence[Example]) -> None:
        raise CadconError('An exported model cannot be trained. Train a "classifier", then run `cadcon export`.')

    def _load_network(self, folder: Path) -> Any:
        runtime = import_extra("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self.session = runtime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise CadconError(f"{folder / GRAPH} is missing or damaged ({error}). Export the run again.") from error
        self.input_names = [each.name for each in self.session.get_inputs()]
        names = read_json(folder / "config.json")["id2label"]
        return SimpleNamespace(config=SimpleNamespace(id2label={int(number): name for number, name in names.items()}))

    def probabilities(self, tokens: Sequence[Tokens]) -> Tensor:
        """Each thread takes a text at a time: int8 scales activations by their range, so a batch would mix texts."""

        def logits(text: Tokens) -> Any:
            both = np.array([[text.ids], [text.type_ids]], dtype=np.int64)
            inputs = {"input_ids": both[0], "token_type_ids": both[1], "attention_mask": np.ones_like(both[0])}
            # The one input of earlier exports.
            inputs["ids_and_type_ids"] = both
            return self.session.run(None, {name: inputs[name] for name in self.input_names})[0][0]

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            rows = list(threads.map(logits, tokens))
        return torch.from_numpy(np.array(rows, dtype=np.float32).reshape(len(tokens), len(self.labels))).softmax(-1)
