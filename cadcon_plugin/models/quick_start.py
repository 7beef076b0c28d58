"""Opening a run only to predict, with as few imports as its model allows."""

import sys
from pathlib import Path
from typing import Any

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.encoder.onnx_graph import GRAPH, Graph
from cadcon_plugin.encoder.saved_tokenizer import SavedTokenizer
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.exported import Exported, ExportedBlend, ExportedClassifier, ExportedZeroShot
from cadcon_plugin.models.saved_blend import read_blend
from cadcon_plugin.storage.run_files import model_files, read_record, require_whole_model
from cadcon_plugin.storage.upgrades.run import upgraded_config

_ONLY_A_LOSS = ("triplet", "supcon", "pair_cfr", "product_of_experts", "group_weights", "jtt")
_OF_TRAINING = (
    *("backbone", "max_length", "dropout", "class_weights"),
    *("freeze_encoder", "tuned_layers", "hypothesis", "tag_threshold"),
)
_FOLLOWED = ("type", "positive_label", "threshold", "clean")


def open_quickly(run: Path, settings: Any, device: Device) -> Exported | None:
    """None where the model's own class is needed, or would load as fast. That class explains any damage."""
    if is_export(run, settings):
        require_whole_model(run, is_export=True)
        return _open(run / "model", settings, is_onnx=True, device=device)
    if "transformers" in sys.modules or read_record(run)["plugins"]:
        return None
    try:
        require_whole_model(run, is_export=False)
        return _open(run / "model", settings, is_onnx=False, device=device)
    except CadconError:
        return None


def is_export(run: Path, settings: Any) -> bool:
    is_graph = isinstance(settings, dict) and settings.get("type") == "onnx_classifier"
    return is_graph or any(path.name == GRAPH for path in model_files(run))


def _open(folder: Path, settings: Any, is_onnx: bool, device: Device) -> Exported | None:
    while isinstance(settings, dict) and settings.get("type") in _ONLY_A_LOSS:
        settings = settings.get("model")
    if not isinstance(settings, dict) or not _has_plain_rule(settings):
        return None
    match settings:
        case {"type": "blend"}:
            return _blend(folder, settings, is_onnx, device)
        case {"type": "zero_shot", "backbone": str(), "hypotheses": dict()}:
            reader = _classifier(folder, {}, is_onnx, device)
            return ExportedZeroShot(reader, settings) if reader else None
        case {"type": "onnx_classifier" | "linear_probe"}:
            return _classifier(folder, settings, is_onnx, device)
        case {"type": "classifier"} if not any(
            settings[name] for name in settings.keys() - {*_OF_TRAINING, *_FOLLOWED}
        ):
            return _classifier(folder, settings, is_onnx, device)
    return None


def _has_plain_rule(settings: dict[str, Any]) -> bool:
    """The model's own checks must explain any other."""
    positive = settings.get("positive_label")
    threshold = settings.get("threshold")
    if threshold is None:
        return isinstance(positive, str | None)
    is_valid = threshold == "tuned" or (isinstance(threshold, int | float) and 0 <= threshold <= 1)
    return is_valid and isinstance(positive, str)


def _classifier(folder: Path, settings: dict[str, Any], is_onnx: bool, device: Device) -> ExportedClassifier | None:
    if is_onnx:
        return ExportedClassifier(folder, settings, Graph(folder))
    from cadcon_plugin.encoder.saved_network import SavedNetwork

    if pick_device(device) != "cpu" or not SavedTokenizer.says_all(folder):
        return None
    network = SavedNetwork.open(folder)
    return ExportedClassifier(folder, settings, network) if network else None


def _blend(folder: Path, settings: dict[str, Any], is_onnx: bool, device: Device) -> ExportedBlend | None:
    saved = read_blend(folder)
    members = []
    for record in saved["members"]:
        member = _open(folder / Path(record["folder"]).name, upgraded_config(record["model"]), is_onnx, device)
        if member is None:
            return None
        members.append(member)
    return ExportedBlend(folder, settings, saved, members)
