"""Running behaviour suites on a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice
from random import Random
from typing import Any

from cadcon_plugin.audit.behaviour.base import Suite
from cadcon_plugin.audit.subjects import Subject, as_run, open_subject
from cadcon_plugin.config.numbers import with_plain_numbers
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, listing, shorten
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.evaluate import predict_all
from cadcon_plugin.evaluation.kept import BEHAVIOUR
from cadcon_plugin.evaluation.shares import share_interval, show_share
from cadcon_plugin.hardware.devices import Device
from cadcon_plugin.readers.unlabelled import as_examples, is_table, table_texts
from cadcon_plugin.storage.files import seed_from
from cadcon_plugin.tables.memory import Data, path_of
from cadcon_plugin.tables.showing import Section, Shown

SuiteSpec = str | Mapping[str, Any] | Suite
Record = Mapping[str, Any]

ROWS = 200
_EXAMPLES = 3
_CONTEXT = 45


class Behaviour(Shown, list[dict[str, Any]]):
    """`{"suite", "n", "failures", "failure_rate", "interval", "examples"}` for each suite."""

    def records(self) -> Iterator[dict[str, Any]]:
        for record in self:
            low, high = record["interval"] or (None, None)
            yield {key: record[key] for key in ("suite", "n", "failures", "failure_rate")} | {"low": low, "high": high}

    def sections(self) -> Iterator[Section]:
        rows = [[each["suite"], f"{each['n']:,}", show_share(each["failure_rate"], each["interval"])] for each in self]
        header = ["suite", "texts", "answers changed, % [95% interval]"]
        yield Section("Behaviour tests: edits that should change no answer", [header, *rows])
        if failures := [
            [each["suite"], " > ".join(_shown(failure[key]) for key in ("label", "edited_label")), failure["change"]]
            for each in self
            for failure in each["examples"][:2]
        ]:
            yield Section("Failures", [["suite", "answer", "edit"], *failures], 3)

    def save(self, run: Any, data: Data) -> None:
        run.keep_result(BEHAVIOUR, data, {record["suite"]: record for record in self})

    def above(self, rate: float) -> list[str]:
        """The suites that fail more often than `rate`."""
        if not any(record["n"] for record in self):
            raise CadconError("No suite found a text to edit, so nothing was tested. Give other texts or suites.")
        return [record["suite"] for record in self if record["n"] and record["failure_rate"] > rate]


@with_plain_numbers
def check_behaviour(
    model: Any,
    data: Data,
    suites: SuiteSpec | Sequence[SuiteSpec] | None = None,
    *,
    rows: int = ROWS,
    seed: int = 0,
    save: bool = False,
    device: Device = "auto",
    **reader_settings: Any,
) -> Behaviour:
    """Count the answers that a harmless edit changes, in texts that need no labels: a path, a table or a list.

    `model` is a Run, the name or folder of a Hugging Face classifier, or anything with `predict_proba(texts)` and
    `classes_`. `suites` are names, configs or `Suite`s, by default all. `save` keeps the result with a run.
    """
    chosen, run = build_suites(suites), as_run(model, device, required=save)
    if path_of(data) is not None or is_table(data):
        examples = table_texts(data, reader_settings, run.columns if run else {})
    else:
        examples = as_examples(data)
    found = run_suites(open_subject(run or model, device), examples, chosen, rows, seed)
    if save:
        found.save(run, data)
    return found


def build_suites(specs: SuiteSpec | Sequence[SuiteSpec] | None) -> list[Suite]:
    """From names, configs or suites. None stands for all that are registered."""
    specs = [specs] if isinstance(specs, str | Mapping | Suite) else Suite.available() if specs is None else specs
    return [Suite.from_config(spec, "suite") for spec in specs]


def run_suites(
    model: Subject, examples: Sequence[Example], suites: Sequence[Suite], rows: int = ROWS, seed: int = 0
) -> Behaviour:
    """Each suite edits up to `rows` texts, once each. All models get the same edits. Of a pair, the first is edited."""
    distinct = list(
        {(each.text, each.text_pair): replace(each, variants=()) for each in examples if each.text.strip()}.values()
    )
    shuffled = Random(seed).sample(distinct, len(distinct))
    edits = [list(islice(_edits(suite, shuffled, seed), rows)) for suite in suites]
    texts = list(dict.fromkeys(text for own in edits for pair in own for text in pair))
    known = dict(zip(texts, predict_all(model.predict, texts, "testing behaviour"), strict=True))
    results = Behaviour(
        _summary(_name(suite), [(known[before], known[after]) for before, after in own])
        for suite, own in zip(suites, edits, strict=True)
    )
    if idle := [record["suite"] for record in results if not record["n"]]:
        messages.note(f"These suites found nothing to edit, and so tested nothing: {listing(idle, 20)}.")
    return results


def _shown(answer: str | list[str] | None) -> str:
    return "(declined)" if answer is None else answer if isinstance(answer, str) else ", ".join(answer) or "(no tag)"


def _name(suite: Suite) -> str:
    return suite.registered_name() or type(suite).__name__


def _edits(suite: Suite, examples: Sequence[Example], seed: int) -> Iterator[tuple[Example, Example]]:
    for example in examples:
        edited = suite.edit(example.text, Random(seed_from(seed, _name(suite), example.text)))
        if not isinstance(edited, str | None):
            raise CadconError(f"{suite.title()} gave {shorten(repr(edited))}. Its edit must return a str or None.")
        if edited is not None and edited != example.text:
            yield example, replace(example, text=edited)


def _summary(name: str, pairs: Sequence[tuple[Prediction, Prediction]]) -> dict[str, Any]:
    def fall(pair: tuple[Prediction, Prediction]) -> float:
        before, after = ((each.probabilities or {}).get(str(pair[0].answer), 0) for each in pair)
        return before - after

    failed = sorted((pair for pair in pairs if pair[0].answer != pair[1].answer), key=fall, reverse=True)
    return {
        "suite": name,
        "n": len(pairs),
        "failures": len(failed),
        "failure_rate": len(failed) / len(pairs) if pairs else None,
        "interval": share_interval(len(failed), len(pairs)),
        "examples": [
            {"id": before.id, "text": before.text, "label": before.answer}
            | {"edited": after.text, "edited_label": after.answer, "change": _change(before.text, after.text)}
            for before, after in failed[:_EXAMPLES]
        ],
    }


def _change(before: str, after: str) -> str:
    """The first edit in its context, as `the [old > new] film`."""
    old, new = before.split(), after.split()
    edits = [each for each in SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
    if not edits:
        return shorten(after, 2 * _CONTEXT)
    _, old_start, old_end, new_start, new_end = edits[0]
    start, end = " ".join(old[:old_start]), " ".join(old[old_end:])
    sides = (" ".join(old[old_start:old_end]), " ".join(new[new_start:new_end]))
    middle = " > ".join(shorten(side, _CONTEXT) for side in sides) if sides[0] else f"+ {sides[1]}"
    return f"{shorten(start[::-1], _CONTEXT)[::-1]} [{middle}] {shorten(end, _CONTEXT)}".strip()
