"""Exporting a run's classifier to ONNX, as a run folder of its own whose model/ other runtimes open too."""

import logging
import shutil
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, import_extra
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.onnx_graph import GRAPH
from cadcon_plugin.encoder.padded_bert import first_states, input_states, is_plain
from cadcon_plugin.models.adjusted import ADJUSTMENT, Adjustment
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.storage.files import read_json, write_json, writing
from cadcon_plugin.storage.run_files import CONFIG, METRICS, RECORD, read_record
from cadcon_plugin.training.run import Run

NumberFormat = Literal["int8", "fp32"]


def export(source: Path, target: Path, precision: NumberFormat = "int8") -> None:
    for module in ("onnx", "onnxscript", "onnxruntime"):
        import_extra(module, "onnx")
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise CadconError(f"{target} already exists. Give a new or empty folder.")
    if target.resolve().is_relative_to((source / "model").resolve()):
        raise CadconError(f"{target} lies in the model that is exported. Give another folder.")
    run = Run(source, "cpu")
    model = run.model.unwrapped()
    if type(model) is not Classifier:
        raise CadconError(f'Only a "classifier", wrapped or not, can be exported, and {source} holds {model.title()}.')
    adjustment = Adjustment.of(source, model)
    function = _Logits(model, adjustment.temperature).eval()
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    with writing(target), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch, "run")
        shutil.copytree(source / "model", folder / "model", ignore=shutil.ignore_patterns("*.safetensors", "README.md"))
        _write_graph(function, precision, Path(scratch), folder / "model" / GRAPH)
        # So that what the tokenizer gives is what the graph takes.
        tokenizer = folder / "model" / "tokenizer_config.json"
        write_json(tokenizer, read_json(tokenizer) | {"model_input_names": function.input_names})
        if (folder / ADJUSTMENT).exists():
            write_json(folder / ADJUSTMENT, replace(adjustment, temperature=1.0).to_json())
        files = sorted(path.relative_to(folder).as_posix() for path in folder.glob("model/*"))
        write_json(folder / CONFIG, run.config | {"model": model.to_config() | {"type": "onnx_classifier"}})
        write_json(folder / RECORD, read_record(source) | {"files": files, "plugins": []})
        write_json(folder / METRICS, run.metrics | {"measured_before_export": True})
        if target.exists():
            target.rmdir()
        folder.rename(target)
    if adjustment.threshold is not None:
        messages.warn(
            f'cadcon applies the threshold, but a graph cannot. In any other runtime, answer "{adjustment.label}" when '
            f"its share of the softmax is at least {adjustment.threshold!r}."
        )
    if model.clean:
        messages.warn("cadcon cleans each text as in training, but any other runtime gets the texts as they are.")


def _write_graph(function: "_Logits", precision: NumberFormat, scratch: Path, path: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model, names = function.model, function.input_names
    shape = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=model.encoder.max_length)}
    [tokens] = model.encode([Example("a a a")])
    ids = torch.tensor([tokens.ids] * 3)
    mask = torch.ones_like(ids)
    # With no padding in the sample, transformers might leave the mask out of the graph.
    mask[0, -1] = 0
    # The exporter and the quantizer log advice that is meant for those who call them.
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                function,
                (ids, mask, torch.zeros_like(ids))[: len(names)],
                input_names=names,
                output_names=["logits"],
                dynamic_shapes=(shape,) * len(names),
                opset_version=20,
                verbose=False,
            )
            assert program is not None
            if precision == "fp32":
                program.save(path)
                return
            graph = program.model_proto
            # The quantizer transposes some weights, after which their recorded shapes would be wrong.
            del graph.graph.value_info[:]
            floats = scratch / "float.onnx"
            onnx.save(graph, floats, save_as_external_data=True)
            # Weights get 7 bits, because 8 can overflow on processors without VNNI.
            quantize_dynamic(floats, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    except torch.onnx.OnnxExporterError as error:
        kind = model.network.config.model_type
        raise CadconError(f"PyTorch cannot export a {kind} model. Use the run as it is.") from error
    finally:
        logging.disable(logging.NOTSET)


class _Logits(nn.Module):
    """Of a batch that is padded on the right."""

    def __init__(self, model: Classifier, temperature: float = 1.0) -> None:
        super().__init__()
        self.model = model
        self.temperature = temperature
        samples = model.encode([Example("a"), Example("a", text_pair="a")])
        self.typed = any(any(each.type_ids) for each in samples)
        self.input_names = ["input_ids", "attention_mask"]
        if self.typed and any(self._types(torch.tensor([each.ids]))[0].tolist() != each.type_ids for each in samples):
            self.input_names.append("token_type_ids")

    def _types(self, ids: Tensor) -> Tensor:
        """In BERT's family the second text is what follows the first separator, so the graph needs no third input."""
        separators = (ids == (self.model.encoder.tokenizer.sep_token_id or -1)).long()
        return (separators.cumsum(1) - separators > 0).long()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Any:
        inputs = {"input_ids": input_ids}
        if self.typed:
            inputs["token_type_ids"] = self._types(input_ids) if token_type_ids is None else token_type_ids
        if is_plain(base := self.model.network.base_model):
            logits = self.model.head_logits(first_states(base, input_states(base, **inputs), attention_mask))
        else:
            logits = self.model.network(**inputs, attention_mask=attention_mask).logits
        return logits if self.temperature == 1 else logits / self.temperature
