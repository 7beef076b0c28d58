from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

import cadcon_plugin
from cadcon_plugin import Batch, Example, Model, Variant
from cadcon_plugin.hardware import devices
from cadcon_plugin.training import sampled_gradients
from cadcon_plugin.training.cluster import Cluster
from cadcon_plugin.training.sampled_gradients import sampled_backward
from cadcon_plugin.training.trainer import Trainer
from tests.support import json_lines


@pytest.fixture(autouse=True)
def _small_layers_are_sampled(monkeypatch):
    monkeypatch.setattr(sampled_gradients, "_FEWEST_ROWS", 2)
    torch.manual_seed(0)


def gradients(layer, states, upstream):
    return torch.autograd.grad(layer(states), [states, *layer.parameters()], upstream)


def test_sampled_gradients_average_to_the_exact_ones():
    layer, states = nn.Linear(3, 2), torch.randn(2, 8, 3, requires_grad=True)
    upstream = torch.randn(2, 8, 2) * torch.linspace(0.2, 3, 8)[:, None]
    exact = gradients(layer, states, upstream)
    with sampled_backward(layer):
        draws = [gradients(layer, states, upstream) for _ in range(1500)]

    assert {int(to_states.any(-1).sum()) for to_states, _, _ in draws} == {8}
    for expected, own in zip(exact, map(torch.stack, zip(*draws, strict=True)), strict=True):
        assert ((own.mean(0) - expected).abs() <= 4 * own.std(0) / len(own) ** 0.5 + 1e-5).all()
    torch.testing.assert_close(gradients(layer, states, upstream), exact, atol=0, rtol=0)


@pytest.mark.parametrize("half", [False, True])
def test_a_gradient_in_few_rows_is_exact(half):
    layer, states, upstream = nn.Linear(3, 2), torch.randn(16, 3, requires_grad=True), torch.zeros(16, 2)
    upstream[[1, 6, 7, 12]] = torch.randn(4, 2)
    with torch.autocast("cpu", torch.bfloat16, enabled=half):
        exact = gradients(layer, states, upstream)
        with sampled_backward(layer):
            torch.testing.assert_close(gradients(layer, states, upstream), exact)


def test_only_positives_that_are_in_no_triplet_are_left_out(tiny):
    positive, rewrite = Variant("a film", role="positive"), Variant("a bad film", label="b", role="negative")
    examples = [
        Example("a good film", label="a", variants=(positive, rewrite)),
        Example("a great film", label="a", variants=(positive, Variant("a fine film", label="a"))),
        Example("a good cast", label="a", variants=(rewrite,)),
    ]
    model = Model.from_config({"type": "triplet", "model": {"type": "classifier", "backbone": tiny("bert")}})
    model.initialize(examples)
    whole, trimmed = Batch.of(examples, model.uses), Batch.of(map(model.trimmed, examples), model.uses)

    assert trimmed.roles == ["original", "positive", "negative", "original", "extra", "original", "negative"]
    torch.testing.assert_close(*(model.loss(batch, model.eval()(batch.texts)).terms for batch in (whole, trimmed)))


def test_a_fast_run_starts_at_the_same_loss_and_trains_all_but_the_word_vectors(config):
    losses, start = {}, load_file(Path(config["model"]["backbone"], "model.safetensors"))
    for fast in (False, True):
        config["trainer"] |= {"fast": fast, "gradient_checkpointing": fast, "mixed_precision": "no"}
        run = cadcon_plugin.train(config, str(fast), {"trainer.weight_decay": 0})
        losses[fast] = [line["loss"] for line in json_lines(run.path / "log.jsonl")]
        end = load_file(run.path / "model" / "model.safetensors")
        unchanged = [name for name in end.keys() & start.keys() if torch.equal(start[name], end[name])]
        assert unchanged == ["bert.embeddings.word_embeddings.weight"] * fast
    assert losses[True][0] == losses[False][0]
    assert losses[True][1] != losses[False][1]


@pytest.mark.parametrize(
    ("fast", "has_bf16", "asked", "used"),
    [(True, True, "auto", "bf16"), (True, False, "auto", "no"), (False, True, "auto", "no"), (True, True, "no", "no")],
)
def test_a_cpu_uses_bf16_only_when_fast_and_able(monkeypatch, fast, has_bf16, asked, used):
    monkeypatch.setattr(devices, "cpu_has_bf16", lambda: has_bf16)
    cluster = Cluster.for_trainer(Trainer(device="cpu", mixed_precision=asked, fast=fast))
    assert cluster.accelerator.mixed_precision == used
