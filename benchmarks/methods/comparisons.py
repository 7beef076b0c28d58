"""Keep a sweep in results/, and write the tables of docs/results.md and README.md here from what is kept.

python -m benchmarks.methods.comparisons                         # write the tables
python -m benchmarks.methods.comparisons runs/sexism             # keep this sweep first
python -m benchmarks.methods.comparisons --restore runs/sexism   # only unpack that kept sweep, to go on with it
"""

import argparse
import re
from pathlib import Path
from statistics import fmean

from benchmarks.methods.kept import cells, keep, restore
from benchmarks.tables import markdown_table

RESULTS = Path(__file__).parent / "results"
PAGES = (Path(__file__).parents[2] / "docs" / "results.md", Path(__file__).with_name("README.md"))
# <!-- SWEEP: COLUMN, Δ COLUMN, ... --> TABLE <!-- end -->.
BLOCK = re.compile(r"(<!-- (\w+): (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
# The report's columns, by the paper's names for them.
COLUMNS = {
    "O-Test": "test original",
    "CF-Test": "test counterfactual",
    "Pair": "test pair",
    "CF-Train": "cf_train",
    "Workplace": "sexist_workplace",
    "Yelp": "yelp",
    "SST-2": "sst2",
    "Food": "finefood",
    "Tweet": "tweet",
    "OOD": "out-of-domain mean",
}
# Table 4 has a sweep for each domain. By the domain's letter: its sweep, and its column in the other two.
DOMAINS = {"S": ("from_sst2", "sst2"), "I": ("from_imdb", "imdb_full"), "F": ("from_finefood", "finefood")}


def score(row):
    spread = f" ± {100 * float(row['std']):.1f}" if row["std"] else ""
    marks = {"trained_on": "†", "partial": "‡"}
    marked = "".join(mark for key, mark in marks.items() if row[key].lower() in ("true", "1"))
    return f"{100 * float(row['mean']):.1f}{spread}{marked}"


def difference(row):
    if not row["low"]:
        return ""
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(100 * float(row[key]) for key in ("difference", "low", "high")))


def table(name, titles):
    found = cells(RESULTS / f"{name}.jsonl")

    def cell(method, title):
        if title == "Runs":
            return next(row["runs"] for (own, _), row in found.items() if own == method)
        row = found[method, COLUMNS[title.removeprefix("Δ ")]]
        return difference(row) if title.startswith("Δ ") else score(row)

    return method_table(found, titles, cell)


def domains_table(titles):
    """Table 4. A title is `S→I`, `Mean` for that of all such pairs, or `Δ from S` for a source's mean difference."""
    found = {letter: cells(RESULTS / f"{sweep}.jsonl") for letter, (sweep, _) in DOMAINS.items()}

    def pair(method, title):
        source, target = title.split("→")
        return found[source][method, DOMAINS[target][1]]

    def cell(method, title):
        if title == "Mean":
            return f"{100 * fmean(float(pair(method, each)['mean']) for each in titles if '→' in each):.1f}"
        if title.startswith("Δ from "):
            return difference(found[title[-1]][method, COLUMNS["OOD"]])
        return score(pair(method, title))

    return method_table(found["S"], titles, cell)


def method_table(found, titles, cell):
    methods = dict.fromkeys(method for method, _ in found)
    rows = [[method, *(cell(method, title) for title in titles)] for method in methods]
    return markdown_table(["Method", *titles], rows) + "\n"


def with_current_tables(page):
    def current(block):
        opening, name, titles, end = block[1], block[2], block[3].split(", "), block[4]
        return opening + (domains_table(titles) if name == "domains" else table(name, titles)) + end

    return BLOCK.sub(current, page)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", type=Path)
    parser.add_argument("--restore", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    if args.restore:
        restore(RESULTS / f"{args.restore.name}.jsonl", args.restore)
        return
    for sweep in args.sweeps:
        keep(sweep, RESULTS / f"{sweep.name}.jsonl")
    for page in PAGES:
        page.write_text(with_current_tables(page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
