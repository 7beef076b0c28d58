import pytest
import torch
from safetensors.torch import load_file

import cadcon_plugin
from cadcon_plugin.training.averaging import WeightAverage
from cadcon_plugin.training.trainer import Trainer
from tests.support import json_lines


def test_warm_up_and_decay():
    def rates(**settings):
        return [Trainer(learning_rate=1, **settings).learning_rate_at(step, 6) for step in range(1, 7)]

    assert rates(warmup=1 / 3) == pytest.approx([0.5, 1, 1, 0.75, 0.5, 0.25])
    assert rates(warmup=0.5, decay="cosine") == pytest.approx([1 / 3, 2 / 3, 1, 1, 0.75, 0.25])
    assert rates(warmup=0, decay="none") == [1] * 6


def test_accumulation_equals_one_larger_batch(cadcon_config):
    # A derived weight is each batch's own.
    cadcon_config["model"]["weight"] = 0.5
    runs = [
        cadcon_plugin.train(
            cadcon_config,
            f"run{steps}",
            ["model.model.dropout=0", {"trainer": {"batch_size": size, "gradient_accumulation_steps": steps}}],
        ).path
        for size, steps in ((12, 1), (3, 4))
    ]
    for line, other in zip(*(json_lines(run / "log.jsonl") for run in runs), strict=True):
        assert line == pytest.approx(other, rel=1e-3)
    torch.testing.assert_close(*(load_file(run / "model/model.safetensors")["classifier.weight"] for run in runs))


def test_tensorboard_gets_each_step_and_each_validation(config):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = cadcon_plugin.train(config, "run", {"trackers": ["tensorboard"]})
    events = EventAccumulator("run/tensorboard").Reload()
    losses = [line["loss"] for line in json_lines(run.path / "log.jsonl")]
    assert [event.value for event in events.Scalars("loss")] == pytest.approx(losses)
    assert [event.step for event in events.Scalars("validation.pair_accuracy")] == [4, 8]


def test_a_tracker_that_is_not_installed_is_an_error(config, monkeypatch):
    monkeypatch.setattr("cadcon_plugin.training.tracking.find_spec", lambda name: None)
    with pytest.raises(cadcon_plugin.CadconError, match="pip install wandb"):
        cadcon_plugin.train(config, "run", {"trackers": ["wandb"]})


def test_the_average_weighs_recent_steps_more_and_leaves_out_the_start():
    weight = torch.tensor([100.0])
    average = WeightAverage([weight], 0.5)
    for step, value in enumerate([7.0, 14.0, 21.0], 1):
        weight.fill_(value)
        average.update(step)
    with average.in_place():
        assert weight.item() == pytest.approx((1 * 7 + 2 * 14 + 4 * 21) / 7)
    assert weight.item() == 21
