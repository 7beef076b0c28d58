"""One task with one seed, in the benchmarks that compare methods."""

from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    root: Path
    task: str
    seed: int

    @property
    def folder(self):
        return self.root / self.task / f"seed-{self.seed}"
