"""The models in use, with which a new one is compared."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cadcon_plugin.answers.contender import PREVIOUS, Contender
from cadcon_plugin.answers.history import History
from cadcon_plugin.answers.scheme import Scheme
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, setting_name
from cadcon_plugin.hardware.devices import Device, pick_device
from cadcon_plugin.models.adjusted_model import as_trained
from cadcon_plugin.models.blend import Blend
from cadcon_plugin.models.loading import load_classifier, load_run
from cadcon_plugin.storage.files import read_json
from cadcon_plugin.storage.run_files import METRICS, read_config, run_of
from cadcon_plugin.training.reuse import copy_run, is_whole
from cadcon_plugin.workflows.hardening.folder import HardenFolder


def named_model(name: str, folder: HardenFolder, history: History, device: Device) -> Contender:
    """A run, an export or a transformers classifier."""
    if history.batch is None:
        raise CadconError(f"{setting_name('against')} compares on target texts. Give {setting_name('target')}.")
    # A folder that happens to have that name is still one that the user named.
    title = f"./{name}" if name == PREVIOUS else name
    run = run_of(Path(name))
    own = Contender.of(title, load_classifier(name, device), run, history.scheme)
    metrics = read_json(run / METRICS) if run else {}
    has_learnt = metrics.get("held_out_answers") or metrics.get("trained_on", {}).get("answers")
    if not (metrics.get("measured_before_export") and has_learnt):
        return own
    if (learnt := folder.learnt_by(metrics)) is None:
        raise CadconError(
            f"{name} is an export that has learnt answers, and {folder.path} does not know which. Give "
            f"{setting_name('against')} the run that it was exported from."
        )
    return replace(own, learnt=frozenset(learnt))


def published_model(folder: HardenFolder, scheme: Scheme, device: Device) -> Contender | None:
    """The folder's model, if it has one. A blend runs no encoder for texts that its members have read."""
    if not (folder.summary() and is_whole(folder.path)):
        return None
    try:
        settings = read_config(folder.path)["model"]
        if settings["type"] == "blend":
            model: Any = Blend.from_config(settings)
            model.open(folder.path / "model", folder.opinions, pick_device(device))
        else:
            model = as_trained(load_run(folder.path, device))
        own = Contender.of(PREVIOUS, model, folder.path, scheme)
    except CadconError as error:
        messages.warn(f"The new model is not compared with the previous one: {error}")
        return None
    return replace(own, write=partial(copy_run, folder.path))
