"""What earlier releases stored in a run folder, in today's form.

A setting that a stored config lacks takes its default. So a new setting's default must do what was done before, and it
belongs in `_ADDED_SETTINGS`. A setting that goes belongs in `_REMOVED_SETTINGS`.
"""

from collections.abc import Mapping
from copy import copy
from typing import Any

_OF_READERS = {
    "label_file": None,
    "one_vs_rest": None,
    "exact_labels": False,
    "encoding_errors": "strict",
    "weight": None,
    "multi_label": False,
    "tag_separator": None,
}
_ADDED_SETTINGS: dict[str, dict[str, Any]] = {
    "": {"target_data_path": None},
    "model": {"tag_threshold": "tuned", "tuned_layers": None, "hypothesis": None},
    "trainer": dict.fromkeys(("fast", "fit_head", "mixed_scoring", "calibrate", "learn_validation"), False),
    "dataset_reader": _OF_READERS,
    "validation_dataset_reader": _OF_READERS,
}
"""By the key that holds them, the settings that some release did not store, with their defaults."""

_REMOVED_SETTINGS: dict[str, tuple[str, ...]] = {
    "linear_probe": ("answer_weight", "domain_scale", "answers_per_label", "guides"),
}
"""By registered type, the settings that some release stored and that no longer exist."""

_ADDED_KEYS: dict[str, dict[str, Any]] = {
    "run.json": {"files": [], "sha256": {}, "revisions": {}, "working_dir": "", "plugins": [], "data": {}},
    "classifier.json": {"keeps_end": False},
}
"""By file, the keys that some release did not write, with what their absence meant."""


def upgraded_config(config: Any) -> Any:
    """A stored config, or any part of one, that builds today."""
    if isinstance(config, list):
        return list(map(upgraded_config, config))
    if not isinstance(config, Mapping):
        return config
    removed = _REMOVED_SETTINGS.get(str(config.get("type")), ())
    return {name: upgraded_config(value) for name, value in config.items() if name not in removed}


def comparable(config: Any, key: str = "") -> Any:
    """A config, or its part under `key`, that is the same whichever release wrote it. Caches are keyed by this."""
    if not isinstance(config, Mapping):
        return config
    added = _ADDED_SETTINGS.get(key, {}).items()
    return {name: comparable(value, name) for name, value in config.items() if (name, value) not in added}


def upgraded(name: str, record: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON object of the run's file `name`, with every key that it has today."""
    missing = _ADDED_KEYS.get(name, {})
    if name == "ensemble.json":
        missing = {"adjustments": [{} for _ in record.get("members", ())]}
    return dict(record) | {key: copy(value) for key, value in missing.items() if key not in record}


def upgraded_decision(record: Mapping[str, Any]) -> dict[str, Any]:
    """A decision.json, or an ensemble's copy of one. Before goals were kept, only a temperature shows its goal."""
    temperature = record.get("temperature", 1.0)
    missing = {"temperature": temperature, "label": None, "threshold": None, "goals": {"calibration": temperature != 1}}
    decision: dict[str, Any] = missing | dict(record)
    if decision.get("declining"):
        decision["declining"] = {"declined_share": 0, "rows": 0} | decision["declining"]
    return decision
