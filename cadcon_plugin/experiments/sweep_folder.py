"""A sweep's folder: sweep.json, where its runs lie, and which setting their validation scores choose."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.errors import CadconError
from cadcon_plugin.storage import read_json
from cadcon_plugin.training.progress import flatten

FORMAT_VERSION = 1
MANIFEST = "sweep.json"
# What a sweep adds to a run's folder.
LOG = "messages.log"
FAILURE = "failure.json"
RELIANCE = "reliance.json"


def run_name(setting_folder: str, seed: int) -> str:
    return f"{setting_folder}/seed-{seed}"


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
        raise CadconError(f"{folder / MANIFEST} was not written by `cadcon sweep`. Move it, or use another folder.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise CadconError(
            f"{folder} has format {manifest['format_version']}, and this cadcon reads up to {FORMAT_VERSION}. "
            "Upgrade it."
        )
    return manifest


def validation_score(metrics: Mapping[str, Any]) -> float:
    score: float = flatten(metrics["validation"])[metrics["validation_metric"]]
    return score


def best_on_validation(trials: Sequence[Path]) -> int | None:
    """The position of the best finished run, by the rule that picks an epoch. No test score is looked at."""

    def merit(position: int) -> tuple[float, float]:
        metrics = read_json(trials[position] / "metrics.json")
        sign = -1 if metrics["validation_metric"].split(".")[-1] == "loss" else 1
        return sign * validation_score(metrics), -metrics["validation"].get("loss", 0)

    finished = [position for position, trial in enumerate(trials) if (trial / "metrics.json").exists()]
    return max(finished, key=merit, default=None)
