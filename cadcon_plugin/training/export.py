"""Exporting a run's classifier to int8 ONNX, as a run folder of its own."""

import logging
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.packed import can_pack, encoder_layers
from cadcon_plugin.errors import CadconError, import_extra
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.onnx_classifier import GRAPH
from cadcon_plugin.run_files import CONFIG, METRICS, RECORD, read_record
from cadcon_plugin.storage import write_json
from cadcon_plugin.training.run import Run


def export(source: Path, target: Path) -> None:
    for module in ("onnx", "onnxscript", "onnxruntime"):
        import_extra(module, "onnx")
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise CadconError(f"{target} already exists. Give a new or empty folder.")
    run = Run(source, "cpu")
    model = run.model.unwrapped()
    if type(model) is not Classifier:
        raise CadconError(f'Only a "classifier", wrapped or not, can be exported, and {source} holds {model.title()}.')
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch, "run")
        shutil.copytree(source / "model", folder / "model", ignore=shutil.ignore_patterns("*.safetensors", "README.md"))
        _write_graph(model, Path(scratch, "float.onnx"), folder / "model" / GRAPH)
        files = sorted(path.relative_to(folder).as_posix() for path in folder.glob("model/*"))
        write_json(folder / CONFIG, run.config | {"model": model.to_config() | {"type": "onnx_classifier"}})
        write_json(folder / RECORD, read_record(source) | {"files": files, "plugins": []})
        write_json(folder / METRICS, run.metrics | {"measured_before_export": True})
        if target.exists():
            target.rmdir()
        folder.rename(target)


def _write_graph(model: Classifier, float_path: Path, path: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    length = torch.export.Dim("length", max=model.encoder.max_length)
    [tokens] = model.encode([Example("a a a")])
    # The exporter and the quantizer log advice that is meant for those who call them.
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _OneText(model).eval(),
                (torch.tensor([[tokens.ids], [tokens.type_ids]]),),
                input_names=["ids_and_type_ids"],
                output_names=["logits"],
                dynamic_shapes=({2: length},),
                opset_version=20,
                verbose=False,
            )
            assert program is not None
            graph = program.model_proto
            # The quantizer transposes some weights, after which their recorded shapes would be wrong.
            del graph.graph.value_info[:]
            onnx.save(graph, float_path, save_as_external_data=True)
            # Weights get 7 bits, because 8 can overflow on processors without VNNI.
            quantize_dynamic(float_path, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    except torch.onnx.OnnxExporterError as error:
        kind = model.network.config.model_type
        raise CadconError(f"PyTorch cannot export a {kind} model. Use the run as it is.") from error
    finally:
        logging.disable(logging.NOTSET)


class _OneText(nn.Module):
    """The logits of one text with no padding. As in the packed forward, the last layer computes one position."""

    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids_and_type_ids: Tensor) -> Any:
        ids, type_ids = ids_and_type_ids.unbind(0)
        network, base = self.model.network, self.model.network.base_model
        inputs = {"input_ids": ids}
        if "token_type_ids" in self.model.encoder.tokenizer.model_input_names and hasattr(
            base.config, "type_vocab_size"
        ):
            inputs["token_type_ids"] = type_ids
        if not can_pack(base):
            return network(**inputs).logits
        states = base.embeddings(**inputs)
        if hasattr(base, "embeddings_project"):
            states = base.embeddings_project(states)

        def heads(projected: Tensor) -> Tensor:
            by_head: Tensor = projected.unflatten(2, (base.config.num_attention_heads, -1))
            return by_head.transpose(1, 2)

        layers = encoder_layers(base)
        for layer in layers:
            key, value = heads(layer.key(states)), heads(layer.value(states))
            states = states[:, :1] if layer is layers[-1] else states
            weights = (heads(layer.query(states)) @ key.mT * key.shape[-1] ** -0.5).softmax(-1)
            states = layer.first_norm(states + layer.mix((weights @ value).transpose(1, 2).flatten(2)))
            states = layer.second_norm(states + layer.narrow(layer.activation(layer.widen(states))))
        return self.model.head_logits(states[:, 0])
