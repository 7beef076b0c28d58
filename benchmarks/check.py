"""Check that the pages' tables are those of the kept results, and that each result names a commit. `make lint` runs it.

python -m benchmarks.check
"""

import json
import sys
from functools import partial

from benchmarks.commit import ROOT
from benchmarks.eight_tasks import kept as eight_kept
from benchmarks.eight_tasks import tables as eight_tables
from benchmarks.methods import comparisons, gradients
from benchmarks.rewrites import editor
from benchmarks.shifts import measures as shifts_measures
from benchmarks.shifts import tables as shifts_tables
from benchmarks.speed import laptop
from benchmarks.speed import tables as speed_tables
from benchmarks.statements import cross_validation, semeval


def writers():
    """The benchmarks that write their own tables: by module, a function from a page to what it should be."""
    return {
        "methods.comparisons": comparisons.with_current_tables,
        "methods.gradients": gradients.with_current_table,
        "speed.laptop": laptop.with_current_table,
        "shifts": partial(shifts_tables.with_current_tables, runs=shifts_measures.kept()),
        "eight_tasks": partial(eight_tables.with_current_tables, board=eight_kept.Board(eight_kept.kept())),
    }


def printers():
    """The benchmarks that print their tables, for pasting into a page: by module, those tables."""
    return {
        "rewrites.editor": [editor.table()],
        "statements.semeval": semeval.kept_tables(),
        "statements.cross_validation": [cross_validation.table(cross_validation.kept())],
        "speed": speed_tables.tables(speed_tables.read(speed_tables.KEPT)).values(),
    }


def stale_tables(pages):
    """A line for each table that is not that of the kept results. `pages` has each page's text by its name."""
    for module, current in writers().items():
        for name, page in pages.items():
            if current(page) != page:
                yield f"{name} has a stale table. Run: python -m benchmarks.{module}"
    for module, tables in printers().items():
        for table in tables:
            if sum(page.count(f"\n\n{table}\n\n") for page in pages.values()) != 1:
                yield f"One page must have this table of benchmarks.{module}:\n{table}"


def results_in(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [line for line in map(json.loads, text.splitlines()) if line.get("folder") != "."]
    has_several = path in (editor.RESULTS, cross_validation.KEPT)
    return json.loads(text).values() if has_several else [json.loads(text)]


def results_with_no_commit():
    for path in [*ROOT.glob("benchmarks/**/*.json"), *ROOT.glob("benchmarks/**/*.jsonl")]:
        if not all(result.get("commit") or result.get("kept_in") for result in results_in(path)):
            yield f"{path.relative_to(ROOT)} has a result that names no commit."


def main():
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/**/*.md")]
    pages = {path.relative_to(ROOT): path.read_text(encoding="utf-8") for path in paths}
    if problems := [*stale_tables(pages), *results_with_no_commit()]:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
