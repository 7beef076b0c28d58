"""Left out by default. On a machine with CUDA: pytest -m gpu"""

import pytest
import torch

import cadcon_plugin
from cadcon_plugin.encoder import attention
from cadcon_plugin.encoder.attention import attend
from cadcon_plugin.encoder.segments import Segments
from tests.support import json_lines
from tests.training.test_recovery import interrupt

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("one_query", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float16, 3e-3), (torch.bfloat16, 2e-2)])
def test_attention_equals_the_cpus(dtype, tolerance, one_query):
    lengths = [3, 200, 1, 77]
    query_lengths = [1] * 4 if one_query else lengths
    torch.manual_seed(0)
    tensors = [torch.randn(sum(each), 4, 32) for each in (query_lengths, lengths, lengths, query_lengths)]

    def results(device, dtype):
        *inputs, upstream = (tensor.to(device, dtype).requires_grad_() for tensor in tensors)
        output = attend(*inputs, Segments(query_lengths, device), Segments(lengths, device), 0.0)
        return [each.float().cpu() for each in (output, *torch.autograd.grad(output, inputs, upstream))]

    assert attention._has_flash_kernel(tensors[0].to("cuda", dtype)) == (dtype != torch.float32)
    on_gpu, on_cpu = results(torch.device("cuda"), dtype), results(torch.device("cpu"), torch.float32)
    for ours, expected in zip(on_gpu, on_cpu, strict=True):
        assert (ours - expected).norm() / expected.norm() < tolerance


@pytest.mark.parametrize("family", ["roberta", "modernbert"])
@pytest.mark.parametrize("precision", ["auto", "fp16", "no"])
def test_training_recovers_learns_and_loads_on_a_cpu(cadcon_config, monkeypatch, tiny, precision, family):
    cadcon_config["validation_data_path"] = cadcon_config["train_data_path"]
    cadcon_config["model"]["model"]["backbone"] = tiny(family)
    settings = {"device": "auto", "epochs": 15, "mixed_precision": precision, "gradient_checkpointing": True}
    cadcon_config["trainer"] |= settings
    interrupt(cadcon_config, monkeypatch, 6, "run")
    run = cadcon_plugin.train(cadcon_config, "run", recover=True)

    assert run.model.device.type == "cuda"
    assert run.metrics["validation"]["pair_accuracy"] == 1
    saved = json_lines(run.path / "predictions/test.jsonl")[0]
    [on_cpu] = cadcon_plugin.load("run", "cpu").predict([saved["text"]])
    assert on_cpu.probabilities == pytest.approx(saved["probabilities"], abs=1e-4)
