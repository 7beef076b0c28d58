"""An exported classifier's ONNX graph, on the CPU. Importing this loads no torch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from cadcon_plugin.console.errors import CadconError, import_extra
from cadcon_plugin.data.label_space import Labels
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import TAG_THRESHOLDS

GRAPH = "model.onnx"


class Graph:
    def __init__(self, folder: Path) -> None:
        runtime = import_extra("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            # On a CPU, the fused sum and norm is slower than the two apart.
            self.session = runtime.InferenceSession(
                folder / GRAPH, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise CadconError(f"{folder / GRAPH} is missing or damaged ({error}). Export the run again.") from error
        self.input_names = [each.name for each in self.session.get_inputs()]
        config = read_json(folder / "config.json")
        labels = [config["id2label"][str(number)] for number in range(len(config["id2label"]))]
        self.tag_thresholds: dict[str, float] | None = config.get(TAG_THRESHOLDS)
        self.labels = Labels(labels, multi_label=self.tag_thresholds is not None)

    def read(self, tokens: Sequence[Tokens], threads: int | None = None) -> tuple[np.ndarray, np.ndarray | None]:
        """Probabilities and, if the graph gives them, vectors.

        Each thread takes a text at a time: int8 scales activations by their range, so a batch would mix texts.
        """
        with ThreadPoolExecutor(threads or _usual_threads()) as pool:
            rows = list(pool.map(self._outputs, tokens))
        logits = np.array([row[0][0] for row in rows], dtype=np.float32).reshape(len(tokens), len(self.labels))
        vectors = np.array([row[1][0] for row in rows]) if rows and len(rows[0]) > 1 else None
        return self.labels.probabilities(logits), vectors

    def _outputs(self, text: Tokens) -> Any:
        return self.session.run(None, graph_inputs(text, self.input_names))


def graph_inputs(text: Tokens, names: Sequence[str]) -> dict[str, np.ndarray]:
    """A batch of one text, for a graph whose inputs have these `names`."""
    both = np.array([[text.ids], [text.type_ids]], dtype=np.int64)
    inputs = {"input_ids": both[0], "token_type_ids": both[1], "attention_mask": np.ones_like(both[0])}
    # The one input of earlier exports.
    inputs["ids_and_type_ids"] = both
    return {name: inputs[name] for name in names}


def _usual_threads() -> int:
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    if wanted.isdecimal() and int(wanted) > 0:
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
