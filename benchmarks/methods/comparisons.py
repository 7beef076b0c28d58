"""Keep a sweep in results/, and write the tables of the README, docs/results.md and the page here from what is kept.

python -m benchmarks.methods.comparisons                         # write the tables
python -m benchmarks.methods.comparisons runs/sexism             # keep this sweep first
python -m benchmarks.methods.comparisons --restore runs/sexism   # only unpack that kept sweep, to go on with it
"""

import argparse
import re
from functools import cache
from pathlib import Path

from benchmarks.commit import ROOT
from benchmarks.methods.kept import cells, keep, restore
from benchmarks.tables import markdown_table
from cadcon_plugin.config.loading import evaluate_jsonnet
from cadcon_plugin.console.errors import counted

RESULTS = Path(__file__).parent / "results"
PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md", Path(__file__).with_name("README.md"))
# <!-- SWEEP: COLUMN, Δ COLUMN, ... --> TABLE <!-- end -->. In place of a sweep it may name one of `SUMMARIES`.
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
# The rows of paper/ are named after their configs.
ROWS = {
    "supcon": "SupCon",
    "eda": "EDA",
    "human_cad": "Human-CAD",
    "gpt_cad": "rewrites alone",
    "cadcon": "CADCon",
    "human_cadcon": "Human-CADCon",
    "cadcon_eda": "CADCon-EDA",
    "cadcon_variant": "CADCon-Variant",
}
# The paper's tables that have the rows of a kept sweep. Its ablations share the data of Table 1.
PAPER_TABLES = {"paper_table1": ("table1", "table5"), "paper_table2": ("table2",), "paper_table3": ("table3",)}
# Table 4 has a sweep for each domain. By the domain's letter: its sweep, and its column in the other two.
DOMAINS = {"S": ("from_sst2", "sst2"), "I": ("from_imdb", "imdb_full"), "F": ("from_finefood", "finefood")}
# The sweeps that test CADCon's default weight: each one's title, and its score in other domains.
SETTINGS = {
    "sexism": ("Sexism, MiniLM", "Workplace"),
    "sentiment": ("Sentiment, MiniLM", "OOD"),
    "eight_shot": ("Eight shots, RoBERTa-base", "OOD"),
}
WEIGHTS = {"The paper's λ": "CADCon", "The default": "CADCon, default weight"}


@cache
def report(sweep, baseline=None):
    return cells(RESULTS / f"{sweep}.jsonl", baseline)


@cache
def published():
    return evaluate_jsonnet("import 'paper/published.libsonnet'", "published")


def methods_of(sweep):
    return list(dict.fromkeys(method for method, _ in report(sweep)))


def score(row, with_spread=True):
    spread = f" ± {100 * float(row['std']):.1f}" if with_spread and row["std"] else ""
    marks = {"trained_on": "†", "partial": "‡"}
    marked = "".join(mark for key, mark in marks.items() if row[key].lower() in ("true", "1"))
    return f"{100 * float(row['mean']):.1f}{spread}{marked}"


def difference(row):
    if not row["low"]:
        return ""
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(100 * float(row[key]) for key in ("difference", "low", "high")))


def beside_paper(sweep, method, title):
    """Our mean, and in brackets the paper's figure if it has one."""
    ours = score(report(sweep)[method, COLUMNS[title]], with_spread=False)
    for table in PAPER_TABLES[sweep]:
        if theirs := published()[table].get(method, {}).get(COLUMNS[title]):
            return f"{ours} ({100 * theirs:.1f})"
    return ours


def cell(sweep, method, title):
    """A title is `Runs`, `COLUMN`, `COLUMN (paper)`, `Δ COLUMN` or `Δ COLUMN from METHOD`."""
    if title == "Runs":
        return next(row["runs"] for (own, _), row in report(sweep).items() if own == method)
    if title.endswith(" (paper)"):
        return beside_paper(sweep, method, title.removesuffix(" (paper)"))
    if title.startswith("Δ "):
        column, _, baseline = title.removeprefix("Δ ").partition(" from ")
        return difference(report(sweep, baseline or None)[method, COLUMNS[column]])
    return score(report(sweep)[method, COLUMNS[title]])


def sweep_table(sweep, titles):
    rows = [[ROWS.get(method, method), *(cell(sweep, method, each) for each in titles)] for method in methods_of(sweep)]
    return markdown_table(["Method", *titles], rows)


def domains_table(titles):
    """Table 4. A title is `S→I`, or `Δ from S` for a source's mean difference. A method that is not kept is blank."""

    def domain_cell(method, title):
        source, _, target = title.removeprefix("Δ from ").partition("→")
        row = report(DOMAINS[source][0]).get((method, DOMAINS[target][1] if target else COLUMNS["OOD"]))
        if row is None:
            return ""
        return score(row) if target else difference(row)

    rows = [[method, *(domain_cell(method, each) for each in titles)] for method in methods_of("from_imdb")]
    return markdown_table(["Method", *titles], rows)


def headline_table(titles):
    """A row for each of the paper's three main tables. A title is a row of those, as `ROWS` shows it."""
    methods = {title.casefold(): method for method, title in (ROWS | {"plain": "plain"}).items()}
    scores = [
        ("Sentiment, other domains", "paper_table1", "OOD"),
        ("The same, eight shots", "paper_table3", "OOD"),
        ("Sexism, rewritten posts", "paper_table2", "CF-Test"),
    ]
    rows = [
        [name, *(beside_paper(sweep, methods[title.casefold()], column) for title in titles)]
        for name, sweep, column in scores
    ]
    return markdown_table(["Accuracy", *titles], rows)


def weights_table(titles):
    """In each setting, the gain over the rewrites alone from each of `WEIGHTS` that `titles` names."""

    def gain(sweep, method, column):
        if method not in methods_of(sweep):
            return "not run"
        runs = int(cell(sweep, method, "Runs"))
        return f"{cell(sweep, method, f'Δ {column}')}, {counted(runs, 'seed')}"

    rows = [
        [setting, *(gain(sweep, WEIGHTS[title], column) for title in titles)]
        for sweep, (setting, column) in SETTINGS.items()
    ]
    return markdown_table(["Δ in other domains", *titles], rows)


SUMMARIES = {"domains": domains_table, "headline": headline_table, "weights": weights_table}


def with_current_tables(page):
    def current(block):
        name = block[2]
        titles = block[3].split(", ")
        table = SUMMARIES[name](titles) if name in SUMMARIES else sweep_table(name, titles)
        return f"{block[1]}{table}\n{block[4]}"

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
