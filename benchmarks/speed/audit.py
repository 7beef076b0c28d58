"""Time `cadcon audit` on the 50,000 reviews of imdb_full, from one CSV file to the printed tables.

python -m benchmarks.speed.audit [--rows 50000]
"""

import argparse
import csv
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from cadcon_plugin.catalogue import catalogue_rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    rows = Random(0).sample(
        catalogue_rows("imdb_full/train") + catalogue_rows("imdb_full/test"), parser.parse_args().rows
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reviews.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["text", "label"])
            writer.writeheader()
            writer.writerows(rows)
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "cadcon_plugin", "audit", path, "--top", "5"], check=True)
        seconds = time.perf_counter() - started
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = usage.ru_utime + usage.ru_stime
    gigabytes = usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
    print(f"\n{len(rows):,} reviews: {seconds:.1f} s ({cpu:.1f} s of CPU), {gigabytes:.1f} GiB")


if __name__ == "__main__":
    main()
