"""Time `cadcon audit` from a cold start and an empty cache, from one CSV file to the printed tables.

python -m benchmarks.speed.audit [--rows 50000]
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from cadcon_plugin.catalogue import catalogue_rows

SHORT_TEXTS, LONG_TEXTS = "disasters/train", "amazon_reviews/train"
_EMBED = """
import csv, sys
from cadcon_plugin.encoder.retrieval import embed
with open(sys.argv[1], encoding="utf-8", newline="") as file:
    embed([row["text"] for row in csv.DictReader(file)], "sentence-transformers/all-MiniLM-L6-v2", "auto")
"""


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.gigabytes:.1f} GiB"


def _timed(rows, *arguments) -> Timing:
    """Of Python with the arguments and then the name of a file of the rows."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "texts.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["text", "label"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments, path], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    gigabytes = usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
    return Timing(seconds, usage.ru_utime + usage.ru_stime, gigabytes)


def audit_reviews(count: int = 50_000) -> Timing:
    """Of IMDb's reviews. Beyond their 50,000 they come again, each after its number."""
    rows = catalogue_rows("imdb_full/train") + catalogue_rows("imdb_full/test")
    Random(0).shuffle(rows)
    chosen = (
        row if number < len(rows) else row | {"text": f"{number} {row['text']}"}
        for number, row in enumerate(islice(cycle(rows), count))
    )
    return _timed(chosen, "-m", "cadcon_plugin", "audit")


def first_findings(address: str = SHORT_TEXTS) -> tuple[Timing, Timing]:
    """The audit of a set, and a process that only embeds it once with MiniLM. Both include imports and loading."""
    rows = catalogue_rows(address)
    return _timed(rows, "-m", "cadcon_plugin", "audit"), _timed(rows, "-c", _EMBED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    count = parser.parse_args().rows
    for address in (SHORT_TEXTS, LONG_TEXTS):
        audit, embedding = first_findings(address)
        print(f"{address}: {audit}; {audit.seconds / embedding.seconds:.2f} times embedding it, {embedding}")
    print(f"{count:,} reviews: {audit_reviews(count)}")


if __name__ == "__main__":
    main()
