"""Doing a sweep's jobs on this machine."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from multiprocessing import connection
from typing import Any

from tqdm import tqdm

from cadcon_plugin.console import messages
from cadcon_plugin.sweeps.jobs import RunJob, RunOutcome, perform, perform_logged


class ThisProcess:
    """One job at a time, with its messages on the terminal and a debugger's breakpoints in reach."""

    def __init__(self) -> None:
        self.jobs: list[RunJob] = []

    def has_room(self) -> bool:
        return not self.jobs

    def start(self, job: RunJob) -> None:
        self.jobs.append(job)

    def wait(self) -> RunOutcome:
        # Its remarks are on the terminal already.
        return replace(perform(self.jobs.pop()), remarks=())

    def close(self) -> None:
        self.jobs.clear()


class LocalWorkers:
    """Long-lived processes. Unlike in a ProcessPoolExecutor, the death of one costs only the job that it had."""

    def __init__(self, count: int) -> None:
        import torch

        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.workers = [_Worker(each) for each in share_hardware(count, cores, torch.cuda.device_count())]

    def has_room(self) -> bool:
        return any(worker.job is None for worker in self.workers)

    def start(self, job: RunJob) -> None:
        next(worker for worker in self.workers if worker.job is None).start(job)

    def wait(self) -> RunOutcome:
        busy = [worker for worker in self.workers if worker.job]
        while True:
            ready = connection.wait([worker.pipe for worker in busy], timeout=1)
            for worker in busy:
                # A dead worker's pipe stays open if a child of its own holds it.
                if worker.pipe in ready or not worker.process.is_alive():
                    return worker.finish()

    def close(self) -> None:
        living = [worker for worker in self.workers if worker.process]
        if any(worker.job for worker in living):
            messages.say("Stopping the runs, each with a checkpoint. Press Ctrl-C again to stop now.")
        try:
            for worker in living:
                with suppress(ConnectionError):
                    worker.stopper.send(None)
            for worker in living:
                worker.process.join()
        finally:
            for worker in living:
                worker.stop()


def share_hardware(workers: int, cores: int, gpus: int) -> list[dict[str, str]]:
    """The environment of each worker: an equal share of the cores unless the user set one, and the GPUs in turn."""
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(max(1, cores // workers))}
    if gpus < 2:
        return [threads] * workers
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else list(map(str, range(gpus)))
    return [threads | {"CUDA_VISIBLE_DEVICES": names[number % gpus]} for number in range(workers)]


class _Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.job: RunJob | None = None
        self.process: Any = None
        self.pipe: Any = None
        self.stopper: Any = None

    def start(self, job: RunJob) -> None:
        if self.process and not self.process.is_alive():
            self.stop()
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self.pipe, far_end = context.Pipe()
            stops, self.stopper = context.Pipe(duplex=False)
            process = context.Process(target=_serve, args=(far_end, stops, self.environment))
            process.start()
            far_end.close()
            stops.close()
            self.process = process
        self.job = job
        with suppress(ConnectionError):
            self.pipe.send(job)

    def finish(self) -> RunOutcome:
        job, self.job = self.job, None
        assert job is not None
        try:
            outcome: RunOutcome | None = self.pipe.recv() if self.pipe.poll() else None
        except (EOFError, ConnectionError):
            outcome = None
        if outcome is None:
            self.process.join(5)
            status = self.process.exitcode
            hint = " The system may have run out of memory: lower workers or the batch size." if status == -9 else ""
            outcome = RunOutcome(job, f"Its worker process ended with status {status}.{hint}")
        if outcome.error:
            # After a CUDA error, every later run in the same process would fail too.
            self.stop()
        return outcome

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()
        self.stopper.close()
        self.process = None


def _serve(pipe: Any, stops: Any, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    # Ctrl-C must reach the sweep alone, which passes it on once. A second signal would skip the checkpoint.
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
    else:
        os.setpgrp()
    # tqdm's own lock is a named semaphore, which Python reports as leaked when a worker is stopped.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=_end_with_the_sweep, args=(stops,), daemon=True).start()
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            pipe.send(perform_logged(pipe.recv()))


def _end_with_the_sweep(stops: Any) -> None:
    """The worker signals itself, because on Windows a signal from another process kills it with no checkpoint."""
    with suppress(EOFError, ConnectionError):
        while True:
            stops.recv()
            signal.raise_signal(signal.SIGTERM)
    os._exit(1)
