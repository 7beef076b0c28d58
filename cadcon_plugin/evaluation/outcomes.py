"""What `Run.predict` and `Run.evaluate` give: a plain list and a plain dict that also show themselves."""

from collections.abc import Iterator, Mapping
from typing import Any

from cadcon_plugin.config.nested import flatten
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.shares import show_share
from cadcon_plugin.evaluation.slices import worst_first
from cadcon_plugin.evaluation.summary import set_rows
from cadcon_plugin.tables.showing import Section, Shown

_LARGEST_MATRIX = 12


def flat_record(record: Mapping[str, Any]) -> dict[str, Any]:
    """A prediction's JSON, with a column for each probability."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= {f"probability_{label}": p for label, p in value.items()} if key == "probabilities" else {key: value}
    return flat


def _word_cell(word: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(word[key] for key in ("text", "weight", "label") if key in word)


class Predictions(Shown, list[Prediction]):
    def records(self) -> Iterator[dict[str, Any]]:
        for prediction in self:
            record = flat_record(prediction.to_json())
            if "explanation" in record:
                record["explanation"] = list(map(_word_cell, record["explanation"]))
            yield record


class Scored(Shown, dict[str, Any]):
    """`to_pandas` has a row for each slice or, with no slices, for each label."""

    def records(self) -> list[dict[str, Any]]:
        if "slices" in self:
            records = worst_first(self["slices"])
            return [each | dict(zip(("low", "high"), each.pop("interval"), strict=True)) for each in records]
        if "per_label" in self:
            return [{"label": label, **scores} for label, scores in self["per_label"].items()]
        return [flatten(self)]

    def sections(self) -> Iterator[Section]:
        yield Section("Scores in %", [row[1:] for row in set_rows([("", self)])], 0)
        if "confusion" in self or "micro_f1" in self:
            names = ("precision", "recall", "f1")
            said = list(self["per_label"]) if "confusion" in self and len(self["per_label"]) <= _LARGEST_MATRIX else []
            rows = [
                [label, f"{scores['n']:,}", *(show_share(scores[name]) for name in names)]
                + [f"{self['confusion'][label].get(guess, 0):,}" for guess in said]
                for label, scores in self["per_label"].items()
            ]
            yield Section("By label", [["label", "n", *names, *(f"called {guess}" for guess in said)], *rows])
        if "slices" in self:
            rows = [
                [column, value or "(empty)", f"{n:,}", show_share(accuracy, interval)]
                for column, value, n, accuracy, interval in map(dict.values, worst_first(self["slices"]))
            ]
            yield Section("Slices, worst first", [["column", "value", "n", "accuracy [95% interval]"], *rows], 2)
