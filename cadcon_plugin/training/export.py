"""Exporting a run's classifier to ONNX, as a run folder of its own whose model/ other runtimes open too."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any, Literal

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, import_extra
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.onnx_graph import GRAPH
from cadcon_plugin.encoder.packed import can_pack
from cadcon_plugin.encoder.padded_bert import first_states, input_states, is_plain
from cadcon_plugin.encoder.pretrained import save_pretrained
from cadcon_plugin.encoder.readout import give_padding
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.linear_probe import LinearProbe
from cadcon_plugin.models.settings_file import read_rules, write_rules
from cadcon_plugin.storage import ownership
from cadcon_plugin.storage.files import read_json, write_json, write_text, writing
from cadcon_plugin.storage.run_files import ADJUSTMENT, CARD, CONFIG, METRICS, RECORD, TAG_THRESHOLDS, read_record
from cadcon_plugin.training.model_card import export_card, without_paths
from cadcon_plugin.training.run import Run

NumberFormat = Literal["int8", "fp32"]

# They picked and checked the training rows, and say nothing of other files.
_TRAINING_READER_SETTINGS = ("where", "label_file", "checks")


def export(source: Path, target: Path, precision: NumberFormat = "fp32") -> None:
    """Only what prediction needs is written, with the scores, so the folder can be given to a stranger."""
    for module in ("onnx", "onnxscript", "onnxruntime"):
        import_extra(module, "onnx")
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise CadconError(f"{target} already exists. Give a new or empty folder.")
    if target.resolve().is_relative_to((source / "model").resolve()):
        raise CadconError(f"{target} lies in the model that is exported. Give another folder.")
    run = Run(source, "cpu")
    model = run.model.unwrapped()
    if type(model) not in (Classifier, LinearProbe):
        raise CadconError(f'Only a "classifier" or a "linear_probe" can be exported, and {source} has {model.title()}.')
    assert isinstance(model, Classifier)
    adjustment = Adjustment.of(source / "model", model)
    function = _Logits(model, adjustment.temperature, bool(adjustment.declining and adjustment.declining.region)).eval()
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    with writing(target), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch, "run")
        _write_tokenizer(model, function.input_names, folder / "model")
        _write_graph(function, precision, Path(scratch), folder / "model" / GRAPH)
        tags = {TAG_THRESHOLDS: adjustment.tag_thresholds} if adjustment.tag_thresholds else {}
        write_json(folder / "model" / CONFIG, _shareable(read_json(source / "model" / CONFIG)) | tags)
        write_rules(folder / "model", read_rules(source / "model", required=False)._replace(clean=()))
        if (source / ADJUSTMENT).exists():
            write_json(folder / ADJUSTMENT, adjustment.folded().to_json())
        write_text(folder / CARD, export_card(source, model, run.metrics, adjustment, precision))
        write_json(folder / CONFIG, _config(run.config, model))
        write_json(folder / METRICS, run.metrics | {"measured_before_export": True})
        record = {key: value for key, value in read_record(source).items() if key in ("format_version", "versions")}
        write_json(folder / RECORD, record | {"plugins": []})
        ownership.seal(folder, CONFIG, METRICS, *(f"model/{path.name}" for path in (folder / "model").iterdir()))
        if target.exists():
            target.rmdir()
        folder.rename(target)
    if adjustment.threshold is not None:
        messages.note(
            f'The graph gives logits. As the model card says, answer "{adjustment.label}" when its share of the '
            f"softmax is at least {adjustment.threshold!r}. cadcon does so itself."
        )
    if precision == "int8" and (adjustment.threshold is not None or adjustment.declining):
        messages.warn(
            "int8 moves the probabilities under the threshold. Choose it again for the export, with "
            f"`cadcon threshold {target} --validation FILE` and your --precision, --recall or --accuracy."
        )


def _config(config: dict[str, Any], model: Classifier) -> dict[str, Any]:
    """What predict, evaluate and report read."""
    reader = {key: value for key, value in config["dataset_reader"].items() if key not in _TRAINING_READER_SETTINGS}
    settings = {name: value for name, value in model.to_config().items() if name in Classifier.settings()}
    return {
        "model": without_paths(settings) | {"type": "onnx_classifier", "clean": []},
        "seed": config["seed"],
        "dataset_reader": reader,
        "test_sets": {name: {"kind": test["kind"]} for name, test in config["test_sets"].items()},
    }


def _write_tokenizer(model: Classifier, input_names: list[str], folder: Path) -> None:
    """One that cleans, cuts and pads a text for the graph in any runtime as cadcon does."""
    tokenizer = model.encoder.tokenizer
    give_padding(model.network, tokenizer)
    save_pretrained(folder, tokenizer)
    backend = Tokenizer.from_str(model.encoder.backend.to_str())
    backend.enable_truncation(model.encoder.max_length, direction=tokenizer.truncation_side)
    backend.enable_padding(
        direction=tokenizer.padding_side, pad_id=tokenizer.pad_token_id, pad_token=tokenizer.pad_token
    )
    backend.save(str(folder / "tokenizer.json"))
    settings = _shareable(read_json(folder / "tokenizer_config.json")) | {"model_input_names": input_names}
    if model.clean:
        # A family's own class would build its usual normalizer in place of the file's.
        settings["tokenizer_class"] = "PreTrainedTokenizerFast"
    write_json(folder / "tokenizer_config.json", settings)


def _shareable(settings: dict[str, Any]) -> dict[str, Any]:
    """Without what transformers remembers of where its files were."""
    return {key: value for key, value in settings.items() if not key.endswith(("_file", "_path", "_dir"))}


def _write_graph(function: "_Logits", precision: NumberFormat, scratch: Path, path: Path) -> None:
    import onnx
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass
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
                output_names=["logits", "vectors"][: 1 + function.with_vectors],
                dynamic_shapes=(shape,) * len(names),
                opset_version=20,
                verbose=False,
            )
            assert program is not None
            # Each node has the stack trace that made it.
            ClearMetadataAndDocStringPass()(program.model)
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
    """Of a batch that is padded as `give_padding` says. A run that declines needs its vectors too."""

    def __init__(self, model: Classifier, temperature: float = 1.0, with_vectors: bool = False) -> None:
        super().__init__()
        if with_vectors and not can_pack(model.network.base_model):
            raise CadconError(
                f"A {model.network.config.model_type} model that declines cannot be exported. Use the run as it is, or "
                "forget the declining with `cadcon threshold --reset`."
            )
        self.with_vectors = with_vectors
        self.model = model
        self.temperature = temperature
        samples = model.encode([Example("a"), Example("a", text_pair=None if model.encoder.has_hypothesis else "a")])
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
            vectors = first_states(base, input_states(base, **inputs), attention_mask)
            logits = self.model.head_logits(vectors)
        elif self.with_vectors:
            states, mask = base(**inputs, attention_mask=attention_mask).last_hidden_state, attention_mask[..., None]
            vectors = (states * mask).sum(1) / mask.sum(1) if self.model.pools_by_mean else states[:, 0]
            logits = self.model.head_logits(vectors)
        else:
            logits = self.model.network(**inputs, attention_mask=attention_mask).logits
        logits = logits if self.temperature == 1 else logits / self.temperature
        return (logits, vectors) if self.with_vectors else logits
