"""The work of `cadcon predict`: a file of any length goes through a run, in constant memory."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted, listing, one_line
from cadcon_plugin.data.coverage import reporting_coverage
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.data.targets import NONE
from cadcon_plugin.evaluation.evaluate import Predict
from cadcon_plugin.evaluation.explanation import Explained, WordWeight, subjects
from cadcon_plugin.evaluation.outcomes import flat_record
from cadcon_plugin.readers.base import warn_of_skipped
from cadcon_plugin.readers.streaming import chunks
from cadcon_plugin.readers.unlabelled import open_texts, predict_filled
from cadcon_plugin.storage.files import json_line
from cadcon_plugin.tables.columns import column_key, require_column
from cadcon_plugin.tables.table import Row, Table
from cadcon_plugin.tables.writing import table_format, write_table
from cadcon_plugin.training.run import Run

Answered = Iterator[list[tuple[Row, Prediction]]]


def predict_file(
    run: Run,
    file: str,
    settings: Mapping[str, Any],
    keep: Sequence[str] = (),
    output: Path | None = None,
    explain: bool = False,
    threshold: float | None = None,
    label: str | None = None,
) -> None:
    """To `output`, or else to stdout. With `keep` or `output`, a row with no text keeps its place."""
    nested = output is None or table_format(output) in (".jsonl", ".json")
    predict = run.predictor(explain, threshold, label)
    with open_texts(file, settings, run.columns) as (table, rows), reporting_coverage():
        kept = list(dict.fromkeys(require_column(table, "keep", column) for column in keep))
        answered = _answer(predict, table, rows, eager=file == "-", every_row=bool(keep or output))
        if output is None and not keep:
            _print(answered, highlight=explain and sys.stdout.isatty())
            return
        layout = _Columns(kept or table.columns, bool(keep), _answer_keys(run, explain, nested), nested)
        if output is None:
            for chunk in answered:
                sys.stdout.writelines(json.dumps(layout.fill(*pair).cells, default=str) + "\n" for pair in chunk)
                sys.stdout.flush()
            return
        write_table(output, Table(table.name, layout.names, (layout.fill(*p) for chunk in answered for p in chunk)))
        messages.say(f"Wrote {output}.")


def _answer(
    predict: Predict, table: Table, rows: Iterator[tuple[Row, Example]], eager: bool, every_row: bool
) -> Answered:
    empty = []
    with messages.progress("predicting", None) as bar:
        for chunk in chunks(rows, eager):
            empty += [row.number for row, example in chunk if not example.text.strip()]
            pairs = zip(chunk, predict_filled(predict, [example for _, example in chunk]), strict=True)
            yield [(row, answer) for (row, example), answer in pairs if every_row or example.text.strip()]
            if every_row or not sys.stdout.isatty():
                bar.update(len(chunk))
    if empty and every_row:
        messages.warn(
            f"{table.name}: no text, and so no prediction, in {counted(len(empty), 'row')}: {listing(empty)}."
        )
    else:
        warn_of_skipped(table.name, empty, "an empty text")


def _answer_keys(run: Run, explain: bool, nested: bool) -> list[str]:
    if not (labels := run.labels):
        return ["spans"]
    chances = ["probabilities"] if nested else [f"probability_{label}" for label in labels]
    return [labels.answer_key, *["declined"] * run.may_decline, *chances, *["explanation"] * explain]


class _Columns:
    """The user's columns and then ours. Where both have one name, theirs stays and ours gets a prefix."""

    def __init__(self, theirs: Sequence[str], chosen: bool, answers: Sequence[str], nested: bool) -> None:
        self.theirs, self.chosen, self.nested = theirs, chosen, nested
        taken = set(map(column_key, theirs))
        self.ours = {key: key for key in ("id", "text") if chosen and key not in taken}
        for key in answers:
            name = key
            while column_key(name) in taken:
                name = f"predicted_{name}"
            self.ours[key] = name
        if renamed := [f'"{name}"' for key, name in self.ours.items() if name != key]:
            messages.note(f"The table's own columns keep their names, so the predictions are in {listing(renamed)}.")
        self.names = [*theirs, *self.ours.values()]

    def fill(self, row: Row, prediction: Prediction) -> Row:
        record = prediction.to_json() if self.nested else flat_record(prediction.to_json())
        cells = {name: row.cells.get(name) for name in self.theirs} if self.chosen else dict(row.cells)
        return Row(row.number, cells | {name: record.get(key) for key, name in self.ours.items()})


def _print(answered: Answered, highlight: bool) -> None:
    console = Console(soft_wrap=True)
    for chunk in answered:
        for _, prediction in chunk:
            if highlight and isinstance(prediction, Explained):
                console.print(highlighted(prediction))
            else:
                sys.stdout.write(json_line(prediction.to_json()))
        sys.stdout.flush()


def highlighted(prediction: Explained) -> Text:
    """The answer, the text with its words lit by their weight, and the strongest again in case there is no colour."""
    chances = prediction.probabilities or {}
    answer = ", ".join(f"{subject} {chances[subject]:.0%}" for subject in subjects(prediction)) or NONE
    line = Text.assemble((one_line(f"declined ({answer})" if prediction.declined else answer), "bold"), "  ")
    words: list[WordWeight] = []
    # A word that speaks for several tags is lit once.
    for word in sorted(prediction.explanation, key=lambda word: -word.weight):
        if all((word.field, word.start) != (each.field, each.start) for each in words):
            words.append(word)
    for field, content in (("text", prediction.text), ("text_pair", prediction.text_pair or "")):
        line.append(" | " if content and field != "text" else "")
        done = 0
        for word in sorted(word for word in words if word.field == field and word.weight >= words[0].weight / 5):
            line.append(_printable(content[done : word.start]))
            line.append(_printable(word.text), "black on yellow" if word.weight >= words[0].weight / 2 else "yellow")
            done = word.end
        line.append(_printable(content[done:]))
    return line + Text(one_line("  " + ", ".join(f"{word.text} {word.weight:+.2f}" for word in words[:3])), "dim")


def _printable(piece: str) -> str:
    """Of a longer text, so that a line break by itself is still a space."""
    return one_line(f"|{piece}")[1:]
