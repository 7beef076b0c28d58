"""Precision and recall of the verdict `shortcut`, on clean sets and on sets with one planted shortcut.

python -m benchmarks.verdicts [--side tune] [--keep]
"""

import argparse
import json
from pathlib import Path

from benchmarks.commit import current_commit
from benchmarks.verdicts.cases import SETS, cases
from benchmarks.verdicts.scoring import scored, table
from cadcon_plugin import Audit, Hints
from cadcon_plugin.console import messages

RESULTS = Path(__file__).with_name("results.jsonl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", choices=list(SETS), default="report", help="Change the audit by `tune` alone.")
    parser.add_argument("--keep", action="store_true", help=f"Add the results to {RESULTS.name}.")
    arguments = parser.parse_args()
    run, records = {"commit": current_commit(), "side": arguments.side}, []
    for case in cases(arguments.side):
        with messages.muted():
            findings = Audit().run(case.examples, Hints(store_vectors=True)).findings
        records.append(run | scored(case, findings))
    if arguments.keep:
        with RESULTS.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    print(table(records))


if __name__ == "__main__":
    main()
