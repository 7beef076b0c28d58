"""What earlier releases stored in a run folder, in today's form."""

from collections.abc import Mapping
from typing import Any


def upgraded_decision(record: Mapping[str, Any]) -> dict[str, Any]:
    """A decision.json, or an ensemble's copy of one. Before goals were kept, only a temperature shows its goal."""
    temperature = record.get("temperature", 1.0)
    missing = {"temperature": temperature, "label": None, "threshold": None, "goals": {"calibration": temperature != 1}}
    return missing | dict(record)
