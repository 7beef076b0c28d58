"""Writing spans in the forms that other tools read."""

import csv
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TextIO

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing
from cadcon_plugin.data.example import Example
from cadcon_plugin.data.prediction import Prediction
from cadcon_plugin.evaluation.span_metrics import gold_spans
from cadcon_plugin.readers.spans import TASK_NAMES, TASK_OFFSETS
from cadcon_plugin.storage.files import atomic_path, json_line
from cadcon_plugin.tables.formulas import escape_formula
from cadcon_plugin.text.words import find_words


def export_spans(examples: Sequence[Example], form: str, path: Path) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        _WRITERS[form](examples, file)


def _write_semeval(examples: Sequence[Example], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["sentenceID", *TASK_OFFSETS])
    for example in examples:
        spans = gold_spans(example)
        if others := [name for name, span in spans.items() if span and name not in TASK_NAMES]:
            raise CadconError(
                f"{example.place}: the task's CSV holds an antecedent and a consequent, and has no place for "
                f"{listing(others)}. Export to conll or jsonl."
            )
        offsets = [(span.start, span.end - 1) if span else (-1, -1) for span in map(spans.get, TASK_NAMES)]
        writer.writerow([escape_formula(example.id), *offsets[0], *offsets[1]])


def _write_conll(examples: Sequence[Example], file: TextIO) -> None:
    """A word and its BIO tag a line. A word is split where a span starts or ends inside it."""
    overlapping = {}
    for example in examples:
        spans = {"_".join(name.split()): span for name, span in gold_spans(example).items() if span}
        edges = sorted({edge for span in spans.values() for edge in (span.start, span.end)})
        previous = None
        for word in find_words(example.text):
            for start, end in pairwise([word.start, *(at for at in edges if word.start < at < word.end), word.end]):
                names = [name for name, span in spans.items() if span.start <= start < span.end]
                if len(names) > 1:
                    overlapping[example.id] = True
                name = names[0] if names else None
                tag = "O" if name is None else f"{'I' if name == previous else 'B'}-{name}"
                if piece := "".join(example.text[start:end].split()):
                    file.write(f"{piece}\t{tag}\n")
                    previous = name
        file.write("\n")
    if overlapping:
        messages.warn(
            f"Spans overlap in {counted(len(overlapping), 'text')} (id {listing(overlapping)}). CoNLL has one tag a "
            "word, so a shared word has the name that comes first."
        )


def _write_jsonl(examples: Sequence[Example], file: TextIO) -> None:
    file.writelines(json_line(Prediction(id=each.id, text=each.text, spans=each.spans).to_json()) for each in examples)


_WRITERS: dict[str, Callable[[Sequence[Example], TextIO], None]] = {
    "semeval": _write_semeval,
    "conll": _write_conll,
    "jsonl": _write_jsonl,
}
