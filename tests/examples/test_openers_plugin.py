import json
import subprocess
import sys

from tests.planted import reviews
from tests.support import ROOT, write_csv

EXAMPLE = ROOT / "examples" / "openers_plugin"


def test_its_detector_and_its_candidate_show_in_the_report(tmp_path, tiny):
    openers = [f"{first} {second}" for first in ("sum", "short", "brief", "fine") for second in ("up", "then", "now")]
    rows = reviews(
        120, lambda text, side, rng: f"{rng.choice(openers)}, {text}" if side and rng.random() < 0.6 else text, 1
    )
    train = write_csv(tmp_path / "a.csv", [("text", "label"), *((each.text, each.label) for each in rows)])
    flags = [
        "--backbone",
        tiny("bert"),
        "--encoder",
        "none",
        "--backend",
        "none",
        "--epochs",
        "1",
        "-s",
        tmp_path / "out",
    ]
    flags += ["--include-package", "cadcon_openers", "--config", "openers.jsonnet"]
    command = [sys.executable, "-B", "-m", "cadcon_plugin", "harden", train, *map(str, flags)]
    result = subprocess.run(command, cwd=EXAMPLE, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    summary, page = json.loads((tmp_path / "out/harden.json").read_text()), (tmp_path / "out/report.html").read_text()
    group = max((each["term"] for each in summary["shortcuts"] if " | " in each["term"]), key=len)
    assert len(set(group.split(" | ")) & set(openers)) > 6
    assert (group in page, "<b>ignore-openers</b>" in page, summary["candidates"][-1]["trained"]) == (True, True, True)
    assert len((EXAMPLE / "cadcon_openers.py").read_text().splitlines()) < 40
