"""Timing a command as a user would first run it: a new process, default threads and an empty cadcon cache."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from huggingface_hub import constants

from benchmarks.commit import ROOT
from cadcon_plugin.catalogue.files import data_dir
from cadcon_plugin.hardware.threads import WAIT_SETTINGS

# An installed package has its byte code.
_UNSET = (*WAIT_SETTINGS, "OMP_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONDONTWRITEBYTECODE")


class Timing(NamedTuple):
    seconds: float
    first_line_seconds: float
    peak_gib: float
    stdout: str
    stderr: str


def python(*arguments, stdin="", watch_memory=False, **variables):
    """Models and data sets stay downloaded. Memory is the sum over the process and its workers."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as errors, ThreadPoolExecutor() as pool:
        Path(cache, "cadcon").mkdir()
        environment = {name: value for name, value in os.environ.items() if name not in _UNSET}
        environment |= {"XDG_CACHE_HOME": cache, "HF_HOME": constants.HF_HOME, "CADCON_DATA_DIR": str(data_dir())}
        environment |= {"PYTHONUNBUFFERED": "1"} | variables
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        command, started = [sys.executable, *map(str, arguments)], time.perf_counter()
        with subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **pipes) as process:
            peak = pool.submit(_peak_gib, process) if watch_memory else None
            process.stdin.write(stdin)
            process.stdin.close()
            first_line = process.stdout.readline()
            first_line_seconds = time.perf_counter() - started
            stdout = first_line + process.stdout.read()
        seconds = time.perf_counter() - started
        errors.seek(0)
        stderr = errors.read()
    if process.returncode:
        raise SystemExit(f"{stderr[-3000:]}\n{' '.join(command)} failed with status {process.returncode}.")
    return Timing(round(seconds, 2), round(first_line_seconds, 2), peak.result() if peak else 0, stdout, stderr)


def cadcon(*arguments, **options):
    return python("-m", "cadcon_plugin", *arguments, **options)


def _peak_gib(process):
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            own = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (own, *own.children(recursive=True))))
        time.sleep(0.2)
    return round(peak / 2**30, 2)


@contextmanager
def busy_processes(count):
    """Each also ends by itself if this process is killed."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(100_000))"
    processes = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()
