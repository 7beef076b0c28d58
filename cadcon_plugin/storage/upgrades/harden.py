"""What earlier releases wrote in a harden folder, in today's form. Nothing is written here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def settings_file(folder: Path) -> Path | None:
    """9355cbf kept the settings among the candidates."""
    return next(filter(Path.exists, (folder / "settings.json", folder / "candidates" / "plan.json")), None)


def upgrade_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """d108833 kept a hash of the config and not the config, and only whether the backbone was named."""
    return {key: value for key, value in settings.items() if key not in ("plans", "parts")}


def upgrade_summary(summary: Mapping[str, Any]) -> dict[str, Any]:
    """harden.json, with the keys that were added since it was written."""
    upgraded = {"target": None, "by_label": None, "label_errors": [], "has_threshold": False, "declines": False}
    upgraded |= {"against": None, "rejected": None, "goal": None, "history": [], "has_training_file": True}
    upgraded |= summary
    chosen = next((each for each in summary["candidates"] if each["name"] == summary["chosen"]), {})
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
