"""Opening a run only to predict, with as few imports as its model allows."""

import sys
from pathlib import Path
from typing import Any

from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.encoder.saved_tokenizer import SavedTokenizer
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.exported import Exported
from cadcon_plugin.storage.run_files import read_record, require_whole_model

_ONLY_A_LOSS = ("triplet", "supcon", "pair_cfr", "product_of_experts", "group_weights", "jtt")
_OF_TRAINING = (
    "backbone",
    "max_length",
    "dropout",
    "class_weights",
    "freeze_encoder",
    "tuned_layers",
    "hypothesis",
    "tag_threshold",
)
_FOLLOWED = ("type", "positive_label", "threshold", "clean")


def open_quickly(run: Path, settings: Any, device: Device) -> Exported | None:
    """None where the model's own class is needed, or would load as fast. That class explains any damage."""
    if exported := Exported.open(run, settings):
        return exported
    while isinstance(settings, dict) and settings.get("type") in _ONLY_A_LOSS:
        settings = settings.get("model")
    if isinstance(settings, dict) and settings.get("type") == "linear_probe":
        # Its settings are all of training.
        settings = {"type": "classifier", "positive_label": None, "threshold": None}
    if "transformers" in sys.modules or not _is_plain(settings) or read_record(run)["plugins"]:
        return None
    from cadcon_plugin.encoder.saved_network import SavedNetwork

    require_whole_model(run, is_export=False)
    try:
        if pick_device(device) == "cpu" and SavedTokenizer.says_all(run / "model"):
            network = SavedNetwork.open(run / "model")
            return Exported.open(run, settings | {"type": "onnx_classifier"}, network) if network else None
    except CadconError:
        pass
    return None


def _is_plain(settings: Any) -> bool:
    return (
        isinstance(settings, dict)
        and settings.get("type") == "classifier"
        and not any(value for name, value in settings.items() if name not in (*_OF_TRAINING, *_FOLLOWED))
    )
