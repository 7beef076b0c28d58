"""A summary of a labelled file."""

from statistics import median_low
from typing import Any

from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import counted
from cadcon_plugin.data.example import count_rewrites
from cadcon_plugin.data.labels import count_originals, has_tags
from cadcon_plugin.readers.sources import read_with_columns
from cadcon_plugin.readers.table import TableReader
from cadcon_plugin.text.words import count_words


def inspect_file(path: str, reader: TableReader) -> dict[str, Any]:
    with messages.collect() as warnings:
        examples, columns = read_with_columns(path, reader)
        labels = count_originals(examples)
        if not has_tags(examples) and len({text.label for example in examples for text in example.texts}) == 1:
            messages.warn(f'{path}: every row has the label "{examples[0].label}". Training needs two or more.')
        if repeats := len(examples) - len({(example.text, example.text_pair) for example in examples}):
            messages.warn(f"{path}: {counted(repeats, 'repeat')} of a text.")
    words = [count_words(f"{example.text} {example.text_pair or ''}") for example in examples]
    sizes = [len(example.target or ()) for example in examples]
    tags = {"rows_with_no_tag": sizes.count(0), "rows_with_several_tags": sum(size > 1 for size in sizes)}
    return {
        "rows": len(examples),
        "labels": dict(sorted(labels.items())),
        **(tags if has_tags(examples) else {}),
        "counterfactuals": count_rewrites(examples),
        "columns": columns,
        "words": {"min": min(words), "median": median_low(words), "max": max(words)},
        "warnings": warnings,
    }
