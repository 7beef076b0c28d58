"""Keep a sweep's metrics under benchmarks/results/, and write the tables of docs/results.md from what is kept.

    python benchmarks/comparisons.py runs/sexism    # keep this sweep, then write the tables
    python benchmarks/comparisons.py                # only write the tables

Predictions quote the data, so they are not kept. The intervals, which need them, are kept in intervals.csv.
"""

import argparse
import csv
import io
import re
import shutil
from pathlib import Path

from cadcon_plugin import Report

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parents[1] / "docs" / "results.md"
KEPT = ("sweep.json", "config.json", "metrics.json", "augmenters.json")
# <!-- SWEEP: the columns whose differences from the baseline to show --> TABLE <!-- end -->
BLOCK = re.compile(r"(<!-- (\w+): (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def keep(sweep):
    target = RESULTS / sweep.name
    shutil.rmtree(target, ignore_errors=True)
    for file in sweep.rglob("*.json"):
        finished = (file.parent / "metrics.json").exists() or file.parent == sweep
        if file.name in KEPT and finished:
            (target / file.parent.relative_to(sweep)).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / file.relative_to(sweep))
    (target / "intervals.csv").write_text(Report(sweep).render("csv"), encoding="utf-8")


def by_cell(text):
    return {(row["method"], row["column"]): row for row in csv.DictReader(io.StringIO(text))}


def score(row):
    spread = f" ± {100 * float(row['std']):.1f}" if row["std"] else ""
    marks = {"trained_on": "†", "partial": "‡"}
    marked = "".join(mark for key, mark in marks.items() if row[key].lower() in ("true", "1"))
    return f"{100 * float(row['mean']):.1f}{spread}{marked}"


def difference(row):
    if not row["low"]:
        return ""
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(100 * float(row[key]) for key in ("difference", "low", "high")))


def table(name, compared):
    scores = by_cell(Report(RESULTS / name).render("csv"))
    intervals = by_cell((RESULTS / name / "intervals.csv").read_text(encoding="utf-8"))
    methods, columns = (list(dict.fromkeys(keys)) for keys in zip(*scores, strict=True))
    columns = [column for column in columns if not column.endswith(" mean") or column in compared]
    header = ["method", "runs", *columns, *(f"Δ {column}" for column in compared)]
    rows = [
        [
            method,
            scores[method, columns[0]]["runs"],
            *(score(scores[method, column]) for column in columns),
            *(difference(intervals[method, column]) for column in compared),
        ]
        for method in methods
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def with_current_tables(page):
    return BLOCK.sub(lambda block: block[1] + table(block[2], block[3].split(", ")) + block[4], page)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", type=Path)
    for sweep in parser.parse_args().sweeps:
        keep(sweep)
    PAGE.write_text(with_current_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
