import signal
from pathlib import Path

from cadcon_plugin.storage.files import read_json
from cadcon_plugin.sweeps.local_workers import share_hardware
from tests.sweeps.processes import PATIENCE, has_ended, odd, started, sweeping, wait_until


def test_a_killed_sweep_leaves_no_worker_and_finishes_without_repeating_a_run(sweep_file):
    file = sweep_file(methods=[odd(name) for name in ("held", "first", "second", "crash")], seeds=[1], workers=2)
    with sweeping(file) as process:
        wait_until(lambda: Path("out/crash/seed-1/failure.json").exists() and "held" in dict(started()), process)
        process.kill()
    pids = dict(started())
    wait_until(lambda: has_ended(pids["held"]), seconds=30)
    assert pids["first"] == pids["second"] != pids["held"]
    assert "ended with status 7" in read_json(Path("out/crash/seed-1/failure.json"))["error"]
    assert "Training on 32 originals" in Path("out/second/seed-1/messages.log").read_text()
    assert "Training on" not in Path("sweep.log").read_text()
    before = {path: path.stat().st_mtime_ns for path in Path("out").rglob("metrics.json")}

    Path("mended").touch()
    with sweeping(file, "-o", "workers=0") as process:
        assert process.wait(PATIENCE) == 0, Path("sweep.log").read_text()
    assert sorted(name for name, _ in started()) == ["crash", "crash", "first", "held", "held", "second"]
    after = {path: path.stat().st_mtime_ns for path in Path("out").rglob("metrics.json")}
    assert (len(before), len(after)) == (2, 4)
    assert after.items() > before.items()


def test_a_terminated_sweep_leaves_a_checkpoint(sweep_file):
    log = Path("out/plain/seed-1/log.jsonl")
    long = ["-o", "{trainer: {epochs: 10000, checkpoint_epochs: 10000, batch_size: 1}}"]
    with sweeping(sweep_file(workers=1), *long) as process:
        wait_until(lambda: log.exists() and log.stat().st_size, process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 130
    assert "leaked" not in Path("sweep.log").read_text()
    (checkpoint,) = log.parent.glob("checkpoints/step-*")
    assert int(checkpoint.name.removeprefix("step-")) == len(log.read_text().splitlines())


def test_workers_split_the_cores_and_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    assert share_hardware(12, cores=8, gpus=1) == [{"OMP_NUM_THREADS": "1"}] * 12
    assert share_hardware(3, cores=16, gpus=2) == [
        {"OMP_NUM_THREADS": "5", "CUDA_VISIBLE_DEVICES": gpu} for gpu in "464"
    ]
