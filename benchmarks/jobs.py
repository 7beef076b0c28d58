"""One task with one seed, in the benchmarks that compare methods."""

from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout


class Job(NamedTuple):
    root: Path
    task: str
    seed: int

    @property
    def folder(self):
        return self.root / self.task / f"seed-{self.seed}"


def free_jobs(root, tasks, seeds):
    """Those that no other process has. Each is locked until the next is asked for."""
    for seed, task in product(seeds, tasks):
        job = Job(root, task, seed)
        job.folder.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), FileLock(job.folder / "lock", blocking=False):
            yield job
