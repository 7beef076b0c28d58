"""The baseline's settings, from which each candidate's differ."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.data.labels import label_finder
from cadcon_plugin.encoder.pretrained import load_tokenizer
from cadcon_plugin.storage.run_files import is_finished
from cadcon_plugin.training.datasets import Datasets, load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.given_data import GivenData
from cadcon_plugin.training.reuse import check_same_model
from cadcon_plugin.workflows.hardening.arguments import Choices
from cadcon_plugin.workflows.hardening.candidates.base import are_english
from cadcon_plugin.workflows.hardening.candidates.linear_probe import LinearProbeCandidate
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.hardening.folder import HardenFolder
from cadcon_plugin.workflows.planning.backbones import find_backbone
from cadcon_plugin.workflows.planning.budget import Clock, baseline_settings
from cadcon_plugin.workflows.planning.editing import downloads
from cadcon_plugin.workflows.planning.plan import make_plan
from cadcon_plugin.workflows.planning.recipes import PLAIN


def read_datasets(config: Mapping[str, Any], quiet: bool = False) -> Datasets:
    """Which rows are read does not depend on the model. A table may stand in `config` for a path."""
    with messages.muted() if quiet else nullcontext():
        return load_datasets(_experiment({"model": {"type": "classifier", "backbone": ""}, **config}, "options"))


def _experiment(config: Mapping[str, Any], source: str) -> Experiment:
    tests = {name: dict(test) for name, test in config.get("test_sets", {}).items()}
    return GivenData({**config, "test_sets": tests}, None, None, None).experiment(Path(), source)


def plan_baseline(
    data: Datasets,
    target: Sequence[Example],
    has_file: bool,
    config: HardenConfig,
    begun: Mapping[str, Any],
    clock: Clock,
    hints: Hints,
    choices: Choices,
) -> dict[str, Any]:
    """The model, trainer and sample. A baseline that has `begun` keeps its own, which a new plan could undo."""
    data = replace(data, target=list(target))
    if not has_file:
        return config.laid_over(_from_descriptions(data, config, hints, choices.backbone))
    if begun:
        return config.laid_over(_continued(begun, clock, hints, choices.backbone, choices.epochs))
    if len({each.label or each.target for each in data.validation}) < 2 and not count_rewrites(data.validation):
        raise CadconError("The validation data has one label, so no model can be chosen on it. Add rows of the others.")

    epochs = choices.epochs or config.schedule.epochs(len(data.train))
    plan = make_plan(data.train, PLAIN, choices.backbone, None, epochs, hints.device, smallest=True)
    settings = config.laid_over(baseline_settings(plan, data.train, config.schedule, hints.device))
    backbone, encoder = settings["model"]["backbone"], hints.for_data(data.train).encoder
    messages.say(
        f"The backbone is {backbone}. To download: {downloads(backbone, None if encoder == NO_ENCODER else encoder)}."
    )
    return settings


def _continued(
    begun: Mapping[str, Any], clock: Clock, hints: Hints, backbone: str | None, epochs: int | None
) -> dict[str, Any]:
    plan = {key: deepcopy(begun[key]) for key in ("model", "trainer", "train_sample")}
    plan["model"] |= {"backbone": find_backbone(backbone).name} if backbone else {}
    plan["trainer"] |= {"device": hints.device} | ({"epochs": epochs} if epochs else {})
    if plan["train_sample"] and not clock.limit:
        messages.warn(
            f"An earlier --minutes cut the training rows to {plan['train_sample']:,}, and they stay so. "
            "Pass --force to train on all of them."
        )
    return plan


def _from_descriptions(data: Datasets, config: HardenConfig, hints: Hints, backbone: str | None) -> dict[str, Any]:
    """With one text for each label, a last layer gives the label whose description is nearest."""
    probes = (each for each in config.candidates if isinstance(each, LinearProbeCandidate))
    usual = next(probes, LinearProbeCandidate()).usual_backbone(are_english(data))
    encoder = None if hints.encoder == NO_ENCODER else hints.encoder
    model = {"type": "linear_probe", "backbone": find_backbone(backbone or encoder or usual).name}
    return {"model": model, "trainer": {"epochs": 0, "device": hints.device, "calibrate": True}}


def check_baseline(
    config: Mapping[str, Any], labels: Sequence[str], folder: HardenFolder, hints: Hints, must_match: bool
) -> None:
    """Raise if it cannot be trained or, where it `must_match`, if its settings differ from those that it began with."""
    experiment = _experiment(config, "config")
    model = config["model"]
    weighted = model["class_weights"] if isinstance(model.get("class_weights"), Mapping) else ()
    for label in filter(None, [model.get("positive_label"), *weighted]):
        label_finder(labels)(label, "The config's model")
    begun = folder.baseline_config()
    if must_match:
        own = experiment.to_config()
        settings = {key: own[key] for key in ("model", "trainer", "seed", "train_sample")}
        check_same_model(folder.baseline, begun | settings, {})
    backbone = config["model"]["backbone"]
    if not (is_finished(folder.baseline) and begun["model"]["backbone"] == backbone):
        load_tokenizer(backbone)
    if hints.encoder not in (None, NO_ENCODER, folder.settings().get("encoder")):
        hints.embed()
