"""The baseline's settings, from which each candidate's differ."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cadcon_plugin.audit.data import Hints
from cadcon_plugin.audit.meaning import NO_ENCODER
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError
from cadcon_plugin.data.example import Example, count_rewrites
from cadcon_plugin.training.datasets import Datasets, load_datasets
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.workflows.hardening.budget import Clock, choose_settings
from cadcon_plugin.workflows.hardening.candidates.base import Outlook
from cadcon_plugin.workflows.hardening.config import HardenConfig
from cadcon_plugin.workflows.planning.backbones import download_of, find_backbone
from cadcon_plugin.workflows.planning.plan import duration


def read_datasets(config: Mapping[str, Any]) -> Datasets:
    """Which rows are read does not depend on the model."""
    return load_datasets(Experiment.from_config({"model": {"type": "classifier", "backbone": ""}, **config}, "options"))


def plan_baseline(
    base: Mapping[str, Any],
    config: HardenConfig,
    begun: Mapping[str, Any],
    clock: Clock,
    hints: Hints,
    backbone: str | None,
    epochs: int | None,
    target: list[Example],
) -> dict[str, Any]:
    """The model, trainer and sample. A baseline that has `begun` keeps its own, which a new plan could undo."""
    if begun:
        plan = {key: begun[key] for key in ("model", "trainer", "train_sample")}
        plan["model"] |= {"backbone": find_backbone(backbone).name} if backbone else {}
        plan["trainer"] |= {"device": hints.device} | ({"epochs": epochs} if epochs else {})
        if plan["train_sample"] and not clock.limit:
            messages.warn(
                f"An earlier --minutes cut the training rows to {plan['train_sample']:,}, and they stay so. "
                "Pass --force to train on all of them."
            )
    else:
        data = read_datasets(base)
        if len({example.label or example.target for example in data.validation}) < 2 and not count_rewrites(
            data.validation
        ):
            raise CadconError(
                "The validation data has one label, so no model can be chosen on it. Add rows of the others."
            )
        data, scored = replace(data, target=target), sum(map(len, data.tests.values()))

        def work(planned: int) -> float:
            outlook = Outlook(data, hints, backbone is not None, planned)
            return sum(each.work(outlook) for each in config.candidates if each.applies_to(data))

        plan, seconds = choose_settings(
            data.train, len(data.validation), scored, work, backbone, epochs, hints.device, clock.left, config.schedule
        )
        seconds = clock.expected = seconds and seconds + clock.elapsed
    plan = config.laid_over(plan)
    Experiment.from_config({**base, **plan}, "config")
    if not begun:
        model = plan["model"]["backbone"]
        names = dict.fromkeys(name for name in (model, hints.encoder) if name and name != NO_ENCODER)
        messages.say(
            f"The backbone is {model}. To download: {' and '.join(filter(None, map(download_of, names))) or 'nothing'}."
        )
        if seconds:
            words = f"about {max(10, round(seconds, -1)):.0f} seconds" if seconds < 115 else duration(seconds)
            messages.say(f"This should take {words}. If it is stopped, --recover goes on.")
        else:
            messages.say("There is no estimate of the time, because the backbone's size is not known yet.")
    return plan
