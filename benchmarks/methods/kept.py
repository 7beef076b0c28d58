"""A sweep as it is kept in results/: its configs and metrics, and which test rows each run got right.

A kept sweep is one JSON Lines file. Its first line is the sweep's own folder and each other line is a run's, as
`{"folder": PATH, "commit": HASH, "files": {NAME: CONTENT}}`. Predictions quote the data, so they are not kept. The
outcomes are enough for an interval of any difference in accuracy.
"""

import csv
import io
import json
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

from benchmarks.commit import current_commit
from cadcon_plugin import Report
from cadcon_plugin.reports.bootstrap import rows_digest
from cadcon_plugin.reports.results import RunResult
from cadcon_plugin.storage.files import read_json, write_json, write_json_lines

OUTCOMES = "outcomes.json"
QUOTING = ("rejections", "commonest_changes")
RUN_FILES = ("config.json", "run.json", "metrics.json", "augmenters.json", OUTCOMES)


def keep(sweep, kept):
    """Replace the file `kept` by the finished runs of the folder `sweep`, which may have been restored from it."""
    if not (sweep / "sweep.json").is_file():
        raise SystemExit(f"{sweep} has no sweep.json. Name the folder that `cadcon sweep` wrote.")
    lines = [{"folder": ".", "files": {"sweep.json": read_json(sweep / "sweep.json")}}]
    earlier = {line["folder"]: line for line in _lines(kept)} if kept.exists() else {}
    for metrics in sorted(sweep.rglob("metrics.json")):
        files = files_of(metrics.parent)
        folder = metrics.parent.relative_to(sweep).as_posix()
        # A run that was kept before keeps its commit.
        is_known = folder in earlier and earlier[folder]["files"]["metrics.json"] == files["metrics.json"]
        lines.append(
            (earlier[folder] if is_known else {"folder": folder, "commit": current_commit()}) | {"files": files}
        )
    kept.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines), encoding="utf-8")


def files_of(folder):
    """What is kept of the finished run in `folder`, by file name."""
    run = RunResult.read(folder)
    files = {name: read_json(run.path / name) for name in RUN_FILES if (run.path / name).exists()}
    files["run.json"].pop("working_dir", None)
    for report in files.get("augmenters.json", ()):
        for key in QUOTING:
            report.pop(key, None)
    if (run.path / "predictions").exists():
        files[OUTCOMES] = {name: _outcomes(run.predictions(name)) for name in run.metrics["test"]}
    return files


def restore(kept, sweep):
    """Unpack the file `kept` into the new folder `sweep`, in which `cadcon sweep` can go on."""
    if not kept.is_file():
        raise SystemExit(f"No sweep is kept as {kept}.")
    if sweep.exists():
        raise SystemExit(f"{sweep} exists already. Restore into a new folder.")
    for line in _lines(kept):
        for name, content in line["files"].items():
            write_json(sweep / line["folder"] / name, content)


def _lines(kept):
    return map(json.loads, kept.read_text(encoding="utf-8").splitlines())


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


def cells(kept, baseline=None):
    """The rows of `cadcon report --format csv`, intervals included, by method and column."""
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary, kept.stem)
        restore(kept, copy)
        for file in list(copy.rglob(OUTCOMES)):
            for name, outcomes in read_json(file).items():
                write_json_lines(file.parent / "predictions" / f"{name}.jsonl", _stand_in_predictions(outcomes))
        # A method with fewer seeds than the others would be warned of, and the tables give their number.
        with redirect_stderr(io.StringIO()):
            text = Report(copy, baseline).render("csv")
    return {(row["method"], row["column"]): row for row in csv.DictReader(io.StringIO(text))}
