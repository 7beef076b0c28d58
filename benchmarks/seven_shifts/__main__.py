"""`harden` with 0 to 200 answers beside three peers, on seven natural shifts. It goes on where it stopped.

pip install -r benchmarks/peers.txt
python -m benchmarks.seven_shifts runs/seven    # run what the results lack, on one thread; start one for each core
"""

import argparse
from contextlib import suppress
from itertools import product
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from benchmarks.seven_shifts.kept import keep, kept
from benchmarks.seven_shifts.peers import PEERS
from benchmarks.seven_shifts.tasks import SEEDS, TASKS, Job
from cadcon_plugin.hardware.allocator import keep_freed_memory


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--methods", nargs="+", choices=PEERS, default=PEERS)
    arguments = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(1)
    for task, method, seed in product(arguments.tasks, arguments.methods, SEEDS):
        job = Job(arguments.folder, task, seed)
        job.folder.mkdir(parents=True, exist_ok=True)
        # Another process has it.
        with suppress(Timeout), FileLock(job.folder / f"{method}.lock", blocking=False):
            if (task, method, seed) not in kept():
                keep(job, method, PEERS[method](job))
                print(f"{task}, {method}, seed {seed}", flush=True)


if __name__ == "__main__":
    main()
