"""Turning a graph's linear layers to int8, except those that it would harm most."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cadcon_plugin.encoder.onnx_graph import graph_inputs
from cadcon_plugin.encoder.tokens import Tokens
from cadcon_plugin.training.onnx_writing import without_advice

# Weights get 7 bits, because 8 can overflow on processors without VNNI.
_WEIGHT_STEPS = 64
_ACTIVATION_STEPS = 255


class Quantizer:
    """Replaces the fp32 graph at `path`, which it keeps in `scratch`. `samples` show which layers suffer most."""

    def __init__(self, path: Path, scratch: Path, samples: Sequence[Tokens]) -> None:
        import onnx

        self._path = path
        self._floats = scratch / "float.onnx"
        graph = onnx.load(path)
        # The quantizer transposes some weights, after which their recorded shapes would be wrong.
        del graph.graph.value_info[:]
        scratch.mkdir()
        onnx.save(graph, self._floats, save_as_external_data=True)
        errors = _layer_errors(self._floats, samples)
        self.layers = sorted(errors, key=errors.__getitem__, reverse=True)
        # A graph of over 2 GB has its weights beside it.
        path.with_name(f"{path.name}.data").unlink(missing_ok=True)

    def write(self, share: float) -> int:
        """Keep that share of the layers in fp32, and give their number."""
        from onnxruntime.quantization import quantize_dynamic

        kept = self.layers[: math.ceil(share * len(self.layers))]
        with without_advice():
            quantize_dynamic(
                self._floats,
                self._path,
                op_types_to_quantize=["MatMul"],
                per_channel=True,
                reduce_range=True,
                nodes_to_exclude=kept,
            )
        return len(kept)


def _layer_errors(path: Path, samples: Sequence[Tokens]) -> dict[str, float]:
    """For each linear layer, how far int8 moves its output. A few huge inputs leave no precision for the others."""
    import onnx
    import onnxruntime

    graph = onnx.load(path, load_external_data=False)
    weights = {each.name: each for each in graph.graph.initializer}
    layers = [node for node in graph.graph.node if node.op_type == "MatMul" and node.input[1] in weights]
    watched = list(dict.fromkeys(node.input[0] for node in layers))
    known = {each.name for each in graph.graph.output}
    graph.graph.output.extend(onnx.ValueInfoProto(name=name) for name in watched if name not in known)
    onnx.save(graph, probed := path.with_name("probed.onnx"))
    session = onnxruntime.InferenceSession(probed, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    errors = dict.fromkeys((node.name for node in layers), 0.0)
    matrices = {node.name: onnx.numpy_helper.to_array(weights[node.input[1]], str(path.parent)) for node in layers}
    for text in samples:
        inputs = dict(zip(watched, session.run(watched, graph_inputs(text, names)), strict=True))
        for node in layers:
            errors[node.name] += relative_error(inputs[node.input[0]], matrices[node.name])
    return errors


def relative_error(inputs: np.ndarray, weight: np.ndarray) -> float:
    """Of `inputs @ weight`, averaged over the tokens, when both are rounded as ONNX Runtime's dynamic int8 does."""
    inputs = inputs.reshape(-1, inputs.shape[-1])
    input_step = (max(inputs.max(), 0) - min(inputs.min(), 0)) / _ACTIVATION_STEPS
    weight_steps = np.abs(weight).max(0) / _WEIGHT_STEPS
    exact = inputs @ weight
    moved = _rounded(inputs, input_step) @ _rounded(weight, weight_steps) - exact
    return float(np.mean(np.linalg.norm(moved, axis=1) / np.maximum(np.linalg.norm(exact, axis=1), 1e-12)))


def _rounded(values: np.ndarray, step: Any) -> Any:
    step = np.maximum(step, 1e-12)
    return np.round(values / step) * step
