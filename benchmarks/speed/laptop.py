"""Time what a user waits for on a laptop, keep the results, and write their table into docs/speed.md.

    python -m benchmarks.speed.laptop runs/laptop                        # every row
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


class Line(NamedTuple):
    title: str
    measure: Callable
    cell: Callable
    rounds: int


LINES = {
    "short": Line(
        "`harden` on 1,000 short texts, against one plain run", partial(rows.harden_against_plain, rows.SHORT), ratio, 2
    ),
    "long": Line("The same on 1,000 long reviews", partial(rows.harden_against_plain, rows.LONG), ratio, 1),
    "answers": Line("`harden`, from 50 new answers to the published model", rows.answers_to_model, seconds, 3),
    "blend": Line("`predict` with a blend, against its entailment model alone", rows.blend_prediction, ratio, 2),
    "findings": Line("`audit`'s first findings, against embedding the file once", rows.first_findings, ratio, 3),
    "audit": Line("`audit` of 50,000 IMDb reviews", rows.large_audit, seconds, 2),
    "large": Line("`harden` at 100,000 rows, against 10,000", rows.large_harden, ratio, 1),
    "busy": Line("Training beside two busy processes, default threads against one", rows.busy_training, ratio, 2),
    "ceiling": Line("An exact triplet epoch on short texts, as a share of the ceiling", rows.triplet_epoch, share, 3),
    "predict": Line("`predict` on one line from a cold start", rows.cold_prediction, seconds, 5),
}


def table(results):
    def cells(name, line):
        rounds = results.get(f"laptop-{name}", {}).get("rounds", [])
        return line.title, line.cell(rounds) if rounds else "not measured", len(rounds)

    return markdown_table(("Work", "Measured", "Rounds"), [cells(*each) for each in LINES.items()])


def with_current_table(page):
    return BLOCK.sub(lambda _: table(read(KEPT)) + "\n", page)


def row_and_rounds(text):
    name, _, count = text.partition("=")
    if name not in LINES or (count and not (count.isdecimal() and int(count))):
        raise argparse.ArgumentTypeError(f'"{text}" is not ROW or ROW=ROUNDS. The rows are {", ".join(LINES)}.')
    return name, int(count or LINES[name].rounds)


def measure(work, wanted, into):
    """Each row is kept as soon as it is measured."""
    machine = python("-c", "from benchmarks.harness import hardware; print(hardware())").stdout.strip()
    facts = {"commit": current_commit(), "hardware": machine}
    into.mkdir(parents=True, exist_ok=True)
    for name, count in wanted:
        print(f"Measuring {name}.", file=sys.stderr)
        rounds = list(LINES[name].measure(work, count))
        (into / f"laptop-{name}.json").write_text(json.dumps(facts | {"rounds": rounds}) + "\n", encoding="utf-8")
        print(LINES[name].cell(rounds), file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--rows", nargs="+", type=row_and_rounds, metavar="ROW[=ROUNDS]", help=", ".join(LINES))
    parser.add_argument("--limit", type=int, metavar="N", help="try it out on N rows a file, and keep nothing")
    options = parser.parse_args()
    if not options.folder and (options.rows or options.limit):
        parser.error("Give a folder to measure in.")
    into = options.folder if options.limit else KEPT
    if options.folder:
        measure(rows.Work(options.folder, options.limit), options.rows or map(row_and_rounds, LINES), into)
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    print(table(read(into)))


if __name__ == "__main__":
    main()
