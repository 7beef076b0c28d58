"""Running `cadcon sweep` as a process of its own, with the odd plugin in the working directory."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support import ROOT

# On a busy machine, importing torch alone can take a minute.
PATIENCE = 600


def odd(name):
    return {"name": name, "overrides": {"augmenters": [{"type": "odd", "name": name}]}}


@contextmanager
def sweeping(file, *options, environment=os.environ):
    shutil.copy(Path(__file__).with_name("odd_plugin.py"), ".")
    command = [sys.executable, "-m", "cadcon_plugin", "sweep", file, "-s", "out", "--include-package", "odd_plugin"]
    with open("sweep.log", "w") as log:
        process = subprocess.Popen([*command, *options], stderr=log, env={**environment, "PYTHONPATH": str(ROOT)})
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def started():
    """The name and the process id of each start of a run."""
    lines = Path("started.txt").read_text().splitlines() if Path("started.txt").exists() else []
    return [(name, int(pid)) for name, pid in map(str.split, lines)]


def wait_until(condition, process=None, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, Path("sweep.log").read_text()
        assert time.monotonic() < deadline
        time.sleep(0.1)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
