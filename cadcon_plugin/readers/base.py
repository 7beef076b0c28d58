"""The reader interface."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import TypeVar

from cadcon_plugin.config.registry import Component
from cadcon_plugin.console import messages
from cadcon_plugin.console.errors import CadconError, counted, listing
from cadcon_plugin.data.checks import check_examples
from cadcon_plugin.data.example import Example, free_id
from cadcon_plugin.tables.memory import Data, Named, name_of, path_of, table_in_memory
from cadcon_plugin.tables.table import Table


class DatasetReader(Component):
    """Reads the examples at a path. Define `read`, and a config can name it as its `dataset_reader`:

        @DatasetReader.register("lines")
        class Lines(DatasetReader):
            def read(self, path):
                for line in open(path, encoding="utf-8"):
                    label, text = line.split(" ", 1)
                    yield Example(text, label=label)

    A rewrite is a `Variant` of its example, with a label and the role "negative". For a fault in the file, raise a
    `CadconError` that names place, cause and fix.
    """

    kind = "reader"
    builtins = "cadcon_plugin.readers"
    default_implementation = "auto"
    reads_memory = False
    """Whether `read` also takes a table in memory, such as a data frame."""
    exact_labels = False
    """Whether labels that look like scores are classes all the same."""
    training_labels: Sequence[str] = ()
    """Set while a held-out file is read."""

    def read(self, path: str) -> Iterable[Example]:
        """An example with no `id` is given its number, counted from 1."""
        raise NotImplementedError(f"{type(self).__name__} must define read(path).")

    def for_evaluation(self, labels: Sequence[str] = ()) -> "DatasetReader":
        """The reader for validation and test files that name none of their own. `labels` are those of training."""
        return self

    def used_columns(self, data: Data) -> Table:
        """What a run keeps of a table in memory. A reader that `reads_memory` leaves out the columns it ignores."""
        return table_in_memory(data)


Reader = TypeVar("Reader", bound=DatasetReader)


def read_examples(reader: DatasetReader, data: Data, labels: Sequence[str] = ()) -> list[Example]:
    """Read with any reader, fill in the ids and places that it left out, and check the examples.

    `labels` are those of training, if the data is held out. A list of examples needs no reading.
    """
    reader = knowing_labels(reader, labels)
    path, given = name_of(data), data.data if isinstance(data, Named) else data
    if not (isinstance(given, list) and given and all(isinstance(item, Example) for item in given)):
        if path_of(data) is None and not reader.reads_memory:
            raise CadconError(f'{path} is in memory, but {reader.title()} reads only paths. Use the reader "auto".')
        given = reader.read(data if path_of(data) is None else path)
    examples, given = [], list(given)
    taken = {str(example.id) for example in given}
    for number, example in enumerate(given, 1):
        identifier = free_id(number, taken) if example.id in ("", None) else str(example.id)
        variants = tuple(
            replace(variant, id=variant.id or f"{identifier}/{index}", parent=variant.parent or identifier)
            for index, variant in enumerate(example.variants, 1)
        )
        label = None if example.label is None else str(example.label)
        place = example.place or f"{path}, example {identifier}"
        whole = not variants and (identifier, label, place) == (example.id, example.label, example.place)
        examples.append(
            example if whole else replace(example, id=identifier, label=label, variants=variants, place=place)
        )
    if not examples:
        raise CadconError(f"{path} gives no examples. Check that it has rows, and that no filter removes them all.")
    check_examples(examples, path, bool(reader.training_labels), reader.exact_labels)
    return examples


def knowing_labels(reader: Reader, labels: Sequence[str]) -> Reader:
    if labels:
        reader = copy(reader)
        reader.training_labels = labels
    return reader


def warn_of_skipped(source: str, numbers: Sequence[object], reason: str, unit: str = "row") -> None:
    if numbers:
        messages.warn(f"{source}: skipped {counted(len(numbers), unit)} with {reason}: {unit} {listing(numbers)}.")
