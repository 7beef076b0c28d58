import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from cadcon_plugin.storage.files import read_json
from cadcon_plugin.sweeps.config import RayCluster
from cadcon_plugin.sweeps.ray_workers import RayWorkers
from tests.planted import reviews, tagged
from tests.support import ROOT
from tests.sweeps.processes import PATIENCE, has_ended, odd, started, sweeping, wait_until
from tests.workflows.hardened import summary, table


@pytest.fixture
def cluster():
    """The address of a Ray head of our own, which stays on loopback, and the environment to reach it with."""
    # Ray's sockets need a shorter path than pytest's folders have.
    home = Path(tempfile.mkdtemp(prefix="ray"))
    # Even with usage statistics off, Ray asks cloud metadata addresses who hosts it, unless this file says so.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = os.environ | {
        "HOME": str(home),
        "PYTHONPATH": str(ROOT),
        "RAY_TMPDIR": str(home),
        "RAY_worker_niceness": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        # It also reports that they are off, unless it has no address to report to.
        "RAY_USAGE_STATS_REPORT_URL": "",
        # On any system, this keeps 127.0.0.1 from being swapped for the address of the route to 8.8.8.8.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block", f"--port={port}"]
    command += ["--node-ip-address=127.0.0.1", "--include-dashboard=false", "--disable-usage-stats"]
    # A TPU, if Ray found one, would be looked up at a metadata address.
    command += ["--num-cpus=1", "--num-gpus=0", '--resources={"TPU": 0}', "--object-store-memory=80000000"]
    command += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    log = home / "head.log"
    with log.open("w") as output:
        head = psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
    try:
        wait_until(lambda: "Ray runtime started" in log.read_text() or head.poll() is not None)
        assert head.poll() is None, log.read_text()
        yield f"127.0.0.1:{port}", environment, head
    finally:
        # `ray stop` would end every cluster on the machine.
        family = [head, *head.children(recursive=True)] if head.poll() is None else []
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        head.wait()
        shutil.rmtree(home, ignore_errors=True)


def test_a_sweep_runs_on_ray_and_its_runs_end_with_it(sweep_file, cluster):
    address, environment, head = cluster
    grid = odd("first") | {"grid": {"trainer.learning_rate": [1e30, 3e-3]}}
    file = sweep_file(methods=[grid, odd("held")], ray=address)
    with sweeping(file, environment=environment) as process:
        wait_until(lambda: "held" in dict(started()), process)
        worker = dict(started())["held"]
        assert head in psutil.Process(worker).parents()
        process.kill()
    wait_until(lambda: has_ended(worker), seconds=120)

    Path("mended").touch()
    with sweeping(file, environment=environment) as process:
        assert process.wait(PATIENCE) == 2
    assert "1 run failed, and 4 finished" in Path("sweep.log").read_text()
    assert read_json(Path("out/sweep.json"))["methods"][0]["chosen"] == "first/learning_rate=0.003"
    assert read_json(Path("out/first/learning_rate=0.003/seed-2/metrics.json"))["test"]["test"]["n"] == 8
    (failure,) = Path("out").rglob("failure.json")
    assert "NaN" in failure.with_name("messages.log").read_text()


def test_harden_trains_a_candidate_on_ray(cluster, tiny):
    address, environment, _ = cluster
    command = [sys.executable, "-m", "cadcon_plugin", "harden", table("a.csv", reviews(60, tagged)), "-s", "out"]
    command += ["--backbone", tiny("bert"), "--encoder", "none", "--epochs", "1", "-o", f"ray={address}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)
    said = " ".join(result.stderr.split())
    assert (result.returncode, "probe side by side" in said) == (0, True), said
    assert ("failed on a worker" in said, "run to out/candidates/probe" in said) == (False, False), said
    assert summary()["candidates"][-1]["trained"]


@pytest.mark.parametrize(("resources", "calls"), [({"CPU": 8, "GPU": 2}, 1), ({"CPU": 8}, 0)])
def test_a_process_that_had_a_gpu_is_not_used_again(monkeypatch, resources, calls):
    ray = Mock(nodes=lambda: [{"Alive": True, "Resources": resources}])
    monkeypatch.setitem(sys.modules, "ray", ray)
    RayWorkers(RayCluster())
    assert ray.remote.call_args.kwargs["max_calls"] == calls
