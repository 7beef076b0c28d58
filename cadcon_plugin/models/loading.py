"""Loading a trained model, with the rule by which it answers."""

from contextlib import suppress
from pathlib import Path

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.encoder.heads import AUTO_CLASS
from cadcon_plugin.encoder.hub_files import model_file
from cadcon_plugin.encoder.pretrained import load_network, load_tokenizer, own_length
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.adjusted import Adjustment
from cadcon_plugin.models.adjusted_model import Adjusted
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.models.quick_start import is_export
from cadcon_plugin.models.settings_file import CLASSIFIER_RULES, read_rules
from cadcon_plugin.storage.run_files import (
    CONFIG,
    DECISION,
    read_config,
    read_record,
    require_finished,
    require_whole_model,
    run_of,
)
from cadcon_plugin.text.cleaning import add_cleaning


def load_run(run: Path, device: Device) -> Model:
    """In evaluation mode. Nothing in the folder is executed."""
    require_finished(run)
    config = read_config(run)
    try:
        model = Model.from_config(config["model"], f"{run / CONFIG}, model")
    except CadconError as error:
        plugins = read_record(run)["plugins"]
        raise CadconError(f"{error}\nThe run used the plugin {listing(plugins)}." if plugins else error) from None
    require_whole_model(run, is_export(run, config["model"]))
    model.load(run / "model")
    return _ready(model, run / "model", device)


def load_classifier(name: str, device: Device) -> Model:
    """A run, its model/ or a copy of that, or any Hugging Face sequence classifier."""
    if run := run_of(Path(name)):
        return load_run(run, device)
    network, folder = load_network(AUTO_CLASS, name), _rules_folder(name)
    rules = read_rules(folder, required=False)
    model = Classifier(name, positive_label=rules.positive_label, threshold=rules.threshold)
    model.network = network
    model.decision.start(model.labels)
    tokenizer = load_tokenizer(name, needs_offsets=False)
    model.use_tokenizer(tokenizer, own_length(model.network, tokenizer))
    if rules.clean:
        add_cleaning(model.encoder.backend, rules.clean)
    return _ready(model, folder, device)


def _rules_folder(name: str) -> Path:
    """A run's model/ may have been put on the Hub. With no network, the cache has what was found before."""
    folder = Path(name)
    for file in (CLASSIFIER_RULES, DECISION):
        with suppress(OSError):
            folder = path.parent if (path := model_file(name, file)) else folder
    return folder


def _ready(model: Model, folder: Path, device: Device) -> Model:
    if (folder / DECISION).exists():
        model = Adjusted(model, Adjustment.of(folder, model))
    return model.to(pick_device(device)).eval()
