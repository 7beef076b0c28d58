"""A sweep as it is kept in benchmarks/results/: its configs and metrics, and which test rows each run got right.

Predictions quote the data, so they are not kept. The outcomes are enough for an interval of any difference in accuracy.
"""

import csv
import io
import shutil
import tempfile
from pathlib import Path

from cadcon_plugin.experiments.bootstrap import rows_digest
from cadcon_plugin.experiments.results import RunResult

from cadcon_plugin import Report
from cadcon_plugin.storage import read_json, write_json, write_json_lines

OUTCOMES = "outcomes.json"
RUN_FILES = ("config.json", "run.json", "metrics.json", "augmenters.json", OUTCOMES)


def keep(sweep, target):
    """Replace `target` by the finished runs of `sweep`, which may itself have begun as a copy of `target`."""
    if sweep.resolve() == target.resolve():
        raise SystemExit(f"{sweep} is kept already. Name the folder that `cadcon sweep` wrote.")
    manifest = read_json(sweep / "sweep.json")
    shutil.rmtree(target, ignore_errors=True)
    write_json(target / "sweep.json", manifest)
    for metrics in sweep.rglob("metrics.json"):
        run, kept = RunResult.read(metrics.parent), target / metrics.parent.relative_to(sweep)
        kept.mkdir(parents=True)
        for name in RUN_FILES:
            if (run.path / name).exists():
                shutil.copyfile(run.path / name, kept / name)
        if (run.path / "predictions").exists():
            write_json(kept / OUTCOMES, {name: _outcomes(run.predictions(name)) for name in run.metrics["test"]})


def _outcomes(records):
    """A word for each row, with a 1 or a 0 for the original and then for each rewrite; and a hash of the rows."""
    rows = [[record, *record.get("counterfactuals", [])] for record in records]
    return {
        "rows": rows_digest(records)[:16],
        "right": " ".join("".join(str(int(text["label"] == text["gold"])) for text in row) for row in rows),
    }


def _stand_in_predictions(outcomes):
    for number, word in enumerate(outcomes["right"].split()):
        first, *rewrites = ({"id": number, "text": outcomes["rows"], "label": bit, "gold": "1"} for bit in word)
        yield first | {"counterfactuals": rewrites}


def cells(kept):
    """The rows of `cadcon report --format csv`, intervals included, by method and column."""
    with tempfile.TemporaryDirectory() as temporary:
        copy = shutil.copytree(kept, Path(temporary, kept.name))
        for file in list(copy.rglob(OUTCOMES)):
            for name, outcomes in read_json(file).items():
                write_json_lines(file.parent / "predictions" / f"{name}.jsonl", _stand_in_predictions(outcomes))
        text = Report(copy).render("csv")
    return {(row["method"], row["column"]): row for row in csv.DictReader(io.StringIO(text))}
