"""The reliance.json of each run, gathered by term."""

from collections.abc import Sequence
from dataclasses import dataclass

from cadcon_plugin.reports.comparison import Spread
from cadcon_plugin.reports.results import MethodResult
from cadcon_plugin.reports.sweep_folder import RELIANCE


@dataclass(frozen=True)
class Reliance:
    """One edit with one term. `flip_rates` has an item for each method."""

    term: str
    label: str
    edit: str
    texts: int
    flip_rates: list[Spread | None]


def read_reliance(methods: Sequence[MethodResult]) -> list[Reliance]:
    rates: dict[tuple[str, str, str], list[list[float]]] = {}
    texts: dict[tuple[str, str, str], int] = {}
    for position, method in enumerate(methods):
        for run in method.runs:
            for record in (run.optional(RELIANCE) or {}).get("shortcuts", ()):
                term = record["term"] + (" (second text)" if record["field"] == "text_pair" else "")
                for edit in (edit for edit in ("removed", "planted") if record[edit]["n"]):
                    key = (term, record["label"], edit)
                    rates.setdefault(key, [[] for _ in methods])[position].append(record[edit]["flip_rate"])
                    texts[key] = min(texts.get(key, record[edit]["n"]), record[edit]["n"])
    return [Reliance(*key, texts[key], [Spread(own) if own else None for own in rates[key]]) for key in rates]
