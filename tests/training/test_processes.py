import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import cadcon_plugin
from cadcon_plugin.training.loop import TrainingLoop
from tests.support import json_lines, review_rows, write_csv

# A plugin that saves the gradients of the first step, and kills the second process in the seventh.
SPY = """
import os, signal
from safetensors.torch import save_file
from cadcon_plugin.training.loop import TrainingLoop
step = TrainingLoop._step
def spying(self, *arguments):
    if self.progress.step == 7 and self.cluster.rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    def save(*_):
        gradients = {name: value.grad.to_dense() for name, value in self.model.named_parameters()}
        save_file(gradients, f"gradients-{self.cluster.rank}-of-{self.cluster.size}")
    hook = self.optimizer.optimizer.register_step_pre_hook(save if self.progress.step == 1 else lambda *_: None)
    result = step(self, *arguments)
    hook.remove()
    return result
TrainingLoop._step = spying
"""

# A plugin that shows, after cadcon has tidied up, the threads that could abort the process as it exits.
LAST_WORDS = """
import atexit, pathlib
@atexit.register
def show():
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    print(f"threads of the group: {[name for name in names if 'gloo' in name]}", flush=True)
"""


def torchrun(*arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, *launcher, "-m", "cadcon_plugin", "train", "config.json", "-s", "two", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def test_two_processes_match_one_and_recover_from_a_kill(cadcon_config, monkeypatch):
    cadcon_config["model"]["model"]["dropout"] = 0
    cadcon_config["trainer"] |= {"max_grad_norm": None, "batch_size": 7, "fit_head": True}
    write_csv("test.csv", [[*row[:2]] for row in review_rows(7)])
    Path("config.json").write_text(json.dumps(cadcon_config))
    Path("spy.py").write_text(SPY)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", next(name for _, name in socket.if_nameindex() if name.startswith("lo")))
    monkeypatch.setattr(TrainingLoop, "_step", TrainingLoop._step)
    exec(SPY, {})
    one = cadcon_plugin.train(cadcon_config, "one")

    killed = torchrun("--include-package", "spy")
    assert "SIGKILL" in killed.stderr
    for rank in (0, 1):
        torch.testing.assert_close(load_file(f"gradients-{rank}-of-2"), load_file("gradients-0-of-1"))

    Path("last.py").write_text(LAST_WORDS)
    recovered = torchrun("--recover", "--include-package", "last")
    assert recovered.returncode == 0, recovered.stderr
    assert recovered.stdout.count("threads of the group: []") == 2
    assert "Recovered at step 5" in recovered.stderr
    for line, expected in zip(json_lines(Path("two/log.jsonl")), json_lines(one.path / "log.jsonl"), strict=True):
        assert line == pytest.approx(expected, abs=1e-3)
    predictions = json_lines(Path("two/predictions/test.jsonl"))
    assert [line["id"] for line in predictions] == list("1234567")
    for line, expected in zip(predictions, json_lines(one.path / "predictions/test.jsonl"), strict=True):
        assert line["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-3)
    assert cadcon_plugin.load("two").metrics["test"]["test"]["n"] == 7
