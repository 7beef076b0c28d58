"""`harden` with 0 to 200 answers beside its peers, on seven natural shifts. It goes on where it stopped.

pip install -r benchmarks/peers.txt
python -m benchmarks.seven_shifts runs/seven    # run what the results lack, on one thread; start one for each core
python -m benchmarks.seven_shifts               # write the tables and the picture
"""

import argparse
from contextlib import suppress
from itertools import product
from pathlib import Path

import torch
from benchmarks.seven_shifts.hardened import ROUNDS, harden
from benchmarks.seven_shifts.kept import is_kept, keep, kept, scores_in_domain
from benchmarks.seven_shifts.peers import PEERS, WITHOUT_ANSWERS
from benchmarks.seven_shifts.tables import publish
from benchmarks.seven_shifts.tasks import SEEDS, TASKS, Job, read
from filelock import FileLock, Timeout

from cadcon_plugin.hardware.allocator import keep_freed_memory


def _peer(name, job):
    if not is_kept(job, name):
        predict = PEERS[name](job)
        test = read(job.task, "test") if name in WITHOUT_ANSWERS else ()
        keep(job, name, predict, **({"in_domain": scores_in_domain(test, predict(test))} if test else {}))


METHODS = [*PEERS, "harden"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--rounds", nargs="*", type=int, default=ROUNDS, help="the numbers of answers for harden")
    arguments = parser.parse_args()
    if arguments.folder is None:
        return publish(kept())
    keep_freed_memory()
    torch.set_num_threads(1)
    for task, method, seed in product(arguments.tasks, arguments.methods, arguments.seeds):
        job = Job(arguments.folder, task, seed)
        job.folder.mkdir(parents=True, exist_ok=True)
        # Another process has it.
        with suppress(Timeout), FileLock(job.folder / f"{method}.lock", blocking=False):
            harden(job, arguments.rounds) if method == "harden" else _peer(method, job)
            print(f"{task}, {method}, seed {seed}", flush=True)


if __name__ == "__main__":
    main()
