"""`harden` with 0 to 200 answers beside its peers, on twelve natural shifts. It goes on where it stopped.

pip install -r benchmarks/peers.txt
python -m benchmarks.shifts runs/shifts    # train the members that the folder lacks, and score the blend on them
python -m benchmarks.shifts                # write the tables and the picture

Members are stored, so after a change to the blend the same command runs no encoder. It uses one thread: start one for
each core. With --small it takes about two hours of one core for a seed.
"""

import argparse
from pathlib import Path

import torch
from filelock import FileLock

from benchmarks.jobs import free_jobs
from benchmarks.shifts.measures import KEPT, keep, kept, measure
from benchmarks.shifts.members import STARTS, path_of, store
from benchmarks.shifts.tables import publish
from benchmarks.shifts.tasks import ABOUT, SEEDS
from cadcon_plugin.hardware.allocator import keep_freed_memory


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tasks", nargs="+", choices=ABOUT, default=ABOUT)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--starts", nargs="+", choices=STARTS, default=STARTS)
    parser.add_argument("--small", action="store_true", help="600 target texts, 600 to test, and two epochs")
    arguments = parser.parse_args()
    if arguments.folder is None:
        return publish(kept())
    keep_freed_memory()
    torch.set_num_threads(1)
    for job in free_jobs(arguments.folder, arguments.tasks, arguments.seeds):
        for start in (start for start in arguments.starts if not path_of(job, start).exists()):
            store(job, start, arguments.small)
        facts, results = measure(job)
        with FileLock(arguments.folder / f"{KEPT.name}.lock"):
            keep(job, facts, results)
        print(f"{job.task}, seed {job.seed}", flush=True)


if __name__ == "__main__":
    main()
