"""A summary of a labelled file."""

from collections import Counter, defaultdict
from statistics import median_low
from typing import Any

from cadcon_plugin import messages
from cadcon_plugin.errors import CadconError, counted
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.training.datasets import warn_of_rare_labels


def inspect_file(path: str, reader: TableReader) -> dict[str, Any]:
    with messages.collect() as warnings:
        with reader.open(path) as table:
            columns = reader.find_columns(table)
            examples = reader.examples(table, columns)
        if not examples:
            raise CadconError(f"{path} has no row with both a text and a label. Check the columns {columns}.")
        labels = Counter(example.label for example in examples)
        if len({text.label for example in examples for text in example.texts}) == 1:
            messages.warn(f'{path}: every row has the label "{examples[0].label}". Training needs two or more.')
        warn_of_rare_labels(examples, path)
        labels_by_text = defaultdict(set)
        for example in examples:
            labels_by_text[example.text, example.text_pair].add(example.label)
        if repeats := len(examples) - len(labels_by_text):
            torn = sum(len(own) > 1 for own in labels_by_text.values())
            messages.warn(f"{path}: {counted(repeats, 'repeat')} of a text; {counted(torn, 'text')} with two labels.")
    words = [len(f"{example.text} {example.text_pair or ''}".split()) for example in examples]
    return {
        "rows": len(examples),
        "labels": dict(sorted(labels.items())),
        "counterfactuals": sum(len(example.counterfactuals) for example in examples),
        "columns": {
            key: name[0] if isinstance(name, list) and len(name) == 1 else name for key, name in columns.items()
        },
        "words": {"min": min(words), "median": median_low(words), "max": max(words)},
        "warnings": warnings,
    }
