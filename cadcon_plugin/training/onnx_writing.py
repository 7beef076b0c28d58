"""Writing one classifier as an ONNX graph with its tokenizer, in a folder that other runtimes open too."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example
from cadcon_plugin.encoder.onnx_graph import GRAPH
from cadcon_plugin.encoder.packed import can_pack
from cadcon_plugin.encoder.padded_bert import first_states, input_states, is_plain
from cadcon_plugin.encoder.pretrained import save_pretrained
from cadcon_plugin.encoder.readout import give_padding
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.settings_file import read_rules, write_rules
from cadcon_plugin.storage.files import read_json, write_json
from cadcon_plugin.storage.run_files import CONFIG, TAG_THRESHOLDS
from cadcon_plugin.training.model_card import without_paths


def write_classifier(
    model: Classifier,
    source: Path,
    folder: Path,
    temperature: float = 1.0,
    with_vectors: bool = False,
    tag_thresholds: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Write the model that was loaded from `source` into `folder`, in fp32. Gives the config that opens it."""
    function = _Logits(model, temperature, with_vectors).eval()
    _write_tokenizer(model, function.input_names, folder)
    _write_graph(function, folder / GRAPH)
    tags = {TAG_THRESHOLDS: tag_thresholds} if tag_thresholds else {}
    write_json(folder / CONFIG, _shareable(read_json(source / CONFIG)) | tags)
    write_rules(folder, read_rules(source, required=False)._replace(clean=()))
    settings = {name: value for name, value in model.to_config().items() if name in Classifier.settings()}
    config: dict[str, Any] = without_paths(settings)
    return config | {"type": "onnx_classifier", "clean": []}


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


def _write_graph(function: "_Logits", path: Path) -> None:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    model, names = function.model, function.input_names
    shape = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=model.encoder.max_length)}
    [tokens] = model.encode([Example("a a a")])
    ids = torch.tensor([tokens.ids] * 3)
    mask = torch.ones_like(ids)
    # With no padding in the sample, transformers might leave the mask out of the graph.
    mask[0, -1] = 0
    try:
        with without_advice():
            program = torch.onnx.export(
                function,
                (ids, mask, torch.zeros_like(ids))[: len(names)],
                input_names=names,
                output_names=["logits", "vectors"][: 1 + function.with_vectors],
                dynamic_shapes=(shape,) * len(names),
                opset_version=20,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        kind = model.network.config.model_type
        raise CadconError(f"PyTorch cannot export a {kind} model. Use the run as it is.") from error
    assert program is not None
    # Each node has the stack trace that made it.
    ClearMetadataAndDocStringPass()(program.model)
    program.save(path)


@contextmanager
def without_advice() -> Iterator[None]:
    """The exporter and the quantizer log advice that is meant for those who call them."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


class _Logits(nn.Module):
    """Of a batch that is padded as `give_padding` says. Declining, drift and blends need its vectors too."""

    def __init__(self, model: Classifier, temperature: float = 1.0, with_vectors: bool = False) -> None:
        super().__init__()
        if with_vectors and not can_pack(model.network.base_model):
            raise CadconError(
                f"A {model.network.config.model_type} model cannot be exported with its vectors, which declining and a "
                "blend need. Use the run as it is, or forget the declining with `cadcon threshold --reset`."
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
