"""Loading the model of a finished run."""

from pathlib import Path

from cadcon_plugin.console.errors import CadconError, listing
from cadcon_plugin.encoder.heads import AUTO_CLASS
from cadcon_plugin.encoder.pretrained import load_network, load_tokenizer, longest_input
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.base import Model
from cadcon_plugin.models.classifier import Classifier
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import CONFIG, is_run, read_record, require_finished, require_whole_model


def load_saved(run: Path, device: Device) -> Model:
    """In evaluation mode. Nothing in the folder is executed."""
    require_finished(run)
    config = read_json(run / CONFIG)
    try:
        model = Model.from_config(config["model"], f"{run / CONFIG}, model")
    except CadconError as error:
        plugins = read_record(run)["plugins"]
        raise CadconError(f"{error}\nThe run used the plugin {listing(plugins)}." if plugins else error) from None
    require_whole_model(run, is_export=model.registered_name() == "onnx_classifier")
    model.load(run / "model")
    return model.to(pick_device(device)).eval()


def load_classifier(name: str, device: Device) -> Model:
    """A run's model, or any Hugging Face sequence classifier."""
    if is_run(Path(name)):
        return load_saved(Path(name), device)
    model = Classifier(name)
    model.network = load_network(AUTO_CLASS, name)
    model.use_tokenizer(load_tokenizer(name), longest_input(model.network))
    return model.to(pick_device(device)).eval()
