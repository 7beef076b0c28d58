"""What earlier releases wrote in a harden folder, in today's form. Nothing is written here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def settings_file(folder: Path) -> Path | None:
    """9355cbf kept the settings among the candidates."""
    return next(filter(Path.exists, (folder / "settings.json", folder / "candidates" / "plan.json")), None)


def upgrade_settings(settings: Mapping[str, Any], baseline: Mapping[str, Any]) -> dict[str, Any]:
    """Earlier releases kept the tests and a named backbone only in the `baseline`'s config."""
    upgraded = {key: value for key, value in settings.items() if key not in ("plans", "parts")}
    tests = baseline.get("test_sets", {})
    readers = {name: test["dataset_reader"] or baseline["dataset_reader"] for name, test in tests.items()}
    upgraded.setdefault("tests", {name: {"paths": [tests[name]["path"]], "reader": readers[name]} for name in tests})
    if baseline and upgraded.get("backbone_is_named"):
        upgraded.setdefault("backbone", baseline["model"]["backbone"])
    return upgraded


def has_taken_answers(folder: Path, summary: Mapping[str, Any], texts: int, answers: int) -> bool:
    """Whether a folder from before the log was published for a batch and answers of these sizes."""
    target = summary.get("target")
    is_old = not (folder / "answers.sqlite").exists()
    return bool(is_old and target and (target["n"], target["answered"]) == (texts, answers))


def upgrade_summary(summary: Mapping[str, Any]) -> dict[str, Any]:
    """harden.json, with the keys that were added since it was written."""
    upgraded: dict[str, Any] = dict.fromkeys(("target", "by_label", "against", "rejected", "goal"))
    upgraded |= {
        "label_errors": [],
        "history": [],
        "has_threshold": False,
        "declines": False,
        "has_training_file": True,
    }
    upgraded |= {"unrestricted": False} | dict(summary)
    chosen: Mapping[str, Any] = next((each for each in summary["candidates"] if each["name"] == summary["chosen"]), {})
    upgraded.setdefault("about", chosen.get("about", ""))
    upgraded.setdefault("advice", "keep_baseline" if summary["chosen"] == "baseline" else "untested")
    if "validation" not in summary:
        scores = {
            "baseline": summary["candidates"][0]["ordinary"]["macro_f1"],
            "chosen": chosen["ordinary"]["macro_f1"],
        }
        originals = {"n": summary["rows"]["validation"], "gain": chosen["ordinary"]["gain"], **scores}
        upgraded["validation"] = {"originals": originals}
    if target := summary.get("target"):
        upgraded["target"] = {"skipped": 0, "learnt_from": target["answered"], "none": None, "people": None} | target
    return upgraded
