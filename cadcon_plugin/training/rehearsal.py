"""How fast this machine trains a config, by its first few steps."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random
from statistics import median
from threading import Event
from typing import Any

import numpy as np

from cadcon_plugin.console import messages
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.splits import with_every_label
from cadcon_plugin.hardware.randomness import own_random_state
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.datasets import Datasets
from cadcon_plugin.training.deadline import OutOfTime
from cadcon_plugin.training.experiment import Experiment
from cadcon_plugin.training.fitting import Fitting

_FEWEST_STEPS, _MOST_STEPS, _ENOUGH_SECONDS = 2, 7, 1.0
# The model is thrown away, and a rate that is too high should fail in the real run.
_TRAINER = {"epochs": 1, "learning_rate": 1e-9, "gradient_accumulation_steps": 1}


def seconds_a_text(config: Mapping[str, Any], train: Sequence[Example]) -> float:
    """Of training on an original, with no rewrite. The first step warms up, and does not count."""
    experiment = Experiment.from_config({**config, "trainer": {**config["trainer"], **_TRAINER}})
    size = experiment.trainer.batch_size
    drawn = with_every_label(Random(0).choices(train, k=_MOST_STEPS * size), train)
    rows = [replace(each, variants=()) for each in drawn]
    ends: list[float] = []

    def note_step(_: object) -> None:
        ends.append(time.perf_counter())
        if len(ends) == _MOST_STEPS or (len(ends) >= _FEWEST_STEPS and ends[-1] - ends[0] > _ENOUGH_SECONDS):
            raise OutOfTime

    with messages.quiet(), messages.muted(), own_random_state(), suppress(OutOfTime):
        fitting = Fitting(experiment, Datasets(rows, rows, {}), Cluster.for_trainer(experiment.trainer))
        fitting.loop().train_epoch(1, lambda _: rows, len(rows), Event(), [note_step])
    return float(median(np.diff(ends))) / size
