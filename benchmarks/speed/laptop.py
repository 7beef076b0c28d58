"""Time what a user waits for on a laptop, keep the results, and write their table into docs/speed.md.

    python -m benchmarks.speed.laptop runs/laptop                        # the rows with a target, in three rounds
    python -m benchmarks.speed.laptop runs/laptop --rows busy predict=9  # two rows, one of them with nine rounds
    python -m benchmarks.speed.laptop                                    # the kept results

The folder gets the commands' output. Run it on an idle machine, and a second time if the first had to download models.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.commit import ROOT, current_commit
from benchmarks.speed import laptop_rows as rows
from benchmarks.speed.processes import python
from benchmarks.speed.tables import KEPT, read, spread
from benchmarks.tables import markdown_table

PAGE = ROOT / "docs" / "speed.md"
BLOCK = re.compile(r"(?<=<!-- laptop -->\n).*?(?=<!-- end -->)", re.DOTALL)


def seconds(rounds):
    return spread([each["seconds"] for each in rounds], "{:.1f}", " s")


def ratio(rounds):
    own, other = (median(each[key] for each in rounds) for key in ("seconds", "against"))
    cell = f"{spread([each['seconds'] / each['against'] for each in rounds])}: {own:.0f} s against {other:.0f} s"
    if "peak_gib" in rounds[0]:
        cell += f", in {max(each['peak_gib'] for each in rounds):.1f} GiB"
    if "announced" in rounds[0]:
        cell += f"; announced {' or '.join(dict.fromkeys(each['announced'] for each in rounds))}"
    return cell


def share(rounds):
    shares = [100 * each["against"] / each["seconds"] for each in rounds]
    return f"{spread(shares, '{:.0f}', '%')} of {rounds[0]['gflops']} GFLOP/s"


def first_model(rounds):
    return ratio([{"seconds": each["first_seconds"], "against": each["against"]} for each in rounds])


def faster(rounds):
    own, other = (median(each[key] for each in rounds) for key in ("seconds", "against"))
    return f"{spread([each['against'] / each['seconds'] for each in rounds])} faster: {own:.0f} s against {other:.0f} s"


def megabytes(rounds):
    return spread([each["megabytes"] for each in rounds], "{:.0f}", " MB")


MEASURES = {
    "short": partial(rows.harden_against_plain, rows.SHORT),
    "demo": rows.demo_folder,
    "stock": rows.blend_against_stock,
    "blend": rows.blend_prediction,
    "answers": rows.answers_to_model,
    "audit": rows.large_audit,
    "ceiling": rows.triplet_epoch,
    "gpu": rows.gpu_step,
    "findings": rows.first_findings,
    "predict": rows.cold_prediction,
    "busy": rows.busy_training,
    "long": partial(rows.harden_against_plain, rows.LONG),
    "large": rows.large_harden,
}
ROUNDS = 3


class Line(NamedTuple):
    """`name` is that of its measure. One with a `target` is measured by default."""

    name: str
    title: str
    cell: Callable
    target: str = ""


LINES = [
    Line("short", "`harden` on 1,000 short texts, against one plain MiniLM run", ratio, "2×"),
    Line("short", "Its first usable model, against that run", first_model, "0.5×"),
    Line("demo", "The folder of `make demo`", megabytes, "550 MB"),
    Line("stock", "`predict` with a blend, against its members in stock transformers", faster, "2.5× faster"),
    Line("blend", "The same, against its entailment model alone", ratio, "2×"),
    Line("answers", "`harden`, from 50 new answers to the published model", seconds, "10 s"),
    Line("audit", "`audit` of 50,000 IMDb reviews", seconds, "30 s"),
    Line("ceiling", "An exact triplet epoch on short texts, as a share of the ceiling", share, "55%"),
    Line("gpu", "On a GPU, warm triplet steps of RoBERTa-large, against stock", faster, "2× faster"),
    Line("findings", "`audit`'s first findings, against embedding the file once", ratio),
    Line("predict", "`predict` on one line from a cold start", seconds),
    Line("busy", "Training beside two busy processes, default threads against one", ratio),
    Line("long", "`harden` on 1,000 long reviews, against one plain run", ratio),
    Line("large", "`harden` at 100,000 rows, against 10,000", ratio),
]


def table(results):
    def cells(line):
        rounds = results.get(f"laptop-{line.name}", {}).get("rounds", [])
        return line.title, line.cell(rounds) if rounds else "not measured", line.target, len(rounds)

    return markdown_table(("Work", "Measured", "Target", "Rounds"), map(cells, LINES))


def with_current_table(page):
    return BLOCK.sub(lambda _: table(read(KEPT)) + "\n", page)


def row_and_rounds(text):
    name, _, count = text.partition("=")
    if name not in MEASURES or (count and not (count.isdecimal() and int(count))):
        raise argparse.ArgumentTypeError(f'"{text}" is not ROW or ROW=ROUNDS. The rows are {", ".join(MEASURES)}.')
    return name, int(count or ROUNDS)


def measure(work, wanted, into):
    """Each row is kept as soon as it is measured."""
    machine = python("-c", "from benchmarks.harness import hardware; print(hardware())").stdout.strip()
    facts = {"commit": current_commit(), "hardware": machine}
    into.mkdir(parents=True, exist_ok=True)
    for name, count in wanted:
        print(f"Measuring {name}.", file=sys.stderr)
        if not (rounds := list(MEASURES[name](work, count))):
            continue
        (into / f"laptop-{name}.json").write_text(json.dumps(facts | {"rounds": rounds}) + "\n", encoding="utf-8")
        print(*(line.cell(rounds) for line in LINES if line.name == name), sep="\n", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--rows", nargs="+", type=row_and_rounds, metavar="ROW[=ROUNDS]", help=", ".join(MEASURES))
    parser.add_argument("--limit", type=int, metavar="N", help="try it out on N rows a file, and keep nothing")
    options = parser.parse_args()
    if not options.folder and (options.rows or options.limit):
        parser.error("Give a folder to measure in.")
    into = options.folder if options.limit else KEPT
    if options.folder:
        usual = {line.name: ROUNDS for line in LINES if line.target}
        measure(rows.Work(options.folder, options.limit), options.rows or usual.items(), into)
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    print(table(read(into)))


if __name__ == "__main__":
    main()
