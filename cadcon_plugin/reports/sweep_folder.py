"""A sweep's folder: sweep.json, where its runs lie, and which setting their validation scores choose."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.evaluation.summary import merit
from cadcon_plugin.storage.files import read_json, read_versioned
from cadcon_plugin.storage.run_files import METRICS, is_finished

FORMAT_VERSION = 1
MANIFEST = "sweep.json"
# What a sweep adds to a run's folder.
LOG = "messages.log"
FAILURE = "failure.json"
RELIANCE = "reliance.json"


def run_name(setting_folder: str, seed: int) -> str:
    return f"{setting_folder}/seed-{seed}"


def read_manifest(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / MANIFEST, FORMAT_VERSION, "Move it, or use another folder.")


def describe_left_out(reasons: Mapping[str, str]) -> list[str]:
    """A line for each reason, with the methods that it keeps from running."""
    return [
        f"Left out {', '.join(name for name in reasons if reasons[name] == reason)}: {reason}"
        for reason in dict.fromkeys(reasons.values())
    ]


def validation_score(metrics: Mapping[str, Any]) -> float:
    score: float = flatten(metrics["validation"])[metrics["validation_metric"]]
    return score


def best_on_validation(trials: Sequence[Path]) -> int | None:
    """The position of the best finished run, by the rule that picks an epoch. No test score is looked at."""

    def merit_at(position: int) -> tuple[float, float]:
        metrics = read_json(trials[position] / METRICS)
        return merit(metrics["validation"], metrics["validation_metric"])

    finished = [position for position, trial in enumerate(trials) if is_finished(trial)]
    return max(finished, key=merit_at, default=None)
